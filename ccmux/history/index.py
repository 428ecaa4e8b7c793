"""Keeping the index in step with the transcripts."""

import contextlib
import os
import sqlite3
import subprocess
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from ccmux import paths
from ccmux.history import database, past, prices, transcripts
from ccmux.history.transcripts import File
from ccmux.reporter import Reporter
from ccmux.system import locks, log

Result = TypeVar("Result")

_SMALL = 8_000_000  # read in about 40 ms


class Known(NamedTuple):
    id: int
    base: str
    inode: int
    size: int
    changed: int | None  # None until the file has been read to its end
    read_to: int
    checksum: int


class Work(NamedTuple):
    stale: list[tuple[File, Known | None]]
    gone: list[int]
    recalled: list[str]  # the paths of past spending that the index lacks
    lacks_text: bool
    reprice: bool
    version: int  # of the index that it was worked out from

    @property
    def needed(self) -> bool:
        return bool(self.stale or self.gone or self.recalled or self.lacks_text or self.reprice)


def read(
    query: Callable[[sqlite3.Connection], Result],
    reporter: Reporter | None = None,
    wanted: Callable[[File], bool] | None = None,
    *,
    with_text: bool = False,
) -> Result:
    """Bring the index up to date, for all conversations or the wanted ones, and ask it something.

    What was said is indexed only `with_text`, or in a file that has it indexed already.
    """

    def action(db: sqlite3.Connection) -> Result:
        if (work := _survey(db, wanted, with_text)).needed:
            with locks.held(database.lock()):
                _apply(db, _still(db, work, wanted, with_text), reporter, with_text)
                if not wanted:
                    db.execute("REPLACE INTO stamps VALUES (?, '')", ("searchable" if with_text else "built",))
        return _consistently(db, query)

    return database.using(action)


def update(reporter: Reporter | None = None) -> None:
    read(lambda _: None, reporter, with_text=True)


def is_built() -> bool:
    """Whether it has ever held the text of all conversations."""
    return read_as_it_is(lambda db: bool(db.execute("SELECT 1 FROM stamps WHERE name = 'searchable'").fetchone()))


def read_as_it_is(query: Callable[[sqlite3.Connection], Result]) -> Result:
    return database.using(lambda db: _consistently(db, query))


def read_at_once(query: Callable[[sqlite3.Connection], Result], wanted: Callable[[File], bool]) -> tuple[Result, bool]:
    """As `read`, but without waiting. Also returns whether the wanted conversations were up to date.

    If they need more than a moment's work, that is left to a process in the background.
    """

    def action(db: sqlite3.Connection) -> tuple[Result, bool]:
        current = not (work := _survey(db, wanted)).needed
        if not current:
            with contextlib.suppress(BlockingIOError):
                with locks.held(database.lock(), wait=False):
                    work = _still(db, work, wanted)
                    if current := sum(file.size - _start(file, known) for file, known in work.stale) <= _SMALL:
                        _apply(db, work, None)
                if not current:
                    _update_in_background()
        return _consistently(db, query), current

    return database.using(action)


def _start(file: File, known: Known | None) -> int:
    """Where the file must be read from: the end of the last reading if it has only grown, else the top."""
    if file.kind == "other":
        return file.size
    if not known or known.inode != file.inode or file.size < known.read_to:
        return 0
    if known.changed is not None and file.size <= known.size:
        return 0
    try:
        with file.open() as opened:
            return known.read_to if transcripts.checksum(opened, known.read_to) == known.checksum else 0
    except OSError:
        return 0


def _survey(db: sqlite3.Connection, wanted: Callable[[File], bool] | None, with_text: bool = False) -> Work:
    version = _version(db)
    rows = {row[0]: row for row in db.execute(f"SELECT path, {', '.join(Known._fields)} FROM files")}
    found, passed_over = transcripts.walk(wanted)
    is_new = not db.execute("SELECT 1 FROM stamps WHERE name IN ('built', 'searchable')").fetchone()
    absent = past.recorded() - rows.keys() - {file.path for file in found} if is_new else set()
    stale = []
    for file in found:
        row = rows.pop(file.path, None)
        if not row or row[3:6] != file[5:]:
            stale.append((file, Known(*row[1:]) if row else None))
    gone = [row[1] for row in rows.values() if row[2] and row[2] not in passed_over]
    recalled = sorted(path for path in absent if not os.path.exists(path))
    lacks_text = with_text and bool(db.execute("SELECT 1 FROM files WHERE NOT has_text LIMIT 1").fetchone())
    return Work(stale, gone, recalled, lacks_text, not prices.are_current(db), version)


def _still(db: sqlite3.Connection, work: Work, wanted: Callable[[File], bool] | None, with_text: bool = False) -> Work:
    """What is left to do now that we hold the lock: another process may just have done it."""
    return work if work.version == _version(db) else _survey(db, wanted, with_text)


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA data_version").fetchone()[0])


def _apply(db: sqlite3.Connection, work: Work, reporter: Reporter | None, with_text: bool = False) -> None:
    from ccmux.history import ledger  # slow to load, and readers do without
    from ccmux.history.writer import Writer

    with db:
        db.execute("BEGIN IMMEDIATE")
        if work.reprice and prices.renew(db):
            ledger.Ledger(db).reprice()
        writer = Writer(db, reporter, with_text)
        # Oldest first: where nothing else tells a response from its copy, the one that was indexed first counts.
        stale = sorted(work.stale, key=lambda item: item[0].changed)
        writer.keep_spending(work.gone, work.recalled)
        writer.write([(file, known and known.id, _start(file, known)) for file, known in stale])
        if with_text:
            writer.add_text()
    if writer.removed_text:
        db.executescript("PRAGMA busy_timeout = 200; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = 60000;")


def _consistently(db: sqlite3.Connection, query: Callable[[sqlite3.Connection], Result]) -> Result:
    with db:
        db.execute("BEGIN")
        return query(db)


def _update_in_background() -> None:
    nowhere = subprocess.DEVNULL
    # Through a shell that returns at once, so that a dashboard is left no child to reap.
    command = ["/bin/sh", "-c", 'nice "$@" &', "sh", *paths.module_command("ccmux.history.index")]
    subprocess.run(command, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True)


if __name__ == "__main__":
    log.catch_crashes()
    update()
