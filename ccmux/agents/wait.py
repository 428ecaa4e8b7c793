"""Waiting for agents."""

import time
from collections.abc import Callable, Sequence

from ccmux.agents import details, rows, status
from ccmux.agents.rows import Row
from ccmux.sessions import store
from ccmux.sessions.lifecycle import BUSY, Phase, State
from ccmux.sessions.record import Session


def until_at_rest(looks: Sequence[Callable[[], Row]], timeout: float | None, *, any_one: bool = False) -> list[Row]:
    """What each look gave when its agent stopped working, or else when the time ran out."""
    started = time.monotonic()
    seen = [look() for look in looks]
    while busy := sum(row.status in BUSY for row in seen):
        if (any_one and busy < len(seen)) or (timeout is not None and time.monotonic() - started >= timeout):
            break
        time.sleep(0.1)
        seen = [look() if row.status in BUSY else row for look, row in zip(looks, seen, strict=True)]
    return list({row.key: row for row in seen}.values())


def look_at(session: Session) -> Row:
    now = status.read(session)
    if now.window:
        return rows.of(session, now) if now.state in BUSY else details.row(session, now)
    fresh = store.get(session.id)  # it may have left the queue, or been closed
    if not fresh:
        return rows.of(session, now._replace(state=State.FAILED, detail="it could not be started"))
    return details.row(fresh, now._replace(state=State.STARTING, detail="") if fresh.phase is Phase.CREATING else None)
