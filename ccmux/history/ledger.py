"""From the responses in each file to what was spent, with every response counted once.

Responses are stored in batches, a few hundred to a row: a row for each would double the time that the index takes to
build. Forks, resumes and progress records all make copies, so each batch lists its responses that count in another.
"""

import collections
import sqlite3
from collections.abc import Collection, Iterable
from typing import Any, TypeVar

from msgspec.msgpack import Decoder, encode

from ccmux.history import prices
from ccmux.history.database import QUARTER

Value = TypeVar("Value")

Group = tuple[int, str, int, int]  # the quarter of an hour, the model, its mode for `prices`, the band of prompt length
# Its key, a hash of the message's id; whether the conversation made it, rather than copied it; and the counts of input,
# output, cache reads, both kinds of cache writes, and web searches.
Response = tuple[int, bool, int, int, int, int, int, int]
Batch = dict[Group, list[Response]]

_OUTPUT = 3
_ROOMY = 20_000  # bytes of a batch to which more may be added
_AT_ONCE = 200_000  # keys to settle, which take 40 MB
# Among copies that are alike, the original is outside any sandbox, was continued elsewhere first, or was indexed first.
_STANDING = """
    SELECT responses, sandbox = '', CASE WHEN continued_in != '' THEN -coalesce(active, 0) ELSE -1e12 END, -files.id
    FROM batches JOIN files ON files.id = batches.file LEFT JOIN facts ON facts.file = files.id WHERE batches.id = ?"""

_BATCH, _KEYS = Decoder(Batch), Decoder(list[int])


class Ledger:
    """Until `settle`, a copy may count twice in `spending`, or not at all."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db, self._prices = db, prices.stored(db)
        self._unsettled: set[int] = set()  # the keys of responses that may now count in another batch

    def add(self, file: int, packed: bytes, *, is_appended: bool) -> None:
        """What a live transcript gains joins its last batch, so that watching it makes no row for every response."""
        query = "SELECT id, responses FROM batches WHERE file = ? ORDER BY id DESC LIMIT 1"
        last = self._db.execute(query, (file,)).fetchone() if is_appended else None
        number, batch = None, _decoded(packed, _BATCH)
        if last and len(last[1]) < _ROOMY:
            number, batch = last[0], _merged(_decoded(last[1], _BATCH), batch)
            packed = encode(batch)
        keys = [response[0] for its in batch.values() for response in its]
        row = (number, file, encode(keys), encode([]), packed)
        self._count(file, self._db.execute("REPLACE INTO batches VALUES (?, ?, ?, ?, ?)", row).lastrowid, batch)
        self._unsettled.update(keys)
        if len(self._unsettled) > _AT_ONCE:
            self.settle()

    def reconsider(self, file: int) -> None:
        for (keys,) in self._db.execute("SELECT keys FROM batches WHERE file = ?", (file,)):
            self._unsettled.update(_decoded(keys, _KEYS))

    def forget(self, file: int) -> None:
        self.reconsider(file)
        self._db.execute("DELETE FROM batches WHERE file = ?", (file,))
        self._db.execute("DELETE FROM spending WHERE file = ?", (file,))

    def reprice(self) -> None:
        self._write([row[:-1] for row in self._db.execute("SELECT * FROM spending")])

    def settle(self) -> None:
        """It reads the keys of all batches, which costs less than keeping an index of them."""
        if not self._unsettled:
            return
        holders, met, shared = [], set[int](), set[int]()
        for number, file, keys, copies in self._db.execute("SELECT id, file, keys, copies FROM batches"):
            if its := self._unsettled.intersection(_decoded(keys, _KEYS)):
                holders.append((number, file, list(its), set(_decoded(copies, _KEYS))))
                shared |= met & its
                met |= its
        outranked = self._outranked(shared, [number for number, _, keys, _ in holders if not shared.isdisjoint(keys)])
        for number, file, _, before in holders:
            if (copies := (before - self._unsettled) | outranked[number]) != before:
                self._db.execute("UPDATE batches SET copies = ? WHERE id = ?", (encode(copies), number))
                self._count(file, number, self._load(number)[0], copies)
        self._unsettled.clear()

    def _outranked(self, shared: set[int], holders: list[int]) -> dict[int, set[int]]:
        """For each batch, the shared keys that count in another. Of unlike copies, the highest output counts."""
        best: dict[int, tuple[int, bool, list[float], int]] = {}
        outranked = collections.defaultdict(set)
        for number in holders:
            batch, standing = self._load(number)
            for response in [response for its in batch.values() for response in its if response[0] in shared]:
                key, rank = response[0], (response[_OUTPUT], response[1], standing, number)
                if (rival := best.setdefault(key, rank)) is not rank:
                    best[key], loser = (rank, rival) if rank > rival else (rival, rank)
                    outranked[loser[-1]].add(key)
        return outranked

    def _load(self, number: int) -> tuple[Batch, list[float]]:
        if not (row := self._db.execute(_STANDING, (number,)).fetchone()):
            raise sqlite3.DatabaseError("a batch has no file")
        return _decoded(row[0], _BATCH), list(row[1:])

    def _count(self, file: int, number: int | None, batch: Batch, copies: Collection[int] = ()) -> None:
        rows = []
        for group, its in batch.items():
            if counted := [response for response in its if response[0] not in copies] if copies else its:
                _, _, *counts = zip(*counted, strict=True)
                rows.append((file, number, *group, *map(sum, counts)))
        self._db.execute("DELETE FROM spending WHERE file = ? AND batch = ?", (file, number))
        self._write(rows)

    def _write(self, rows: Iterable[Any]) -> None:
        priced = [(*row, self._prices.usd(row[2] * QUARTER, row[3], row[4], row[5], row[6:])) for row in rows]
        self._db.executemany(f"REPLACE INTO spending VALUES (?{', ?' * 12})", priced)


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


def _decoded(packed: bytes, decoder: "Decoder[Value]") -> Value:
    try:
        return decoder.decode(packed)
    except (ValueError, TypeError) as error:
        raise sqlite3.DatabaseError("a batch is damaged") from error
