"""The question before a merge, with the choice of how."""

from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical

from ccmux import text
from ccmux.popups.dialogs import Dialog
from ccmux.popups.widgets import KeyHints, Line
from ccmux.worktrees.combine import How

_WAYS: dict[str, How] = {"s": "squash", "r": "rebase", "m": "merge", "c": "no-ff"}


class Choice(NamedTuple):
    how: How | None  # None for each project's usual way
    edit: bool
    close_others: bool


class MergeDialog(Dialog[Choice | None]):
    def __init__(self, question: str, usual: How, others: list[str]) -> None:
        super().__init__()
        self._question, self._usual, self._ticked = question, usual, set[str]()
        self._boxes = {"e": "edit the commit messages"} | ({"o": f"close {text.some(others)} too"} if others else {})
        self._state = Line(self._drawn())

    def _drawn(self) -> Text:
        return Text(
            "\n".join(f"[{'x' if key in self._ticked else ' '}] {key}  {self._boxes[key]}" for key in self._boxes)
        )

    def compose(self) -> ComposeResult:
        others = [(key, how) for key, how in _WAYS.items() if how != self._usual]
        with Vertical(id="dialog"):
            yield Line(Text(text.plain(self._question), "bold"))
            yield self._state
            yield KeyHints([("y", f"yes: {self._usual}"), *others, ("n", "no")], id="choices")

    def press(self, key: str) -> None:
        if key in self._boxes:
            self._ticked ^= {key}
            self._state.show(self._drawn())
        elif key in ("y", "Y", *_WAYS):
            self.answer(Choice(_WAYS.get(key), "e" in self._ticked, "o" in self._ticked))
        elif key in ("n", "N", "enter", "escape", "ctrl+c"):
            self.answer(None)
