"""state.db. Each package brings its own tables, as a `CREATE ... IF NOT EXISTS` script."""

import contextlib
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

from ccmux import migrations, paths
from ccmux.errors import CcmuxError
from ccmux.system import locks

# The format of everything in the ccmux folder. Raise it, with a migration, when a release changes what is stored.
VERSION = 2


def database() -> Path:
    return paths.ccmux_dir() / "state.db"


def query(schema: str, sql: str, parameters: Sequence[object] = ()) -> list[sqlite3.Row]:
    """Read rows. Where there is no database yet, there are none, and nothing is created."""
    if not database().exists():
        return []
    with _connection(schema) as db:
        return db.execute(sql, parameters).fetchall()


@contextlib.contextmanager
def transaction(schema: str) -> Iterator[sqlite3.Connection]:
    """The only writer until the block ends. Its changes are on disk then, or undone if it raises."""
    with _connection(schema) as db, db:
        db.execute("BEGIN IMMEDIATE")
        yield db


@contextlib.contextmanager
def _connection(schema: str) -> Iterator[sqlite3.Connection]:
    path = database()
    try:
        if not path.exists() or not path.stat().st_size:
            _create(path)
        with contextlib.closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as db:
            db.row_factory = sqlite3.Row
            version = db.execute("PRAGMA user_version").fetchone()[0]
            if version > VERSION:
                raise CcmuxError(
                    f"{path} is from a newer ccmux (format {version}; this one reads {VERSION})", "upgrade ccmux"
                )
            if version < VERSION:
                _migrate(db)
            db.executescript(schema)
            yield db
    except sqlite3.OperationalError as error:
        raise CcmuxError(f"can't use {path}: {error}", "check that its folder is writable and not full") from error
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname not in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
            raise
        raise CcmuxError(
            f"{path} is damaged: {error}",
            "move it aside to start a new one; your worktrees, branches and conversations are not in it",
        ) from error


def _migrate(db: sqlite3.Connection) -> None:
    with db:
        db.execute("BEGIN IMMEDIATE")
        for version in range(max(1, db.execute("PRAGMA user_version").fetchone()[0]), VERSION):
            migrations.STEPS[version](db)
        db.execute(f"PRAGMA user_version = {VERSION}")


def _create(path: Path) -> None:
    """Make the database under another name: SQLite does not wait its turn while a file is switched to WAL."""
    with locks.held(paths.lock("state")):
        if path.exists() and path.stat().st_size:
            return
        path.parent.chmod(0o700)
        draft = path.with_suffix(".new")
        draft.unlink(missing_ok=True)
        draft.touch(mode=0o600)
        with contextlib.closing(sqlite3.connect(draft)) as db:
            db.executescript(f"PRAGMA user_version = {VERSION}; PRAGMA journal_mode = WAL;")
        draft.replace(path)
