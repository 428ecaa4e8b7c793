"""What each transcript cost, kept outside the cache because Claude Code deletes transcripts. It holds no text."""

import contextlib
import sqlite3
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ccmux import paths
from ccmux.history import database
from ccmux.system import files, log

ORIGIN = "started, active, directory, moved_to, continued_in"  # the facts that say whose the spending was


class Spent(NamedTuple):
    path: str
    conversation: str
    sandbox: str
    origin: tuple[Any, ...] | None  # None for a subagent
    batches: list[bytes]  # as the ledger packs them: each response apart, so that a copy is still known for one


def path() -> Path:
    return paths.ccmux_dir() / "spending" / database.path().name.removeprefix("history-")


def of_file(index: sqlite3.Connection, file: int) -> Spent:
    whose = index.execute("SELECT path, conversation, sandbox FROM files WHERE id = ?", (file,)).fetchone()
    origin = index.execute(f"SELECT {ORIGIN} FROM facts WHERE file = ?", (file,)).fetchone()
    batches = [packed for (packed,) in index.execute("SELECT responses FROM batches WHERE file = ?", (file,))]
    return Spent._make((*whose, origin, batches))


def save(index: sqlite3.Connection, changed: Sequence[int]) -> None:
    if not path().exists():  # it was lost or damaged, and the index may still have all that it held
        changed = [file for (file,) in index.execute("SELECT DISTINCT file FROM batches")]
    found = (of_file(index, file) for file in changed)
    if rows := [(spent.path, msgspec.msgpack.encode(spent)) for spent in found if spent.batches]:
        with _forgiving():
            files.private_folder(path().parent)
            path().touch(mode=0o600)
            with _connection() as db, db:
                db.executemany("REPLACE INTO spent VALUES (?, ?)", rows)


def recorded() -> set[str]:
    with _forgiving():
        if path().exists():
            with _connection() as db:
                return {name for (name,) in db.execute("SELECT path FROM spent")}
    return set()


def load(names: Sequence[str]) -> Iterator[Spent]:
    if names:
        with _forgiving(), _connection() as db:
            for name in names:
                for (record,) in db.execute("SELECT record FROM spent WHERE path = ?", (name,)):
                    yield msgspec.msgpack.decode(record, type=Spent)


@contextlib.contextmanager
def _connection() -> Iterator[sqlite3.Connection]:
    with contextlib.closing(sqlite3.connect(path(), timeout=60)) as db:
        db.execute("BEGIN")  # one wait for the disk, with or without a new table
        db.execute("CREATE TABLE IF NOT EXISTS spent (path TEXT PRIMARY KEY, record BLOB)")
        yield db


@contextlib.contextmanager
def _forgiving() -> Iterator[None]:
    """A full disk must not hold back a total. A damaged file is set aside, and `save` makes another."""
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        log.failure(error)
    except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
        log.failure(error)
        with log.suppress(OSError):
            path().rename(f"{path()}.damaged-{time.time():.0f}")
