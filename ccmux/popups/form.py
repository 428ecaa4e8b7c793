"""A dialog with a prompt of many lines, and a few optional fields under it."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from rich.text import Text
from textual.containers import Horizontal
from textual.suggester import SuggestFromList

from ccmux import text
from ccmux.popups import dialogs
from ccmux.popups.widgets import Line

PROMPT = "Prompt"


class Entry(NamedTuple):
    label: str
    default: Callable[[str], str]  # given the prompt, what it means to leave the field empty
    choices: Sequence[str] = ()  # the right arrow completes to one


class Filled(NamedTuple):
    typed: dict[str, str]  # by label
    accepted: bool


class Form(dialogs.Dialog[Filled]):
    DEFAULT_CSS = """
    Form Horizontal { height: 1; }
    Form Horizontal Line { width: 10; }
    Form #remark { margin: 1 0; max-height: 6; }
    """

    def __init__(self, title: str, entries: Sequence[Entry], typed: Mapping[str, str], remark: Text) -> None:
        self._prompt = dialogs.Editor(typed.get(PROMPT, ""), "What should it do?")
        self._prompt.styles.max_height = "30vh"
        self._fields = [(entry, dialogs.Field(typed.get(entry.label, ""))) for entry in entries]
        for entry, field in self._fields:
            field.styles.margin = 0
            field.suggester = SuggestFromList(list(filter(str.isprintable, entry.choices)))
        lines = [Horizontal(Line(Text(entry.label)), field) for entry, field in self._fields]
        keys = [("enter", "start"), ("ctrl+j", "new line"), ("tab", "next field"), ("escape", "cancel")]
        super().__init__(title, [self._prompt, Line(remark, id="remark"), *lines], keys)

    def on_mount(self) -> None:
        self.on_text_area_changed()

    def on_text_area_changed(self) -> None:
        for entry, field in self._fields:
            field.placeholder = text.one_line(entry.default(self._prompt.entered))

    def press(self, key: str) -> None:
        if key in ("enter", "escape", "ctrl+c"):
            typed = {entry.label: field.entered.strip() for entry, field in self._fields}
            self.answer(Filled({PROMPT: self._prompt.entered} | typed, key == "enter"))
