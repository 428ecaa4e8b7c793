"""The question before a merge, with the choice of how."""

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical

from ccmux import text
from ccmux.popups.dialogs import Dialog
from ccmux.popups.widgets import KeyHints, Line
from ccmux.worktrees.combine import How

_WAYS: dict[str, How] = {"s": "squash", "r": "rebase", "m": "merge", "c": "no-ff"}


class MergeDialog(Dialog[tuple[How | None, bool] | None]):
    """It gives the way, which is None for each project's usual one, and whether to edit the messages."""

    def __init__(self, question: str, usual: How) -> None:
        super().__init__()
        self._question, self._usual, self._edit = question, usual, False
        self._state = Line(Text("[ ] edit the commit messages"))

    def compose(self) -> ComposeResult:
        others = [(key, how) for key, how in _WAYS.items() if how != self._usual]
        with Vertical(id="dialog"):
            yield Line(Text(text.plain(self._question), "bold"))
            yield self._state
            yield KeyHints([("y", f"yes: {self._usual}"), *others, ("e", "edit"), ("n", "no")], id="choices")

    def press(self, key: str) -> None:
        if key == "e":
            self._edit = not self._edit
            self._state.show(Text(f"[{'x' if self._edit else ' '}] edit the commit messages"))
        elif key in ("y", "Y", *_WAYS):
            self.answer((_WAYS.get(key), self._edit))
        elif key in ("n", "N", "enter", "escape", "ctrl+c"):
            self.answer(None)
