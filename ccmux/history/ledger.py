"""From the responses in each file to what was spent, with every response counted once."""

import itertools
import json
import sqlite3
from collections.abc import Collection
from typing import Any

from ccmux.history import prices
from ccmux.history.database import QUARTER
from ccmux.history.prices import BAND

_GIVEN = "(SELECT value FROM json_each(?))"
_SHARED = f"""
    SELECT ours.key FROM responses ours CROSS JOIN responses theirs ON theirs.key = ours.key
    WHERE ours.file IN {_GIVEN} AND theirs.file != ours.file"""
# A fork or a resume copies responses. The fullest copy counts, and among equals the one that looks like the original.
_RANKED = f"""
    SELECT key, responses.file, counted
    FROM responses CROSS JOIN files ON id = responses.file LEFT JOIN facts ON facts.file = id
    WHERE key IN ({_SHARED} UNION SELECT key FROM responses WHERE file IN {_GIVEN} AND NOT counted)
    ORDER BY key, output DESC, copied, sandbox != '', CASE WHEN continued_in != '' THEN active ELSE 1e12 END, id"""
_SUMMED = f"""
    SELECT file, quarter, model, fast, max(0, input + cache_read + cache_write_5m + cache_write_1h - 1) / {BAND},
        sum(input), sum(output), sum(cache_read), sum(cache_write_5m), sum(cache_write_1h), sum(searches)
    FROM responses WHERE file IN {_GIVEN} AND counted GROUP BY 1, 2, 3, 4, 5"""


def sharing(db: sqlite3.Connection, files: Collection[int]) -> set[int]:
    """The files that hold a copy of a response in one of these."""
    rows = db.execute(_SHARED.replace("SELECT ours.key", "SELECT DISTINCT theirs.file"), [json.dumps(list(files))])
    return {file for (file,) in rows}


def settle(db: sqlite3.Connection, files: Collection[int]) -> None:
    """Work out again what these files spent, and whichever others that changes."""
    changes = []
    for key, copies in itertools.groupby(db.execute(_RANKED, [json.dumps(list(files))] * 2), lambda row: row[0]):
        for rank, (_, file, counted) in enumerate(copies):
            if counted != (rank == 0):
                changes.append((int(rank == 0), file, key))
    db.executemany("UPDATE responses SET counted = ? WHERE file = ? AND key = ?", changes)
    changed = [json.dumps([*{*files, *(file for _, file, _ in changes)}])]
    db.execute(f"DELETE FROM spending WHERE file IN {_GIVEN}", changed)
    _write(db, db.execute(_SUMMED, changed).fetchall())


def reprice(db: sqlite3.Connection) -> None:
    _write(db, [row[:-1] for row in db.execute("SELECT * FROM spending")])


def _write(db: sqlite3.Connection, rows: list[Any]) -> None:
    with prices.stored(db) as rates:
        priced = [(*row, rates.usd(row[1] * QUARTER, row[2], row[3], row[4], row[5:])) for row in rows]
    db.executemany("REPLACE INTO spending VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", priced)
