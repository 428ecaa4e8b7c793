"""A session's status, as its launcher last wrote it. Reading it takes no tmux call and no process table."""

import json
import signal
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ccmux.paths import SessionFiles
from ccmux.sessions.lifecycle import Phase, State
from ccmux.system import files, locks
from ccmux.system.loose_json import parse_object, part, record_of

if TYPE_CHECKING:  # a launcher has no use for the record
    from ccmux.sessions.record import Session

CLOSING = signal.SIGUSR1  # tells a launcher that its agent is about to be ended on purpose

_MAX_CONVERSATIONS = 1000


class Window(NamedTuple):
    socket: str
    id: str
    pane: str
    launcher: int  # its pid


class Status(NamedTuple):
    state: State
    detail: str  # what it waits for, or why it ended
    since: float
    conversations: list[str]  # the current one is last
    window: Window | None
    interactive: bool = False  # Claude Code is running, and takes prompts
    prompted: float = 0  # when it last took one
    claude_dir: str = ""  # where its conversations are kept
    asked: float = 0  # when it last made a request
    serving: Sequence[int] = ()  # the ports of the servers that an idle agent has left running
    resumes_at: float | None = None  # when its usage limit is lifted

    @property
    def conversation(self) -> str:
        return self.conversations[-1]

    def with_current(self, conversation: str) -> "Status":
        others = [known for known in self.conversations if known != conversation]
        return self._replace(conversations=[*others, conversation][-_MAX_CONVERSATIONS:])


def read(session: "Session") -> Status:
    where = session.files
    # A lock, unlike a pid or a window id, can't be mistaken for someone else's after a restart.
    starting = locks.is_held(where.starting)  # first, or the handover could fall between the two
    alive = locks.is_held(where.alive)
    status = last_written(where) or Status(State.STOPPED, "", session.created_at, [session.first_conversation], None)
    if not alive:
        status = status._replace(serving=(), resumes_at=None)
    if session.is_closed or session.phase is Phase.QUEUED:
        state = State.CLOSED if session.is_closed else State.QUEUED
        return status._replace(state=state, detail="", since=session.closed_at or status.since, window=None)
    if alive:
        return status
    if starting:
        return status._replace(state=State.STARTING, detail="", window=None, interactive=False)
    if status.state in (State.DONE, State.FAILED) and not status.interactive:
        return status._replace(window=None)
    return status._replace(state=State.STOPPED, detail="its window is gone", window=None, interactive=False)


def is_unread(session: "Session", now: Status) -> bool:
    return bool(now.window) and now.state in (State.IDLE, State.DONE) and session.files.unread.exists()


def last_written(where: SessionFiles) -> Status | None:
    try:
        record = parse_object(where.status.read_bytes())
        return record_of(Status, record)._replace(
            state=State(record["state"]), window=record_of(Window, part(record, "window"))
        )
    except (FileNotFoundError, TypeError, ValueError):
        return None


def write(where: SessionFiles, status: Status) -> None:
    assert status.window
    files.write(where.status, json.dumps(status._asdict() | {"window": status.window._asdict()}))
    where.pulse.touch(0o600)


def make_current(where: SessionFiles, conversation: str) -> None:
    """Have the next launcher resume this conversation."""
    if before := last_written(where):
        write(where, before.with_current(conversation))
