"""The record of each session."""

import contextlib
import dataclasses
import functools
import json
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ccmux import state
from ccmux.paths import SessionFiles
from ccmux.system.loose_json import record_of

Phase = Literal["queued", "creating", "open", "closed"]

_SCHEMA = "CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, phase TEXT NOT NULL, record TEXT NOT NULL);"
_PATHS = ("repo", "git_dir", "worktree")


@dataclass(frozen=True)
class Session:
    """Stored as JSON, so a field that is added later needs a default. One that we don't know is passed over."""

    id: str
    phase: Phase
    name: str
    project: str
    repo: Path  # the main checkout, or the git dir of a bare repository
    git_dir: Path  # the one that all the worktrees share
    worktree: Path
    branch: str
    owns_branch: bool  # ccmux made the branch, and so may delete it
    base: str  # the commit that the session started from
    target: str | None  # the branch that it merges into
    port: int
    first_conversation: str  # the status has the current one
    created_at: float
    closed_at: float | None = None
    forked_from: str | None = None  # the conversation that the first one is a copy of
    claude_args: list[str] = field(default_factory=list)
    llm: str = "claude"
    sandboxed: bool = False
    run: dict[str, Any] | None = None  # how it works unattended; ccmux.runs gives this its meaning
    was_queued: bool = False

    @property
    def files(self) -> SessionFiles:
        return SessionFiles.of(self.id)

    @property
    def shelf(self) -> Path:
        """The folder that holds the project's worktrees."""
        return self.worktree.parents[self.name.count("/")]

    @property
    def label(self) -> str:
        return f"{self.project}:{self.name}"


def sessions(*, closed: bool = False) -> list[Session]:
    """The sessions that a user knows of, oldest first. One from the queue shows as queued until it is whole."""
    return [
        back_in_queue(session) if session.phase == "creating" else session
        for session in _select("? OR phase != 'closed'", closed)
        if session.phase != "creating" or session.was_queued
    ]


def back_in_queue(session: Session) -> Session:
    return dataclasses.replace(session, phase="queued", base="", owns_branch=False, port=0)


def half_made() -> list[Session]:
    """Sessions that are being created now, or whose creator died."""
    return [session for session in _select("phase = ?", "creating") if session.phase == "creating"]


def opened() -> list[Session]:
    """The sessions that have a worktree. Cheap however many are queued or closed."""
    return [session for session in _select("phase IN ('creating', ?)", "open") if session.phase == "open"]


def get(session_id: str) -> Session | None:
    return next(iter(_select("id = ?", session_id)), None)


def fresh(session: Session) -> Session:
    """Its record as it is now, for after a wait in which another process may have changed it."""
    return get(session.id) or session


def save(session: Session) -> None:
    with state.transaction(_SCHEMA) as db:
        _write(db, session)


def update(session: Session, **changes: Any) -> Session:
    """Change some fields, keeping whatever another process has done to the rest."""
    with state.transaction(_SCHEMA) as db:
        row = db.execute("SELECT * FROM sessions WHERE id = ?", (session.id,)).fetchone()
        changed = dataclasses.replace(_read(row) if row else session, **changes)
        _write(db, changed)
    return changed


def forget(session: Session) -> None:
    with claiming() as claim:
        claim.forget(session)


class Claim:
    """The sessions that are not closed, at a moment when nobody else can add one."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    @functools.cached_property
    def others(self) -> list[Session]:
        return [_read(row) for row in self.db.execute("SELECT * FROM sessions WHERE phase != 'closed'")]

    def names(self, git_dir: Path) -> set[str]:
        """Those in use in one project, found without decoding every record."""
        rows = self.db.execute(
            "SELECT json_extract(record, '$.name') FROM sessions "
            "WHERE phase != 'closed' AND json_extract(record, '$.git_dir') = ?",
            [str(git_dir)],
        )
        return {name for (name,) in rows}

    def get(self, session_id: str) -> Session | None:
        row = self.db.execute("SELECT * FROM sessions WHERE id = ?", [session_id]).fetchone()
        return _read(row) if row else None

    def forget(self, session: Session) -> None:
        self.db.execute("DELETE FROM sessions WHERE id = ?", (session.id,))

    def save(self, session: Session) -> Session:
        _write(self.db, session)
        return session


@contextlib.contextmanager
def claiming(schema: str = "") -> Iterator[Claim]:
    """For choosing a name and ports that no other session has, and taking them.

    A caller that brings the `schema` of its own tables can write to them in the same transaction.
    """
    with state.transaction(_SCHEMA + schema) as db:
        yield Claim(db)


def _select(condition: str, value: object) -> list[Session]:
    return [
        _read(row) for row in state.query(_SCHEMA, f"SELECT * FROM sessions WHERE {condition} ORDER BY rowid", [value])
    ]


def _read(row: sqlite3.Row) -> Session:
    record = json.loads(row["record"])
    record |= {name: Path(record[name]) for name in _PATHS}
    # Once the launcher has reported, the session is whole, even if its creator died before it could say so.
    launched = row["phase"] == "creating" and SessionFiles.of(row["id"]).status.exists()
    return record_of(Session, record | {"id": row["id"], "phase": "open" if launched else row["phase"]})


def _write(db: sqlite3.Connection, session: Session) -> None:
    record = {name: value for name, value in vars(session).items() if name not in ("id", "phase")}
    db.execute(
        "INSERT INTO sessions VALUES (?, ?, ?) "
        "ON CONFLICT (id) DO UPDATE SET phase = excluded.phase, record = excluded.record",
        (session.id, session.phase, json.dumps(record, default=str)),
    )
