"""Waiting for agents, and finding those that wait for the user."""

import time
from collections.abc import Sequence

from ccmux.agents import status
from ccmux.agents.status import Status
from ccmux.sessions import store
from ccmux.sessions.lifecycle import BUSY, Phase, State
from ccmux.sessions.record import Session


def until_at_rest(
    sessions: Sequence[Session], timeout: float | None, *, any_one: bool = False
) -> list[tuple[Session, Status]]:
    """Each session's status when it stopped working, or else when the time ran out."""
    started = time.monotonic()
    seen = {session.id: _now(session) for session in sessions}
    while busy := [session for session, now in seen.values() if now.state in BUSY]:
        if (any_one and len(busy) < len(seen)) or (timeout is not None and time.monotonic() - started >= timeout):
            break
        time.sleep(0.1)
        seen |= {session.id: _now(session) for session in busy}
    return list(seen.values())


def waiting() -> list[tuple[Session, Status]]:
    """Those that wait for the user, the one that has waited longest first."""
    found = [(session, status.read(session)) for session in store.opened()]
    return sorted((pair for pair in found if pair[1].state is State.WAITING), key=lambda pair: pair[1].since)


def _now(session: Session) -> tuple[Session, Status]:
    now = status.read(session)
    if now.window:
        return session, now
    fresh = store.get(session.id)  # it may have left the queue, or been closed
    if not fresh:
        return session, now._replace(state=State.FAILED, detail="it could not be started")
    if fresh.phase is Phase.CREATING:
        return fresh, now._replace(state=State.STARTING, detail="")
    return fresh, status.read(fresh)
