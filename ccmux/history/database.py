"""The index's file: a cache, which is thrown away whenever it is damaged or was made by other rules."""

import contextlib
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from ccmux import __version__, masking, paths
from ccmux.claude import folders
from ccmux.errors import CcmuxError
from ccmux.system import locks

Result = TypeVar("Result")

FORMAT = 8  # raise it with every change to what is stored
QUARTER = 900  # spending is kept by the quarter of an hour, because every time zone's days start on one
SEPARATOR = "\x1e"  # between the messages of a row of `texts`

_SCHEMA = """
CREATE TABLE files (
    id INTEGER PRIMARY KEY, path TEXT UNIQUE, base TEXT, conversation TEXT, sandbox TEXT, kind TEXT,
    inode INTEGER, size INTEGER, changed INTEGER, read_to INTEGER DEFAULT 0, checksum INTEGER, has_text INTEGER
);
CREATE INDEX files_by_conversation ON files (conversation);
CREATE TABLE facts (
    file INTEGER PRIMARY KEY, started REAL, active REAL, prompts INTEGER, directory TEXT, moved_to TEXT, branch TEXT,
    sources TEXT, user_title TEXT, agent_title TEXT, ai_title TEXT, summary TEXT, continued_in TEXT, prs TEXT,
    first_prompt TEXT, last_prompt TEXT
);
CREATE TABLE texts (file INTEGER, roles TEXT, body TEXT, offsets TEXT);
CREATE INDEX texts_by_file ON texts (file);
CREATE TABLE batches (id INTEGER PRIMARY KEY, file INTEGER, keys BLOB, copies BLOB, responses BLOB);
CREATE INDEX batches_by_file ON batches (file);
CREATE TABLE spending (
    file INTEGER, batch INTEGER, quarter INTEGER, model TEXT, mode INTEGER, band INTEGER, input INTEGER, output INTEGER,
    cache_read INTEGER, cache_write_5m INTEGER, cache_write_1h INTEGER, searches INTEGER, usd REAL,
    PRIMARY KEY (file, batch, quarter, model, mode, band)
) WITHOUT ROWID;
CREATE TABLE prices (model TEXT PRIMARY KEY, card TEXT);
CREATE TABLE stamps (name TEXT PRIMARY KEY, value TEXT);
"""
# Deleted rows are overwritten, so that a removed conversation leaves no text in the file.
_SETTINGS = "PRAGMA synchronous = OFF; PRAGMA secure_delete = ON; PRAGMA temp_store = 2;"
_NOT_DAMAGE = tuple(f"SQLITE_{name}" for name in ("BUSY", "CANTOPEN", "FULL", "IOERR", "NOMEM", "PERM", "READONLY"))


class Unusable(CcmuxError):
    pass


class Outdated(sqlite3.DatabaseError):
    pass


def path() -> Path:
    """Each CLAUDE_CONFIG_DIR has its own, so that changing between them costs nothing."""
    return paths.cache_dir() / f"history-{zlib.crc32(bytes(folders.config_dir())):08x}.db"


def lock() -> Path:
    """Held by the one process that writes."""
    return path().with_suffix(".lock")


def using(action: Callable[[sqlite3.Connection], Result]) -> Result:
    """The result of the action. If it finds the index damaged, it is run again on an empty one."""
    try:
        try:
            with _connection() as db:
                return action(db)
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorname", "").startswith(_NOT_DAMAGE):
                raise
        discard()
        with _connection() as db:
            return action(db)
    except sqlite3.DatabaseError as error:
        raise Unusable(
            f"can't use {path()}: {error}", "check that its folder is writable and not full, or set XDG_CACHE_HOME"
        ) from error


def discard() -> None:
    with locks.held(lock()):
        _remove(path())


def _remove(file: Path) -> None:
    for suffix in ("", "-wal", "-shm", "-journal"):
        Path(f"{file}{suffix}").unlink(missing_ok=True)


def _rules() -> int:
    return zlib.crc32(f"{__version__} {FORMAT} {masking.VERSION}".encode()) >> 1


@contextlib.contextmanager
def _connection() -> Iterator[sqlite3.Connection]:
    with contextlib.closing(_open(path())) as db:
        if db.execute("PRAGMA user_version").fetchone()[0] != _rules():
            raise Outdated("another version of ccmux is using it")
        db.executescript(_SETTINGS)
        yield db


def _open(file: Path) -> sqlite3.Connection:
    def connect() -> sqlite3.Connection:
        return sqlite3.connect(f"{file.as_uri()}?mode=rw", uri=True, timeout=60, isolation_level=None)

    with contextlib.suppress(sqlite3.OperationalError):
        return connect()
    with locks.held(lock()):
        if not file.exists():
            # Under another name, because SQLite does not wait its turn while a file is switched to WAL.
            draft = file.with_suffix(".new")
            _remove(file)
            _remove(draft)
            draft.touch(mode=0o600)
            with contextlib.closing(sqlite3.connect(draft)) as db:
                db.executescript(
                    f"PRAGMA page_size = 16384; PRAGMA synchronous = OFF; BEGIN; {_SCHEMA} COMMIT;"
                    f"PRAGMA user_version = {_rules()}; PRAGMA journal_mode = WAL;"
                )
            os.replace(draft, file)
        return connect()
