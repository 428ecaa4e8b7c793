"""A live list of the sessions, as its actions see it: each is a blocking function of the board and a row."""

import contextlib
import os
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ccmux import paths
from ccmux.agents import details, rows
from ccmux.agents.rows import Row
from ccmux.errors import CcmuxError
from ccmux.hosts import calls, ssh, survey, verbs
from ccmux.hosts.messages import WANTS_MERGE, Operation, Survey
from ccmux.hosts.verbs import Arguments, Result
from ccmux.popups.base import Popup
from ccmux.sessions import store
from ccmux.sessions.lifecycle import State
from ccmux.sessions.record import Session

_BUSY_SECONDS, _QUIET_SECONDS = 1, 2.5  # between loads, with and without an agent at work
_BUSY_REST, _QUIET_REST = 10, 50  # or so many times the processor time of a load, if that is longer
_REACTION_SECONDS = 0.4


class Note(NamedTuple):
    cell: str = ""  # a word or two for the row
    line: str = ""  # a sentence for its preview
    style: str = ""


# Given the open sessions, it returns notes by session id. It is called every few seconds, off the screen's thread.
Noter = Callable[[Sequence[Session]], Mapping[str, Note]]


class Board(Popup[Row, list[str] | None]):
    """Its result is the command that attaches to the chosen window, if we are outside that window's tmux."""

    REFRESH_SECONDS = 0.2

    def __init__(self) -> None:
        super().__init__()
        self.drafts: dict[str, str] = {}  # what was typed for an action that failed, to offer again
        self.notes: dict[str, Note] = {}  # by a row's key: what an action under way has to say of it
        self.several = False  # projects
        self._pulse_file, self._pulse, self._due = paths.ccmux_dir() / paths.PULSE, 0, 0.0
        self._ranks: dict[str, tuple[int, float]] = {}
        self._in_view: tuple[str | None, str | None] = (None, None)  # a row's key, and its request's id
        self._in_view_since = 0.0
        self._answered: set[str] = set()
        self._follower: survey.Follower | None = None
        self._theirs: list[Row] = []
        self._heard: set[str | None] = set()  # hosts

    # What an action can do

    def session(self, row: Row) -> Session:
        if row.host:
            raise CcmuxError(f"{row.name} is on {row.host}", "open a shell there with Ctrl-T")
        return verbs.session_of(row.id)

    def do(
        self, row: Row, verb: verbs.Function[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Run a verb on the row's session, wherever that is."""
        return verbs.run(row, self.reporter, verb, *args, **kwargs)

    def show_there(self, row: Row, operation: Operation) -> int:
        """Give the terminal to the row's host. Returns the exit status."""
        line = calls.on_terminal(survey.host_of(row), operation)

        def call() -> int:
            if (code := subprocess.call(line)) not in (0, WANTS_MERGE):
                input(f"That failed on {row.host}. Enter goes back. ")  # else the list would cover its error
            return code

        return self.suspended(call)

    def select_new(self, row: Row) -> None:
        """A host tells of a session a moment after it has started it."""
        deadline = time.monotonic() + survey.SECONDS
        while row.key not in map(self.identify, self.load(None)) and time.monotonic() < deadline:
            time.sleep(0.1)
        self.select(row.key)

    def note(self, row: Row, note: Note | None) -> None:
        """It stays until it is replaced, or taken away with None."""
        self.notes = {key: its for key, its in (self.notes | {row.key: note}).items() if its}
        self.reload()

    def require_seen(self, row: Row) -> None:
        """Raises unless the row's request was on the screen when the key was pressed."""
        if self._in_view != _subject(row) or self.keyboard.pressed_at < self._in_view_since:
            raise CcmuxError(f"this request of {row.name} is new, so it was not answered", "read it, and press again")

    def move_on(self, row: Row) -> None:
        """From a request that was answered to the next."""
        self._answered.add(_subject(row)[1] or "")
        if waiting := [one for one in self.load(None) if one.request and one.request.id not in self._answered]:
            first = min(waiting, key=lambda one: (one.key != row.key, one.request and one.request.kind == "other"))
            self.select(first.key)

    # The list

    def gather(self) -> list[Row]:
        return [details.row(session) for session in store.sessions()]

    def load(self, limit: int | None) -> Sequence[Row]:
        pulse, began = self._read_pulse(), time.thread_time()
        self._follower = self._follower or survey.Follower(ssh.configured(), Survey(details=True, follow=True))
        self._theirs = self._follower.rows()
        if new := {row.host for row in self._theirs if row.status is not State.UNREACHABLE} - self._heard:
            # Only now is it known who needs the user most. If they have chosen nothing yet, that is where they begin.
            self._heard, self.back_to_top = self._heard | new, not (self.first_item or self.keyboard.pressed_at)
        found = [*self.gather(), *self._theirs]
        # Only a change of status touches the pulse. A transcript grows unannounced, also just after a turn.
        is_busy = pulse != self._pulse or any(row.status in (State.WORKING, State.WAITING) for row in found)
        least, rest = (_BUSY_SECONDS, _BUSY_REST) if is_busy else (_QUIET_SECONDS, _QUIET_REST)
        self._pulse, self._due = pulse, time.monotonic() + max(least, rest * (time.thread_time() - began))
        self.several = len({row.project for row in found}) > 1
        ranks = {row.key: rows.urgency(row) for row in found}
        if (row := self.selected) and row.key in self._ranks and row.status in (State.IDLE, State.DONE):
            ranks[row.key] = min(self._ranks[row.key], ranks.get(row.key, (0, 0)))  # it stays put while it is read
        self._ranks = ranks
        return sorted(found, key=lambda row: ranks[row.key])

    def is_stale(self) -> bool:
        has_news = bool(self._follower and self._follower.rows() != self._theirs)
        return has_news or time.monotonic() >= self._due or self._read_pulse() != self._pulse

    def identify(self, item: Row) -> str:
        return item.key

    def subject(self, item: Row) -> object:
        return _subject(item)

    def words(self, item: Row) -> str:
        return f"{item.project} {item.branch}"

    def previewed(self, item: Row) -> None:
        (key, request), now = self._in_view, _subject(item)
        if now != self._in_view:
            # A key that follows such a swap so closely was meant for the request before.
            is_swapped = key == item.key and request and request not in self._answered
            self._in_view, self._in_view_since = now, time.monotonic() + _REACTION_SECONDS * bool(is_swapped)

    def _read_pulse(self) -> int:
        with contextlib.suppress(FileNotFoundError):
            return os.stat(self._pulse_file).st_mtime_ns
        return 0


def _subject(row: Row) -> tuple[str, str | None]:
    return row.key, row.request.id if row.request else None
