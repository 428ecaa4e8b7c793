"""What sessions have cost, at the API's list prices."""

import functools
import os
import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from ccmux import isolation
from ccmux.agents.conversations import Owners
from ccmux.claude import folders
from ccmux.config_schema import Cost
from ccmux.history import database, days, index, money
from ccmux.history.transcripts import File
from ccmux.sessions.record import Session
from ccmux.system import log

_SPENT = """
    SELECT sandbox, conversation, sum(usd), max(usd IS NULL) FROM files CROSS JOIN spending ON file = id
    WHERE is_owned(sandbox, conversation) GROUP BY 1, 2"""
_PLACES = """
    SELECT sandbox, conversation, coalesce(directory, ''), started FROM files LEFT JOIN facts ON file = id
    WHERE kind IN ('main', 'gone') AND (sandbox != '' OR active >= ? OR is_held(conversation))"""
_TODAY = "SELECT sum(usd), coalesce(max(usd IS NULL), 0) FROM spending WHERE quarter >= ?"


class Amount(NamedTuple):
    usd: float | None = None  # None if nothing is known to have been spent
    unpriced: bool = False  # some tokens are of a model that has no price, and are not in `usd`

    def show(self, settings: Cost) -> str:
        if self.usd is None:
            return "unpriced" * self.unpriced
        return money.show(self.usd, settings) + "+" * self.unpriced


class Costs(NamedTuple):
    sessions: dict[str, Amount]  # by id
    today: Amount  # of all conversations, whether a session's or not
    current: bool  # if not, the index is catching up in the background, and the amounts may be too low


def at_once(sessions: Sequence[Session]) -> Costs:
    """It reads what these sessions' and today's transcripts have gained, if that is little, and never waits."""
    return _costs(sessions, wait=False)


def of(session: Session) -> Amount:
    return of_all([session])[session.id]


def of_all(sessions: Sequence[Session]) -> dict[str, Amount]:
    """It waits for the sessions' own transcripts and today's to be read, but not for any others."""
    return _costs(sessions, wait=True).sessions


def _costs(sessions: Sequence[Session], *, wait: bool) -> Costs:
    nothing = {session.id: Amount() for session in sessions}
    homes = {folders.config_dir(), *(isolation.of(session).claude_dir for session in sessions)}
    if not any((home / "projects").exists() for home in homes):
        return Costs(nothing, Amount(), True)
    owners, midnight = Owners(sessions), days.start_of(days.today())
    parents = {session.forked_from for session in sessions}  # without them, a fork would pay for what it copied
    slugs = tuple(folders.slug(session.worktree)[:200] for session in sessions)

    def wanted(file: File) -> bool:
        return (
            file.changed >= (midnight - 86400) * 1e9  # a subagent can work on for hours after its parent's last word
            or file.sandbox in nothing
            or file.conversation in owners.held
            or file.conversation in parents
            or file.base.rsplit(os.sep, 2)[1].startswith(slugs)
        )

    earliest = min((session.created_at for session in sessions), default=midnight)
    query = functools.partial(_query, owners=owners, earliest=earliest, midnight=midnight)
    try:
        (spent, today), current = (
            (index.read(query, wanted=wanted), True) if wait else index.read_at_once(query, wanted)
        )
    except (database.Unusable, OSError) as error:  # a cache that can't be written must not stop `list` or `close`
        log.failure(error)
        return Costs(nothing, Amount(), False)
    return Costs(nothing | spent, today, current)


def _query(
    db: sqlite3.Connection, owners: Owners, earliest: float, midnight: float
) -> tuple[dict[str, Amount], Amount]:
    db.create_function("is_held", 1, owners.held.__contains__)
    owned = {row[:2]: owner.id for row in db.execute(_PLACES, (earliest,)) if (owner := owners.of(*row))}
    db.create_function("is_owned", 2, lambda *key: key in owned)
    spent: dict[str, Amount] = {}
    for sandbox, conversation, usd, unpriced in db.execute(_SPENT):
        so_far = spent.get(owner_id := owned[sandbox, conversation], Amount())
        total = so_far.usd if usd is None else usd + (so_far.usd or 0)
        spent[owner_id] = Amount(total, so_far.unpriced or bool(unpriced))
    usd, unpriced = db.execute(_TODAY, (midnight // database.QUARTER,)).fetchone()
    return spent, Amount(usd, bool(unpriced))
