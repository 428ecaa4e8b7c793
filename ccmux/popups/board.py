"""The dashboard as its actions see it. An action is a blocking function of the board and a row, run in a thread."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ccmux.agents.rows import Row
from ccmux.errors import CcmuxError, NotFound
from ccmux.popups.base import Popup
from ccmux.sessions import store
from ccmux.sessions.record import Session


class Note(NamedTuple):
    cell: str = ""  # a word or two for the row
    line: str = ""  # a sentence for its preview
    style: str = ""


# Given the open sessions, it returns notes by session id. It is called every few seconds, off the screen's thread.
Noter = Callable[[Sequence[Session]], Mapping[str, Note]]


class Board(Popup[Row, list[str] | None]):
    """Its result is the command that attaches to the chosen window, if we are outside that window's tmux."""

    def __init__(self) -> None:
        super().__init__()
        self.drafts: dict[str, str] = {}  # what was typed for an action that failed, to offer again
        self.notes: dict[str, Note] = {}  # by a row's key: what an action under way has to say of it

    def session(self, row: Row) -> Session:
        if row.host:
            raise CcmuxError(f"{row.name} is on {row.host}", "do this in its window there")
        if not (session := store.get(row.id)):
            raise NotFound(f"{row.name} is gone")
        return session

    def note(self, row: Row, note: Note | None) -> None:
        """It stays until it is replaced, or taken away with None."""
        self.notes = {key: its for key, its in (self.notes | {row.key: note}).items() if its}
        self.reload()
