"""A run's log: writing it within bounds, reading it, and clearing old ones away."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ccmux.agents import status
from ccmux.config_schema import Logs
from ccmux.sessions import lifecycle, store
from ccmux.sessions.record import Session
from ccmux.system import files, log

_MAX_PART = 2_000_000
_POLL_SECONDS = 0.2


class Log(NamedTuple):
    session: Session
    size: int
    modified: float
    live: bool


def parts(session: Session) -> tuple[Path, Path]:
    """The older file, and the one that is being written."""
    return session.files.log.with_suffix(".1"), session.files.log


def append(session: Session, limits: Logs, words: str) -> None:
    room = int(min(_MAX_PART, limits.max_size_mb * 1e6 / 2))
    stamp = time.strftime("%Y-%m-%d %H:%M:%S")
    data = "".join(f"{stamp}  {line}".rstrip() + "\n" for line in words.split("\n")).encode()[-room:]
    with log.suppress(OSError):  # a full disk must not end the run
        files.append_rotating(session.files.log, data, room)


def is_live(session: Session) -> bool:
    """Whether more may be written. A run that was taken over has ended, though its session works on."""
    now = status.read(session)
    return now.state in lifecycle.BUSY and not session.files.outcome.exists()


def read(session: Session, last: int | None, *, follow: bool = False) -> Iterator[str]:
    """The last lines, or all of them; with `follow`, also those that come until the run ends."""
    with contextlib.closing(_Reader(session)) as reader:
        live = follow and is_live(session)
        lines = reader.read()
        yield from lines if last is None else lines[max(0, len(lines) - last) :]
        while live:
            time.sleep(_POLL_SECONDS)
            live = is_live(store.fresh(session))
            yield from reader.read()


class _Reader:
    """Holds the newer file open, and so loses nothing when that becomes the older one."""

    def __init__(self, session: Session) -> None:
        older, self._path = parts(session)
        self._file: BinaryIO | None = None
        self._unread = b""
        with contextlib.suppress(FileNotFoundError):
            self._file = older.open("rb")

    def read(self) -> list[str]:
        with contextlib.suppress(FileNotFoundError):
            if not self._file or not os.path.samestat(os.fstat(self._file.fileno()), self._path.stat()):
                newer = self._path.open("rb")
                self._unread += self._file.read() if self._file else b""
                self.close()
                self._file = newer
        *lines, self._unread = (self._unread + (self._file.read() if self._file else b"")).split(b"\n")
        return [line.decode(errors="replace") for line in lines]

    def close(self) -> None:
        if self._file:
            self._file.close()


def everything() -> list[Log]:
    """The logs that there are, the one written longest ago first."""
    found = []
    for session in store.sessions(closed=True):
        stats = []
        for path in parts(session) if session.run else ():
            with contextlib.suppress(FileNotFoundError):
                stats.append(path.stat())
        if stats:
            size, modified = sum(stat.st_size for stat in stats), max(stat.st_mtime for stat in stats)
            found.append(Log(session, size, modified, is_live(session)))
    return sorted(found, key=lambda log: log.modified)


def expired(limits: Logs, seconds: float | None = None) -> list[Log]:
    """Those that are too old, and then the oldest until the rest fit. The log of a live run is never one."""
    logs = everything()
    cutoff = time.time() - (86400 * limits.max_age_days if seconds is None else seconds)
    excess = sum(log.size for log in logs) - limits.max_size_mb * 1e6
    found = []
    for each in logs:
        if not each.live and (each.modified < cutoff or excess > 0):
            found.append(each)
            excess -= each.size
    return found


def remove(old: Log) -> None:
    for path in parts(old.session):
        path.unlink(missing_ok=True)
