"""What a model's tokens cost. Rates are copied into the index, because genai-prices is slow to import."""

import contextlib
import functools
import importlib.util
import json
import os
import re
import sqlite3
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Any

from ccmux import config, paths
from ccmux.config_schema import Cost

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot
    from genai_prices.types import ModelInfo


BAND = 100_000  # a long prompt can cost more a token; the thresholds are multiples of this

# From when, whether in fast mode, and for each kind of token its rates: [above this many tokens of prompt, USD].
Period = tuple[float, bool, list[list[tuple[int, float]]]]

# genai-prices' name for each rate, what it counts in, and the rate that stands in for a missing one.
_RATES = (
    ("input_mtok", 1e6, ""),
    ("output_mtok", 1e6, ""),
    ("cache_read_mtok", 1e6, "input_mtok"),
    ("cache_write_mtok", 1e6, "input_mtok"),
    ("cache_write_1h_mtok", 1e6, "cache_write_mtok"),
    ("web_searches_kcount", 1e3, ""),
)


class Prices:
    def __init__(self, own: dict[str, list[float]], cards: dict[str, list[Period]]) -> None:
        self._own = own
        self._cards = cards

    def usd(self, when: float, model: str, fast: int, band: int, counts: Sequence[int]) -> float | None:
        """None for a model with no known price. The counts are in the order of _RATES."""
        name = model.partition("[")[0]
        if own := self._own.get(model) or self._own.get(name):
            return float(sum(rate * count for rate, count in zip(own, counts, strict=False)) / 1e6)
        if name not in self._cards:
            self._cards[name] = _card(name)
        for since, is_fast, kinds in self._cards[name]:
            if since <= when and is_fast == fast:
                total = 0.0
                for tiers, count in zip(kinds, counts, strict=True):
                    for above, rate in tiers:
                        if above <= band * BAND:
                            total += count * rate
                            break
                return total
        return None


def of_response(settings: Cost, model: str, input: int, output: int, cache_read: int, cache_write: int) -> float | None:
    """The price today of a response that is in no transcript."""
    band = max(0, input + cache_read + cache_write - 1) // BAND
    return Prices(_own(settings), {}).usd(time.time(), model, 0, band, (input, output, cache_read, cache_write, 0, 0))


@contextlib.contextmanager
def stored(db: sqlite3.Connection) -> Iterator[Prices]:
    """The prices that the index holds. Any that have to be looked up are added to it."""
    cards = {model: json.loads(card) for model, card in db.execute("SELECT model, card FROM prices")}
    known = set(cards)
    yield Prices(json.loads(_stamp(db, "own") or "{}"), cards)
    db.executemany("INSERT INTO prices VALUES (?, ?)", [(new, json.dumps(cards[new])) for new in cards.keys() - known])


def are_current(db: sqlite3.Connection) -> bool:
    return _stamp(db, "list") == _list_stamp() and _stamp(db, "config") == _config_stamp()


def renew(db: sqlite3.Connection) -> bool:
    """Take in a new genai-prices, and the config's models. Returns whether any price may have changed."""

    stamps = {"list": _list_stamp(), "config": _config_stamp()}
    stamps["own"] = json.dumps(_own(config.load().cost))
    changed = [name for name in ("list", "own") if _stamp(db, name) != stamps[name]]
    if "list" in changed:
        db.execute("DELETE FROM prices")
    db.executemany("REPLACE INTO stamps VALUES (?, ?)", stamps.items())
    return bool(changed)


def _own(settings: Cost) -> dict[str, list[float]]:
    """Where the config gives no rate for the cache, it is the multiple of the input rate that Anthropic charges."""
    return {
        model: [
            price.input,
            price.output,
            price.input * 0.1 if price.cache_read is None else price.cache_read,
            price.input * 1.25 if price.cache_write_5m is None else price.cache_write_5m,
            price.input * 2 if price.cache_write_1h is None else price.cache_write_1h,
        ]
        for model, price in settings.models.items()
    }


def _stamp(db: sqlite3.Connection, name: str) -> str:
    return next((value for (value,) in db.execute("SELECT value FROM stamps WHERE name = ?", (name,))), "")


def _list_stamp() -> str:
    package = importlib.util.find_spec("genai_prices")
    assert package and package.origin
    return _file_stamp(os.path.join(os.path.dirname(package.origin), "data.py"))


def _config_stamp() -> str:
    return _file_stamp(os.path.join(paths.ccmux_dir(), "config.json"))


def _file_stamp(path: str) -> str:
    try:
        found = os.stat(path)
    except FileNotFoundError:
        return "none"
    return f"{found.st_ino} {found.st_size} {found.st_mtime_ns}"


def _card(model: str) -> list[Period]:
    """Newest first. Only Anthropic's models have one: any other was served by an endpoint that we know nothing of."""
    # Bedrock and Vertex wrap the name: us.anthropic.claude-opus-4-6-v1:0, claude-opus-4-5@20251101.
    if not (name := re.search(r"claude-[\w.-]+?(?=(-v\d+)?([:@]|$))", model.lower())):
        return []
    snapshot, cards = _list_prices()
    try:
        return cards[snapshot.find_provider_model(name[0], None, "anthropic", None)[1].id]
    except LookupError:
        return []


@functools.cache
def _list_prices() -> tuple["DataSnapshot", dict[str, list[Period]]]:
    from genai_prices.data_snapshot import get_snapshot

    snapshot = get_snapshot()
    return snapshot, {known.id: _periods(known) for known in snapshot.find_provider(None, "anthropic", None).models}


def _periods(known: "ModelInfo") -> list[Period]:
    conditional: list[Any] = [*(known.prices if isinstance(known.prices, list) else ()), *(known.price_variants or ())]
    days = {date(1970, 1, 1)} | {getattr(price.constraint, "start_date", date(1970, 1, 1)) for price in conditional}
    starts = [datetime(day.year, day.month, day.day, tzinfo=UTC) for day in sorted(days, reverse=True)]
    return [
        (start.timestamp(), fast, _rates(known.get_prices(start, {"speed": "fast"} if fast else None)))
        for start in starts
        for fast in (False, True)
    ]


def _rates(prices: Any) -> list[list[tuple[int, float]]]:
    rates: dict[str, list[tuple[int, float]]] = {}
    for name, unit, stand_in in _RATES:
        price = getattr(prices, name)
        if price is None:
            rates[name] = rates.get(stand_in, [])
        else:
            tiers = [(tier.start, tier.price) for tier in reversed(getattr(price, "tiers", []))]
            rates[name] = [(above, float(rate) / unit) for above, rate in [*tiers, (0, getattr(price, "base", price))]]
    return list(rates.values())
