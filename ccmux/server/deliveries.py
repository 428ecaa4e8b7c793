"""The queue. A delivery and its queued session are written in one transaction, so no crash can part them.

queued -> starting -> started
                   -> failed      the issue can be delivered again
                   -> queued      the server was killed half way
queued -> cancelled               its session was closed; the issue can be delivered again
"""

import datetime
import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from ccmux import state
from ccmux.config_schema import Config
from ccmux.server.github import Issue
from ccmux.server.naming import Names
from ccmux.sessions import store
from ccmux.sessions.lifecycle import Phase
from ccmux.sessions.projects import Project
from ccmux.sessions.record import Session

State = Literal["queued", "starting", "started", "failed", "cancelled"]

_SCHEMA = """
CREATE TABLE IF NOT EXISTS deliveries (
    id INTEGER PRIMARY KEY, session TEXT NOT NULL, name TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'queued', reason TEXT NOT NULL DEFAULT '', received_at REAL NOT NULL, started_at REAL,
    project TEXT NOT NULL, repo TEXT NOT NULL, git_dir TEXT NOT NULL,
    repository TEXT NOT NULL, number INTEGER NOT NULL, title TEXT NOT NULL, body TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS deliveries_by_number ON deliveries (number);
CREATE INDEX IF NOT EXISTS deliveries_by_state ON deliveries (state);
"""
_CANCELLED = "its session was closed while it was queued"


class Delivery(NamedTuple):
    id: int
    session: str
    name: str
    state: State
    reason: str
    received_at: float
    started_at: float | None
    project: Project
    issue: Issue


class Asked(NamedTuple):
    issue: Issue
    project: Project
    sandboxed: bool


class Receipt(NamedTuple):
    name: str
    repeat: bool


def accept(settings: Config, asked: Sequence[Asked]) -> list[Receipt]:
    """Queue the issues that have no session yet. They are on disk when this returns."""
    names = {project: Names(settings, project) for project in {each.project for each in asked}}
    receipts = []
    with store.claiming(_SCHEMA) as claim:
        for issue, project, sandboxed in asked:
            if name := _earlier(claim, issue, project):
                receipts.append(Receipt(name, repeat=True))
                continue
            session = names[project].take(claim, issue.number, sandboxed=sandboxed)
            claim.db.execute(
                "INSERT INTO deliveries (session, name, received_at, project, repo, git_dir, repository, number, "
                "title, body) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    *(session.id, session.name, time.time(), project.name, str(project.repo), str(project.git_dir)),
                    *(issue.repository, issue.number, issue.title, issue.body),
                ),
            )
            receipts.append(Receipt(session.name, repeat=False))
    return receipts


def first_waiting() -> Delivery | None:
    return next(iter(_select("id = (SELECT min(id) FROM deliveries WHERE state IN ('queued', 'starting'))")), None)


def everything() -> list[Delivery]:
    """With those that have been closed, but have not yet reached the head of the queue, as cancelled."""
    found = _select("true")
    closed = {session.id for session in store.sessions(closed=True) if session.is_closed}
    return [
        each._replace(state="cancelled", reason=_CANCELLED)
        if each.state == "queued" and each.session in closed
        else each
        for each in found
    ]


def failed_since(moment: float) -> list[Delivery]:
    return _select("state = 'failed' AND started_at >= ?", moment)


def of_session(session_id: str) -> Delivery | None:
    return next(iter(_select("session = ?", session_id)), None)


def started_sessions() -> set[str]:
    return {row[0] for row in state.query(_SCHEMA, "SELECT session FROM deliveries WHERE state = 'started'")}


def started_today() -> int:
    midnight = datetime.datetime.combine(datetime.date.today(), datetime.time()).timestamp()
    rows = state.query(
        _SCHEMA, "SELECT count(*) FROM deliveries WHERE state = 'started' AND started_at >= ?", [midnight]
    )
    return int(rows[0][0]) if rows else 0


def begin(delivery: Delivery) -> None:
    with state.transaction(_SCHEMA) as db:
        db.execute(
            "UPDATE deliveries SET state = 'starting', started_at = ? WHERE id = ? AND state = 'queued'",
            (time.time(), delivery.id),
        )


def settle(settings: Config, delivery: Delivery, failure: str = "") -> State:
    """Record what became of the delivery, going by its session. Without a failure, one that never started waits on."""
    names = None if failure else Names(settings, delivery.project)
    with store.claiming(_SCHEMA) as claim:
        session = claim.get(delivery.session)
        if session and session.phase is Phase.CANCELLED:
            return _finish(claim.db, delivery.id, "cancelled", _CANCELLED)
        if session and session.has_started:
            return _finish(claim.db, delivery.id, "started")
        if session and not session.intent:
            claim.forget(session)
        if not names:
            return _finish(claim.db, delivery.id, "failed", failure)
        # A new id, so that a launcher left from the killed attempt can never take this session for its own.
        session = names.take(claim, delivery.issue.number, sandboxed=not session or session.sandboxed)
        claim.db.execute(
            "UPDATE deliveries SET state = 'queued', started_at = NULL, session = ?, name = ? WHERE id = ?",
            (session.id, session.name, delivery.id),
        )
    return "queued"


def cancel_if_closed(delivery: Delivery) -> bool:
    if is_closed := _was_closed(delivery.state, store.get(delivery.session)):
        with state.transaction(_SCHEMA) as db:
            _finish(db, delivery.id, "cancelled", _CANCELLED)
    return is_closed


def _was_closed(delivery_state: State, session: Session | None) -> bool:
    return delivery_state == "queued" and (not session or session.phase is not Phase.QUEUED)


def _earlier(claim: store.Claim, issue: Issue, project: Project) -> str | None:
    """The name of the issue's session. A payload without a repository stands for any that the project has."""
    rows = claim.db.execute(
        "SELECT session, state, name FROM deliveries WHERE number = :number AND state NOT IN ('failed', 'cancelled') "
        "AND CASE WHEN '' IN (repository, :repository) THEN git_dir = :git_dir ELSE repository = :repository END",
        {"number": issue.number, "repository": issue.repository, "git_dir": str(project.git_dir)},
    ).fetchall()
    return next((row["name"] for row in rows if not _was_closed(row["state"], claim.get(row["session"]))), None)


def _finish(db: sqlite3.Connection, delivery_id: int, end: State, reason: str = "") -> State:
    db.execute("UPDATE deliveries SET state = ?, reason = ?, body = '' WHERE id = ?", (end, reason, delivery_id))
    return end


def _select(condition: str, *parameters: object) -> list[Delivery]:
    return [
        Delivery(
            **{key: row[key] for key in ("id", "session", "name", "state", "reason", "received_at", "started_at")},
            project=Project(row["project"], Path(row["repo"]), Path(row["git_dir"])),
            issue=Issue(row["repository"], row["number"], row["title"], row["body"]),
        )
        for row in state.query(_SCHEMA, f"SELECT * FROM deliveries WHERE {condition} ORDER BY id", parameters)
    ]
