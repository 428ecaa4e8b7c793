"""state.db. Each package brings its own tables, as a `CREATE ... IF NOT EXISTS` script.

Each session that has started keeps a copy of its record in its own folder. A database that is missing or damaged is
rebuilt from those, and from what can still be read of it.
"""

import contextlib
import json
import re
import sqlite3
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from ccmux import migrations, paths
from ccmux.errors import CcmuxError
from ccmux.system import locks, log
from ccmux.system.loose_json import amount, parse_object

# The format of everything in the ccmux folder. Raise it, with a migration, when a release changes what is stored.
VERSION = 2
SESSIONS = "CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, phase TEXT NOT NULL, record TEXT NOT NULL);"
RECORD = "record.json"  # in a session's folder: its record, with its phase
_DAMAGE = re.compile("^SQLITE_(CORRUPT|NOTADB)|malformed JSON|Could not decode|unsupported file format")


class Rebuilt(CcmuxError):
    """The database proved damaged while it was in use. A new one is in its place."""


def database() -> Path:
    return paths.ccmux_dir() / "state.db"


def inode() -> int | None:
    """It changes when the database is rebuilt."""
    try:
        return database().stat().st_ino
    except FileNotFoundError:
        return None


def query(schema: str, sql: str, parameters: Sequence[object] = ()) -> list[sqlite3.Row]:
    """Read rows. Where nothing was ever stored, there are none, and nothing is created."""

    def read(mode: str = "") -> list[sqlite3.Row]:
        with _connection(schema, mode) as db:
            return db.execute(sql, parameters).fetchall()

    if not database().exists() and not any(_copies()):
        return []
    try:
        return read()
    except Rebuilt:
        return read()
    except CcmuxError as error:
        if getattr(error.__cause__, "sqlite_errorname", "") != "SQLITE_IOERR_SHMSIZE":
            raise
        # The disk has no room for state.db-shm. A reader that has the database to itself needs none.
        return read("PRAGMA locking_mode = EXCLUSIVE")


@contextlib.contextmanager
def transaction(schema: str) -> Iterator[sqlite3.Connection]:
    """The only writer until the block ends. Its changes are on disk then, or undone if it raises."""
    with _connection(schema) as db, db:
        db.execute("BEGIN IMMEDIATE")
        yield db


@contextlib.contextmanager
def _connection(schema: str, mode: str = "") -> Iterator[sqlite3.Connection]:
    path, opened = database(), inode()
    try:
        if not opened or not path.stat().st_size:
            opened = _create(path)
        with contextlib.closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as db:
            db.row_factory = sqlite3.Row
            db.execute(mode)
            version = db.execute("PRAGMA user_version").fetchone()[0]
            if version > VERSION:
                raise CcmuxError(
                    f"{path} is from a newer ccmux (format {version}; this one reads {VERSION})", "upgrade ccmux"
                )
            if version < VERSION:
                _migrate(db)
            db.executescript(schema)
            yield db
    except sqlite3.DatabaseError as error:
        if _DAMAGE.search(f"{getattr(error, 'sqlite_errorname', '')} {error}"):
            _create(path, damaged=opened)
            raise Rebuilt(f"{path} was damaged ({error}), and is now rebuilt", "try again") from error
        if isinstance(error, sqlite3.OperationalError):
            raise CcmuxError(f"can't use {path}: {error}", "check that its folder is writable and not full") from error
        raise


def _migrate(db: sqlite3.Connection) -> None:
    with db:
        db.execute("BEGIN IMMEDIATE")
        for version in range(max(1, db.execute("PRAGMA user_version").fetchone()[0]), VERSION):
            migrations.STEPS[version](db)
        db.execute(f"PRAGMA user_version = {VERSION}")


def _create(path: Path, damaged: int | None = None) -> int | None:
    """Make the database under another name: SQLite does not wait its turn while a file is switched to WAL."""
    with locks.held(paths.lock("state")):
        has_content = path.exists() and path.stat().st_size
        if has_content and inode() != damaged:  # another process was quicker
            return inode()
        path.parent.chmod(0o700)
        draft = path.with_suffix(".new")
        for stale in path.parent.glob(f"{draft.name}*"):
            stale.unlink()
        draft.touch(mode=0o600)
        with contextlib.closing(sqlite3.connect(draft)) as db:
            db.executescript(f"PRAGMA user_version = {VERSION}; {SESSIONS}")
            with db:
                db.executemany("INSERT INTO sessions VALUES (?, ?, ?)", _copied_rows())
                if has_content:
                    _salvage(path, db)
            db.execute("PRAGMA journal_mode = WAL")
        for suffix in ("-wal", "-shm"):  # SQLite would replay the old one's log into the new
            Path(f"{path}{suffix}").unlink(missing_ok=True)
        if has_content:
            path.rename(f"{path}.damaged-{time.strftime('%Y%m%d-%H%M%S')}")
        draft.replace(path)
        return inode()


def _salvage(damaged: Path, db: sqlite3.Connection) -> None:
    """Copy what has no copy elsewhere, each table as far as the first row that can't be read."""
    with log.suppress(sqlite3.DatabaseError), contextlib.closing(sqlite3.connect(damaged)) as old:
        old.execute("PRAGMA writable_schema = ON")  # else a file that was cut short is refused whole
        tables = old.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table' AND name != 'sessions'")
        for name, definition in tables.fetchall():
            with log.suppress(sqlite3.DatabaseError):
                db.execute(definition)
                rows = old.execute(f'SELECT * FROM "{name}"')
                db.executemany(f'INSERT INTO "{name}" VALUES ({", ".join("?" * len(rows.description))})', rows)
        queued = old.execute("SELECT * FROM sessions WHERE phase = 'queued' AND json_valid(record)")
        db.executemany("INSERT OR IGNORE INTO sessions VALUES (?, ?, ?)", queued)


def _copies() -> Iterator[Path]:
    return paths.ccmux_dir().glob(f"sessions/*/{RECORD}")


def _copied_rows() -> Iterator[tuple[str, str, str]]:
    """Oldest first. They are taken as they are, so a field that is added to the record needs nothing here."""
    copies = {file: parse_object(file.read_bytes()) for file in _copies()}
    for file, record in sorted(copies.items(), key=lambda pair: amount(pair[1].get("created_at"))):
        if phase := record.pop("phase", None):
            yield file.parent.name, phase, json.dumps(record)
        else:
            log.write(f"{file} is damaged too, so its session is not in the new state.db")
