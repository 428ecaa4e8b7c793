"""The life of a session: its phase, what is being done to it, and what its agent is doing.

A step that changes several things writes its intent to the record first. One write then decides it, by moving the
phase, and the intent stays until all is tidy. So after a kill, the phase says whether to undo the step or to finish it.
"""

from enum import StrEnum

from ccmux.errors import CcmuxError


class Phase(StrEnum):
    CREATING = "creating"  # it holds a name and ports, and nobody has been told of it
    QUEUED = "queued"  # it holds a name, and has no commit, ports or worktree of its own
    OPEN = "open"
    CLOSED = "closed"
    CANCELLED = "cancelled"  # closed while it was queued


class Intent(StrEnum):
    CREATE = "create"
    CLOSE = "close"
    REOPEN = "reopen"
    MERGE = "merge"
    RENAME = "rename"
    REWIND = "rewind"


MOVES = {
    (Phase.CREATING, Intent.CREATE): Phase.OPEN,
    (Phase.QUEUED, Intent.CREATE): Phase.OPEN,
    (Phase.QUEUED, Intent.CLOSE): Phase.CANCELLED,
    (Phase.OPEN, Intent.MERGE): Phase.OPEN,
    (Phase.OPEN, Intent.RENAME): Phase.OPEN,
    (Phase.OPEN, Intent.REWIND): Phase.OPEN,
    (Phase.OPEN, Intent.CLOSE): Phase.CLOSED,
    (Phase.CLOSED, Intent.REOPEN): Phase.OPEN,
}


class State(StrEnum):
    """What users see as the status. That of an open session comes from its launcher."""

    QUEUED = "queued"
    STARTING = "starting"
    WORKING = "working"
    WAITING = "waiting"
    LIMITED = "limited"  # by a usage limit, after which it goes on
    IDLE = "idle"
    DONE = "done"
    FAILED = "failed"
    STOPPED = "stopped"
    CLOSED = "closed"
    UNREACHABLE = "unreachable"  # its host does not answer


BUSY = (State.QUEUED, State.STARTING, State.WORKING, State.LIMITED, State.UNREACHABLE)


def after(name: str, phase: Phase, intent: Intent) -> Phase:
    """The phase that a step leads to. Raises if it can't be taken from this one."""
    if (phase, intent) not in MOVES:
        raise CcmuxError(f"can't {intent} {name}, because it is {phase}", "see: ccmux list -a")
    return MOVES[phase, intent]
