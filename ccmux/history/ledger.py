"""From the responses in each file to what was spent, with every response counted once.

Responses are stored in batches, a few hundred to a row: a row for each would double the time that the index takes to
build. `holders` says which batches have a response, since forks, resumes and progress records all make copies.
"""

import sqlite3
from collections.abc import Iterable
from typing import Any

import msgspec

from ccmux.history import prices
from ccmux.history.database import QUARTER

Group = tuple[int, str, int, int]  # the quarter of an hour, the model, its mode for `prices`, the band of prompt length
# A hash of the message's id; whether the conversation made it, rather than copied it; and the counts of input, output,
# cache reads, both kinds of cache writes, and web searches.
Response = tuple[int, bool, int, int, int, int, int, int]
Batch = dict[Group, list[Response]]

_OUTPUT = 3
_ROOMY = 20_000  # bytes of a batch to which more may be added
_AT_ONCE = 40  # batches to settle; the workers would stand idle during many more
_REMEMBERED = 300_000  # keys, which take 30 MB
_EACH = "(SELECT value FROM json_each(?))"
# Among copies that are alike, the original is outside any sandbox, was continued elsewhere first, or was indexed first.
_STANDING = """
    SELECT batches.file, responses, sandbox = '', CASE WHEN continued_in != '' THEN -coalesce(active, 0) ELSE -1e12 END,
        -files.id, batches.id
    FROM batches JOIN files ON files.id = batches.file LEFT JOIN facts ON facts.file = files.id WHERE batches.id = ?"""

_decoder = msgspec.msgpack.Decoder(Batch)


class _Stored:
    """A batch, as it is being settled."""

    def __init__(self, file: int, packed: bytes, *standing: float) -> None:
        self.file, self.batch, self.standing = file, _unpack(packed), standing
        self.by_key = {response[0]: response for its in self.batch.values() for response in its}

    def rank(self, key: int) -> tuple[int, bool, tuple[float, ...]]:
        if not (response := self.by_key.get(key)):
            raise sqlite3.DatabaseError("a batch lacks a response")
        return response[_OUTPUT], response[1], self.standing


def pack(batch: Batch) -> bytes:
    return msgspec.msgpack.encode(batch) if batch else b""


class Ledger:
    """Changes are sure to be in `spending` only after `settle`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._changed: set[int] = set()
        self._loaded: dict[int, _Stored] = {}
        # In a first build, all the keys so far and those met twice, so that few need be looked up. Else None.
        self._met: set[int] | None = None if db.execute("SELECT 1 FROM holders LIMIT 1").fetchone() else set()
        self._met_twice: set[int] = set()

    def add(self, file: int, packed: bytes, *, is_appended: bool) -> None:
        """What a live transcript gains joins its last batch, so that watching it makes no row for every response."""
        query = "SELECT id, responses FROM batches WHERE file = ? ORDER BY id DESC LIMIT 1"
        last = self._db.execute(query, (file,)).fetchone() if is_appended else None
        batch = None
        if last and len(last[1]) < _ROOMY:
            batch, packed = last[0], pack(_merged(_unpack(last[1]), _unpack(packed)))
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
            keys = _json(self._load(batch).by_key)
            self._db.execute(f"DELETE FROM holders WHERE key IN {_EACH} AND batch = ?", (keys, batch))
            self._loaded.clear()
        self._db.execute("DELETE FROM batches WHERE file = ?", (file,))
        self._db.execute("DELETE FROM spending WHERE file = ?", (file,))

    def settle(self) -> None:
        copies: dict[int, list[tuple[int, int]]] = {}
        for batch in self._changed:
            self._enter(batch)
        for batch in self._changed:
            copies[batch] = self._copies(batch)
        for batch in {other for its in copies.values() for _, other in its} - self._changed:
            copies[batch] = self._copies(batch)
        self._db.executemany(
            "DELETE FROM spending WHERE file = ? AND batch = ?", [(self._load(batch).file, batch) for batch in copies]
        )
        _write(self._db, [row for batch, its in copies.items() for row in self._sums(batch, its)])
        self._changed.clear()
        self._loaded.clear()

    def _enter(self, batch: int) -> None:
        keys = self._load(batch).by_key
        self._db.execute("INSERT OR IGNORE INTO holders SELECT value, ? FROM json_each(?)", (batch, _json(keys)))
        if self._met is not None:
            self._met_twice |= self._met.intersection(keys)
            self._met.update(keys)
            if len(self._met) > _REMEMBERED:
                self._met = None

    def _sums(self, batch: int, copies: list[tuple[int, int]]) -> list[tuple[Any, ...]]:
        ours = self._load(batch)
        outranked = {key for key, other in copies if self._load(other).rank(key) > ours.rank(key)}
        rows = []
        for group, its in ours.batch.items():
            if counted := [response for response in its if response[0] not in outranked] if outranked else its:
                _, _, *counts = zip(*counted, strict=True)
                rows.append((ours.file, batch, *group, *map(sum, counts)))
        return rows

    def _copies(self, batch: int) -> list[tuple[int, int]]:
        """Each of its responses that another batch holds too, with that batch."""
        query = "SELECT holders.key, batch FROM json_each(?) CROSS JOIN holders ON holders.key = value WHERE batch != ?"
        keys = self._load(batch).by_key
        likely = keys if self._met is None else self._met_twice.intersection(keys)
        return self._db.execute(query, (_json(likely), batch)).fetchall() if likely else []

    def _batches(self, file: int) -> list[int]:
        return [batch for (batch,) in self._db.execute("SELECT id FROM batches WHERE file = ?", (file,))]

    def _load(self, batch: int) -> _Stored:
        if batch not in self._loaded:
            if not (row := self._db.execute(_STANDING, (batch,)).fetchone()):
                raise sqlite3.DatabaseError("a batch is missing")
            self._loaded[batch] = _Stored(*row)
        return self._loaded[batch]


def reprice(db: sqlite3.Connection) -> None:
    _write(db, [row[:-1] for row in db.execute("SELECT * FROM spending")])


def _json(keys: Iterable[int]) -> str:
    return msgspec.json.encode(list(keys)).decode()


def _merged(*batches: Batch) -> Batch:
    highest: dict[int, tuple[Group, Response]] = {}
    for batch in batches:
        for group, its in batch.items():
            for response in its:
                if response[0] not in highest or response[_OUTPUT] >= highest[response[0]][1][_OUTPUT]:
                    highest[response[0]] = group, response
    merged: Batch = {}
    for group, response in highest.values():
        merged.setdefault(group, []).append(response)
    return merged


def _unpack(packed: bytes) -> Batch:
    try:
        return _decoder.decode(packed)
    except (ValueError, TypeError) as error:
        raise sqlite3.DatabaseError("a batch is damaged") from error


def _write(db: sqlite3.Connection, rows: list[Any]) -> None:
    with prices.stored(db) as rates:
        priced = [(*row, rates.usd(row[2] * QUARTER, row[3], row[4], row[5], row[6:])) for row in rows]
    db.executemany(f"REPLACE INTO spending VALUES (?{', ?' * 12})", priced)
