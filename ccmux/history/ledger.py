"""From the responses in each file to what was spent, with every response counted once.

Responses are stored in batches, a few hundred to a row: a row for each would double the time that the index takes to
build. `holders` says which batches have a response, since forks, resumes and progress records all make copies.
"""

import sqlite3
from typing import Any

import msgspec

from ccmux.history import prices
from ccmux.history.database import QUARTER

Group = tuple[int, str, int, int]  # the quarter of an hour, the model, whether in fast mode, the band of prompt length
Counts = tuple[int, int, int, int, int, int]  # input, output, cache reads, both kinds of cache writes, web searches
Response = tuple[bool, Group, Counts]  # the first says whether the conversation made it, rather than copied it
Batch = dict[int, Response]  # by a hash of the message's id

_OUTPUT = 1
_ROOMY = 20_000  # bytes of a batch to which more may be added
_AT_ONCE = 40  # batches to settle; the workers would stand idle during many more
_EACH = "(SELECT value FROM json_each(?))"
# Among copies that are alike, the original is outside any sandbox, was continued elsewhere first, or was indexed first.
_STANDING = """
    SELECT batches.file, responses, sandbox = '', CASE WHEN continued_in != '' THEN -coalesce(active, 0) ELSE -1e12 END,
        -files.id, batches.id
    FROM batches JOIN files ON files.id = batches.file LEFT JOIN facts ON facts.file = files.id WHERE batches.id = ?"""

_decoder = msgspec.msgpack.Decoder(Batch)


def pack(batch: Batch) -> bytes:
    return msgspec.msgpack.encode(batch) if batch else b""


class Ledger:
    """Changes are sure to be in `spending` only after `settle`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._changed: set[int] = set()
        self._loaded: dict[int, tuple[int, Batch, tuple[float, ...]]] = {}

    def add(self, file: int, packed: bytes, *, is_appended: bool) -> None:
        """What a live transcript gains joins its last batch, so that watching it makes no row for every response."""
        query = "SELECT id, responses FROM batches WHERE file = ? ORDER BY id DESC LIMIT 1"
        last = self._db.execute(query, (file,)).fetchone() if is_appended else None
        batch = None
        if last and len(last[1]) < _ROOMY:
            batch, responses = last[0], _unpack(last[1])
            for key, response in _unpack(packed).items():
                if key not in responses or response[2][_OUTPUT] >= responses[key][2][_OUTPUT]:
                    responses[key] = response
            packed = pack(responses)
        batch = self._db.execute("REPLACE INTO batches VALUES (?, ?, ?)", (batch, file, packed)).lastrowid
        assert batch
        self._changed.add(batch)
        if len(self._changed) >= _AT_ONCE:
            self.settle()

    def reconsider(self, file: int) -> None:
        self._changed.update(self._batches(file))

    def forget(self, file: int) -> None:
        for batch in self._batches(file):
            self._changed.update(other for _, other in self._copies(batch))
            self._changed.discard(batch)
            self._db.execute(f"DELETE FROM holders WHERE key IN {_EACH} AND batch = ?", (self._keys(batch), batch))
            self._loaded.clear()
        self._db.execute("DELETE FROM batches WHERE file = ?", (file,))
        self._db.execute("DELETE FROM spending WHERE file = ?", (file,))

    def settle(self) -> None:
        copies: dict[int, list[tuple[int, int]]] = {}
        for batch in self._changed:
            self._db.execute(
                "INSERT OR IGNORE INTO holders SELECT value, ? FROM json_each(?)", (batch, self._keys(batch))
            )
        for batch in self._changed:
            copies[batch] = self._copies(batch)
        for batch in {other for its in copies.values() for _, other in its} - self._changed:
            copies[batch] = self._copies(batch)
        self._db.executemany(
            "DELETE FROM spending WHERE file = ? AND batch = ?", [(self._load(batch)[0], batch) for batch in copies]
        )
        _write(self._db, [row for batch, its in copies.items() for row in self._sums(batch, its)])
        self._changed.clear()
        self._loaded.clear()

    def _sums(self, batch: int, copies: list[tuple[int, int]]) -> list[tuple[Any, ...]]:
        file, responses, _ = self._load(batch)
        outranked = {key for key, other in copies if self._rank(other, key) > self._rank(batch, key)}
        groups: dict[Group, list[Counts]] = {}
        for key, (_, group, counts) in responses.items():
            if key not in outranked:
                groups.setdefault(group, []).append(counts)
        return [(file, batch, *group, *map(sum, zip(*its, strict=True))) for group, its in groups.items()]

    def _rank(self, batch: int, key: int) -> tuple[int, bool, tuple[float, ...]]:
        _, responses, standing = self._load(batch)
        if key not in responses:
            raise sqlite3.DatabaseError("a batch lacks a response")
        is_own, _, counts = responses[key]
        return counts[_OUTPUT], is_own, standing

    def _copies(self, batch: int) -> list[tuple[int, int]]:
        """Each of its responses that another batch holds too, with that batch."""
        query = "SELECT holders.key, batch FROM json_each(?) CROSS JOIN holders ON holders.key = value WHERE batch != ?"
        return self._db.execute(query, (self._keys(batch), batch)).fetchall()

    def _batches(self, file: int) -> list[int]:
        return [batch for (batch,) in self._db.execute("SELECT id FROM batches WHERE file = ?", (file,))]

    def _keys(self, batch: int) -> str:
        return msgspec.json.encode(list(self._load(batch)[1])).decode()

    def _load(self, batch: int) -> tuple[int, Batch, tuple[float, ...]]:
        if batch not in self._loaded:
            if not (row := self._db.execute(_STANDING, (batch,)).fetchone()):
                raise sqlite3.DatabaseError("a batch is missing")
            self._loaded[batch] = row[0], _unpack(row[1]), row[2:]
        return self._loaded[batch]


def reprice(db: sqlite3.Connection) -> None:
    _write(db, [row[:-1] for row in db.execute("SELECT * FROM spending")])


def _unpack(packed: bytes) -> Batch:
    try:
        return _decoder.decode(packed)
    except (ValueError, TypeError) as error:
        raise sqlite3.DatabaseError("a batch is damaged") from error


def _write(db: sqlite3.Connection, rows: list[Any]) -> None:
    with prices.stored(db) as rates:
        priced = [(*row, rates.usd(row[2] * QUARTER, row[3], row[4], row[5], row[6:])) for row in rows]
    db.executemany(f"REPLACE INTO spending VALUES (?{', ?' * 12})", priced)
