"""The questions that a popup asks."""

from typing import TypeVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input

from ccmux import text
from ccmux.popups.widgets import KeyHints, Line

Answer = TypeVar("Answer")

_NEWLINE = "\N{SYMBOL FOR NEWLINE}"


class Field(Input):
    """Input keeps only the first line of a paste. This keeps them all, and shows a symbol for each break."""

    def __init__(self, value: str = "", placeholder: str = "") -> None:
        super().__init__(_shown(value), placeholder, compact=True, select_on_focus=False)
        self.cursor_blink = False

    @property
    def entered(self) -> str:
        return self.value.replace(_NEWLINE, "\n")

    def on_paste(self, event: events.Paste) -> None:
        event.prevent_default().stop()
        self.replace(_shown(event.text), *self.selection)


def _shown(value: str) -> str:
    return _NEWLINE.join(text.plain(line).expandtabs(4) for line in value.splitlines())


class _Dialog(ModalScreen[Answer]):
    _answered = False

    def on_key(self, event: events.Key) -> None:
        self.press(event.key)
        if self._answered:  # else the key would go on to the list behind
            event.stop()

    def on_click(self, event: events.Click) -> None:
        self.press(event.style.meta.get("key", ""))

    def press(self, key: str) -> None:
        raise NotImplementedError

    def answer(self, value: Answer) -> None:
        if not self._answered:  # a second key can be on its way already
            self._answered = True
            self.dismiss(value)


class Confirm(_Dialog[bool]):
    """Only `y` agrees, so that an Enter too many does no harm."""

    def __init__(self, question: str, detail: str) -> None:
        super().__init__()
        self._question, self._detail = question, detail

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog"):
            yield Line(Text(text.plain(self._question), "bold"))
            if self._detail:
                yield VerticalScroll(Line(Text(text.plain(self._detail))))
            yield KeyHints([("y", "yes"), ("n", "no")], id="choices")

    def press(self, key: str) -> None:
        if key in ("y", "Y", "n", "N", "enter", "escape", "ctrl+c"):
            self.answer(key in ("y", "Y"))


class Ask(_Dialog[str | None]):
    def __init__(self, question: str, default: str) -> None:
        super().__init__()
        self._question, self._field = question, Field(default)

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog"):
            yield Line(Text(text.plain(self._question), "bold"))
            yield self._field
            yield KeyHints([("enter", "ok"), ("escape", "cancel")], id="choices")

    def press(self, key: str) -> None:
        if key in ("enter", "escape", "ctrl+c"):
            self.answer(self._field.entered if key == "enter" else None)
