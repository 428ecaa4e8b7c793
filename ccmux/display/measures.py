"""The parts of a row that take git and the index to find out."""

from collections.abc import Sequence
from typing import Any

from ccmux.agents import costs
from ccmux.agents.rows import Counts, Row
from ccmux.config_schema import Cost
from ccmux.sessions.lifecycle import Phase
from ccmux.sessions.record import Session
from ccmux.worktrees import changes, lineage

Fields = dict[str, Any]  # of a Row


def changed(sessions: Sequence[Session]) -> dict[str, Fields]:
    """By session id."""
    found: dict[str, Fields] = {}
    for session, its in zip(sessions, changes.of_all(sessions), strict=True):
        if isinstance(its, changes.Changes):
            found[session.id] = {"changes": Counts(len(its.uncommitted), its.ahead, its.behind)}
        elif session.phase is Phase.OPEN:
            found[session.id] = {"uncounted": "git failed" if its else "no worktree"}
        elif session.phase is Phase.CLOSED:
            last = lineage.final_landing(session)
            unmerged = "left in place" if session.adopted else "discarded"
            found[session.id] = {"detail": f"merged into {last.target}" if last else unmerged}
    return found


def spent(found: costs.Costs | None) -> dict[str, Fields]:
    return {key: amount._asdict() for key, amount in found.sessions.items()} if found else {}


def cost(row: Row, pricing: Cost) -> str:
    return costs.Amount(row.usd, row.unpriced).show(pricing)
