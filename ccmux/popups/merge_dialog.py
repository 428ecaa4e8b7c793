"""The question before a merge, with the choice of how."""

from typing import NamedTuple

from rich.text import Text

from ccmux import text
from ccmux.popups.dialogs import Dialog
from ccmux.popups.widgets import Line
from ccmux.worktrees.combine import How

_WAYS: dict[str, How] = {"s": "squash", "r": "rebase", "m": "merge", "c": "no-ff"}


class Choice(NamedTuple):
    how: How | None  # None for each project's usual way
    edit: bool
    close_others: bool


class MergeDialog(Dialog[Choice | None]):
    def __init__(self, question: str, usual: How, others: list[str]) -> None:
        self._boxes = {"e": "edit the commit messages"} | ({"o": f"close {text.some(others)} too"} if others else {})
        self._ticked: set[str] = set()
        self._state = Line(self._drawn())
        unusual = [(key, how) for key, how in _WAYS.items() if how != usual]
        super().__init__(question, [self._state], [("y", f"yes: {usual}"), *unusual, ("n", "no")])

    def _drawn(self) -> Text:
        lines = (f"[{'x' if key in self._ticked else ' '}] {key}  {label}" for key, label in self._boxes.items())
        return Text("\n".join(lines))

    def press(self, key: str) -> None:
        if key in self._boxes:
            self._ticked ^= {key}
            self._state.show(self._drawn())
        elif key in ("y", "Y", *_WAYS):
            self.answer(Choice(_WAYS.get(key), "e" in self._ticked, "o" in self._ticked))
        elif key in ("n", "N", "enter", "escape", "ctrl+c"):
            self.answer(None)
