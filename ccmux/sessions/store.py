"""The record of each session."""

import contextlib
import dataclasses
import functools
import json
import sqlite3
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from ccmux import state
from ccmux.sessions import lifecycle
from ccmux.sessions.lifecycle import Intent, Phase
from ccmux.sessions.record import Landing, Run, Session
from ccmux.system import files
from ccmux.system.loose_json import record_of

_PATHS = ("repo", "git_dir", "worktree")
_PARTS = {"run": Run, "landing": Landing}
_IN_USE = "phase NOT IN ('closed', 'cancelled')"


def sessions(*, closed: bool = False) -> list[Session]:
    """The sessions that a user knows of, oldest first."""
    return _select(f"phase != 'creating' AND (? OR {_IN_USE})", closed)


def claimed() -> list[Session]:
    """Those that hold a name, even if they are not yet made."""
    return _select(_IN_USE)


def unfinished() -> list[Session]:
    """Those with a step that is under way, or whose process died."""
    return _select("json_extract(record, '$.intent') IS NOT NULL")


def opened() -> list[Session]:
    """The sessions that have a worktree. Cheap however many are queued or closed."""
    return _select("phase = 'open'")


def closed_since(moment: float) -> list[Session]:
    return _select("phase = 'closed' AND json_extract(record, '$.closed_at') >= ?", moment)


def get(session_id: str) -> Session | None:
    return next(iter(_select("id = ?", session_id)), None)


def fresh(session: Session) -> Session:
    """Its record as it is now, for after a wait in which another process may have changed it."""
    return get(session.id) or session


def save(session: Session) -> None:
    with state.transaction(state.SESSIONS) as db:
        _write(db, session)


def update(session: Session, change: Callable[[Session], Session]) -> Session:
    """Change the record as it is now, keeping whatever another process has done to it."""
    with claiming() as claim:
        return claim.save(change(claim.get(session.id) or session))


def begin(session: Session, intent: Intent, landing: Landing | None = None) -> Session:
    """The caller holds the session's lock, through `recover.locked`."""

    def change(now: Session) -> Session:
        lifecycle.after(now.name, now.phase, intent)
        return dataclasses.replace(now, intent=intent, landing=landing)

    return update(session, change)


def moved(session: Session, intent: Intent) -> Session:
    """The record that decides a step, once it is saved."""
    session = dataclasses.replace(session, phase=lifecycle.after(session.name, session.phase, intent))
    return dataclasses.replace(session, closed_at=time.time() if session.is_closed else None)


def end(session: Session) -> Session:
    """Say that nothing is left to do of its step."""
    return update(session, lambda now: dataclasses.replace(now, intent=None, landing=None))


def forget(session: Session) -> None:
    with claiming() as claim:
        claim.forget(session)


class Claim:
    """The sessions that are not closed, at a moment when nobody else can add one."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    @functools.cached_property
    def others(self) -> list[Session]:
        return [_read(row) for row in self.db.execute(f"SELECT * FROM sessions WHERE {_IN_USE}")]

    def names(self, git_dir: Path) -> set[str]:
        """Those in use in one project, found without decoding every record."""
        rows = self.db.execute(
            "SELECT json_extract(record, '$.name') FROM sessions "
            f"WHERE {_IN_USE} AND json_extract(record, '$.git_dir') = ?",
            [str(git_dir)],
        )
        return {name for (name,) in rows}

    def get(self, session_id: str) -> Session | None:
        row = self.db.execute("SELECT * FROM sessions WHERE id = ?", [session_id]).fetchone()
        return _read(row) if row else None

    def forget(self, session: Session) -> None:
        self.db.execute("DELETE FROM sessions WHERE id = ?", (session.id,))
        (copy := session.files.folder / state.RECORD).unlink(missing_ok=True)
        files.remove_empty_parents(copy, session.files.folder.parent)

    def save(self, session: Session) -> Session:
        _write(self.db, session)
        return session


@contextlib.contextmanager
def claiming(schema: str = "") -> Iterator[Claim]:
    """For choosing a name and ports that no other session has, and taking them.

    A caller that brings the `schema` of its own tables can write to them in the same transaction.
    """
    with state.transaction(state.SESSIONS + schema) as db:
        yield Claim(db)


def _select(condition: str, *values: object) -> list[Session]:
    rows = state.query(state.SESSIONS, f"SELECT * FROM sessions WHERE {condition} ORDER BY rowid", values)
    return list(map(_read, rows))


def _read(row: sqlite3.Row) -> Session:
    record = json.loads(row["record"]) | {"id": row["id"], "phase": Phase(row["phase"])}
    record |= {name: Path(record[name]) for name in _PATHS}
    record |= {name: record_of(kind, record[name]) for name, kind in _PARTS.items() if record.get(name)}
    return record_of(Session, record | {"intent": record.get("intent") and Intent(record["intent"])})


def _write(db: sqlite3.Connection, session: Session) -> None:
    encoded = functools.partial(json.dumps, default=lambda it: str(it) if isinstance(it, Path) else vars(it))
    record = {name: value for name, value in vars(session).items() if name not in ("id", "phase")}
    db.execute(
        "INSERT INTO sessions VALUES (?, ?, ?) "
        "ON CONFLICT (id) DO UPDATE SET phase = excluded.phase, record = excluded.record",
        (session.id, session.phase, encoded(record)),
    )
    # Not while it is being created: if that is never committed, the copy would lay claim to a later session's worktree.
    # Nor while it is queued: it is nothing without its delivery, and a burst of those would wait for a file each.
    if session.phase not in (Phase.CREATING, Phase.QUEUED):
        files.write(session.files.folder / state.RECORD, encoded(record | {"phase": session.phase}))
