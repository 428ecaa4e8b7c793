"""Ending what runs in a session."""

import contextlib
import os
import time

from ccmux.agents import environment, status
from ccmux.errors import CcmuxError
from ccmux.sessions.lifecycle import State
from ccmux.sessions.record import Session
from ccmux.system import locks, log
from ccmux.system.tmux import WINDOW_TAG, Tmux


def is_called_by_its_agent(session: Session) -> bool:
    return os.environ.get(environment.MARKER) == session.id and "CLAUDECODE" in os.environ


def busy(session: Session, now: status.Status) -> str | None:
    """What its agent is in the middle of. `starting` alone says nothing: a `claude` without hooks stays so."""
    if now.state is State.STARTING and (now.detail == "setup" or (session.run and not session.files.outcome.exists())):
        return "is still starting"
    if now.state is State.LIMITED:
        return "is in the middle of a turn, waiting for a usage limit to reset"
    return {State.WORKING: "is still working", State.WAITING: "is waiting for an answer"}.get(now.state)


def end_processes(session: Session) -> bool:
    """End the agent and all that it or the other panes started, and say whether there was anything to end.

    The window stays, to show the teardown.
    """
    from ccmux.system import processes  # psutil is slow to load, and most commands end nothing

    found = processes.marked(environment.MARKER, session.id, session.worktree)
    spared = set()
    if window := live_window(session):
        with contextlib.suppress(ProcessLookupError):
            os.kill(window.launcher, status.CLOSING)
        spared = {window.launcher, *(pid for _, pid in _panes(session, window))}
        found += [child for pid in spared for child in processes.descendants(pid)]
    processes.end(process for process in found if process.pid not in spared)
    return bool(found)


def close_window(session: Session) -> None:
    """In one call, since we may be running in one of its panes."""
    if (window := live_window(session)) and (panes := _panes(session, window)):
        with log.suppress(CcmuxError):  # it may have gone by itself
            Tmux(window.socket).batch([("kill-pane", "-t", pane) for pane, _ in panes])
        deadline = time.monotonic() + 3
        while locks.is_held(session.files.alive) and time.monotonic() < deadline:  # a reopen may follow at once
            time.sleep(0.002)


def live_window(session: Session) -> status.Window | None:
    """A closed session still has one, until the close has tidied up."""
    written = status.last_written(session.files) if locks.is_held(session.files.alive) else None
    return written.window if written else None


def _panes(session: Session, window: status.Window) -> list[tuple[str, int]]:
    """The panes of the session's window and their pids, with the agent's even if the user has moved it elsewhere."""
    rows = []
    with log.suppress(CcmuxError):
        rows = Tmux(window.socket).rows(("list-panes", "-a"), "pane_id", "pane_pid", WINDOW_TAG)
    ours = [(pane, int(pid)) for pane, pid, *tag in rows if tag == [session.id] or int(pid) == window.launcher]
    return list(dict.fromkeys(ours))  # a window that several tmux sessions share is listed for each
