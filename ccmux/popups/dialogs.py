"""The questions that a popup asks."""

from collections.abc import Sequence
from typing import TypeVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, TextArea

from ccmux import text
from ccmux.display.columns import Column
from ccmux.popups.widgets import KeyHints, Line, Table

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


class Editor(TextArea):
    """Several lines. Enter is left to the screen; Ctrl-J, or a backslash and Enter as in Claude Code, breaks a line."""

    def __init__(self, value: str = "", placeholder: str = "") -> None:
        super().__init__(text.plain(value), compact=True, highlight_cursor_line=False, placeholder=placeholder)
        self.cursor_blink = False

    @property
    def entered(self) -> str:
        return self.text

    def on_mount(self) -> None:
        self.move_cursor(self.document.end)

    def on_key(self, event: events.Key) -> None:
        row, column = self.cursor_location
        escaped = event.key == "enter" and self.document[row][:column].endswith("\\")
        if escaped or event.key in ("ctrl+j", "shift+enter", "alt+enter"):
            event.prevent_default().stop()
            self.replace("\n", (row, column - escaped), (row, column), maintain_selection_offset=False)
        elif event.key == "enter":
            event.prevent_default()

    def on_paste(self, event: events.Paste) -> None:
        event.prevent_default().stop()
        pasted = text.plain(event.text.replace("\r\n", "\n").replace("\r", "\n"))
        self.replace(pasted, *self.selection, maintain_selection_offset=False)


class Dialog(ModalScreen[Answer]):
    """A box over the list, with a question, a body and its keys. It calls `answer` from `press`."""

    def __init__(self, question: str, body: Sequence[Widget], keys: Sequence[tuple[str, str]]) -> None:
        super().__init__()
        self._parts = [Line(Text(text.plain(question), "bold")), *body, KeyHints(keys, id="choices")]
        self._answered = False

    def compose(self) -> ComposeResult:
        yield Vertical(*self._parts, id="dialog")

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


def _scrolling(detail: str, *, can_focus: bool) -> list[Widget]:
    return [VerticalScroll(Line(Text(text.plain(detail))), can_focus=can_focus)] if detail else []


class Confirm(Dialog[bool | None]):
    """Only `y` agrees and only `n` declines, so that an Enter too many does no harm."""

    def __init__(self, question: str, detail: str) -> None:
        super().__init__(question, _scrolling(detail, can_focus=True), [("y", "yes"), ("n", "no")])

    def press(self, key: str) -> None:
        if key in ("y", "Y", "n", "N", "enter", "escape", "ctrl+c"):
            self.answer({"y": True, "n": False}.get(key.lower()))


class Ask(Dialog[str | None]):
    def __init__(self, question: str, default: str, *, lines: bool = False, detail: str = "") -> None:
        self._field = Editor(default) if lines else Field(default)
        keys = [("enter", "ok"), *[("ctrl+j", "new line")] * lines, ("escape", "cancel")]
        super().__init__(question, [*_scrolling(detail, can_focus=False), self._field], keys)

    def press(self, key: str) -> None:
        if key in ("enter", "escape", "ctrl+c"):
            self.answer(self._field.entered if key == "enter" else None)


class Choose(Dialog[int | None]):
    """A list that typing narrows. Those that begin with what is typed come first."""

    def __init__(self, question: str, choices: Sequence[Sequence[str]]) -> None:
        columns = [Column("", shrink=True, is_name=not at) for at in range(len(choices[0] if choices else ""))]
        self._choices, self._field, self._table = choices, Field("", "type to search"), Table(columns)
        self._places: list[int] = []
        super().__init__(question, [self._field, self._table], [("enter", "ok"), ("escape", "cancel")])

    def on_mount(self) -> None:
        self.on_input_changed()

    def on_input_changed(self) -> None:
        typed = self._field.entered.casefold()
        lines = [" ".join(choice).casefold() for choice in self._choices]
        found = [at for at, line in enumerate(lines) if all(word in line for word in typed.split())]
        self._places = sorted(found, key=lambda at: not lines[at].startswith(typed))
        self._table.show([self._choices[at] for at in self._places], "Nothing matches.")
        self._table.point_at(0)

    def on_table_clicked(self, event: Table.Clicked) -> None:
        event.stop()
        self.answer(self._places[event.index])

    def press(self, key: str) -> None:
        if key in ("up", "down"):
            self._table.point_at(self._table.cursor + (1 if key == "down" else -1))
        elif key in ("escape", "ctrl+c"):
            self.answer(None)
        elif key == "enter" and self._places:
            self.answer(self._places[self._table.cursor])
