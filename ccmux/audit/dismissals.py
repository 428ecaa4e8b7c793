"""The findings that the user has dealt with. They are kept in state.db, because the cache may be deleted."""

import time
from collections.abc import Iterable

from ccmux import state

_SCHEMA = "CREATE TABLE IF NOT EXISTS dismissed (fingerprint TEXT PRIMARY KEY, at REAL NOT NULL);"


def load() -> set[str]:
    return {row[0] for row in state.query(_SCHEMA, "SELECT fingerprint FROM dismissed")}


def add(fingerprints: Iterable[str]) -> None:
    with state.transaction(_SCHEMA) as db:
        db.executemany("INSERT OR IGNORE INTO dismissed VALUES (?, ?)", [(each, time.time()) for each in fingerprints])


def remove(fingerprints: Iterable[str]) -> None:
    with state.transaction(_SCHEMA) as db:
        db.executemany("DELETE FROM dismissed WHERE fingerprint = ?", [(each,) for each in fingerprints])
