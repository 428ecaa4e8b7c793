"""What a model's tokens cost. Rates are copied into the index, because genai-prices is slow to import."""

import contextlib
import functools
import importlib.util
import json
import operator
import os
import re
import sqlite3
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from ccmux import config, paths
from ccmux.claude import folders
from ccmux.config_schema import Cost
from ccmux.system.loose_json import at, parse_object

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot
    from genai_prices.types import ModelInfo

BAND = 100_000  # a long prompt can cost more a token; the thresholds are multiples of this

FAST, REGIONAL, VERTEX = 1, 2, 4  # the bits of a response's mode; Vertex's ids don't name the region

# From Anthropic's pricing page, for what genai-prices lacks. Regions cost more from Claude 4.5 on.
_REGIONAL_FACTOR = 1.1
_ONE_PRICE_EVERYWHERE = r"claude-(v?[1-4]\b|(opus|sonnet)-4(-[01])?(?![.-]\d\b))"
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# By when each began. Fast mode began at half price, until the end of 16 February in California.
_FAST_FACTORS = {
    "claude-opus-4-6": {EPOCH: 3, datetime(2026, 2, 17, 8, tzinfo=UTC): 6},
    "claude-opus-4-7": {EPOCH: 6},
}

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
    def __init__(self, own: dict[str, list[float]], card: Callable[[str], list[Period]]) -> None:
        self._own, self._card = own, functools.cache(card)
        self._regional = REGIONAL | VERTEX * _is_vertex_regional()

    def usd(self, when: float, model: str, mode: int, band: int, counts: Sequence[int]) -> float | None:
        """None for a model with no known price. The counts are in the order of _RATES."""
        name = model.partition("[")[0]
        if own := self._own.get(model) or self._own.get(name):
            return float(sum(rate * count for rate, count in zip(own, counts, strict=False)) / 1e6)
        is_dearer = (mode | place(name)) & self._regional and not re.search(_ONE_PRICE_EVERYWHERE, name.lower())
        for since, is_fast, kinds in self._card(name):
            if since <= when and is_fast == mode & FAST:
                rates = (next((rate for above, rate in tiers if above <= band * BAND), 0) for tiers in kinds)
                *tokens, searches = map(operator.mul, counts, rates)
                return float(sum(tokens) * (_REGIONAL_FACTOR if is_dearer else 1) + searches)
        return None


@functools.lru_cache(256)
def place(model: str) -> int:
    """What a model's id says of where it ran."""
    if "anthropic.claude" in model or "locations/" in model:
        return 0 if re.search(r"\bglobal[./]", model) else REGIONAL
    return VERTEX if "@" in model else 0


def _is_vertex_regional() -> bool:
    """Claude Code uses a region unless it is told not to."""
    settings = {}
    with contextlib.suppress(OSError):  # few have the file, and posture reports one that can't be read
        settings = parse_object((folders.config_dir() / "settings.json").read_text("utf-8-sig", "replace"))
    return (at(settings, "env.CLOUD_ML_REGION", str) or os.environ.get("CLOUD_ML_REGION")) != "global"


def of_response(settings: Cost, model: str, input: int, output: int, cache_read: int, cache_write: int) -> float | None:
    """The price today of a response that is in no transcript."""
    band = max(0, input + cache_read + cache_write - 1) // BAND
    counts = (input, output, cache_read, cache_write, 0, 0)
    return Prices(_own(settings), listed).usd(time.time(), model, 0, band, counts)


def stored(db: sqlite3.Connection) -> Prices:
    """The prices that the index holds. Any that have to be looked up are added to it."""

    def card(model: str) -> Any:
        if row := db.execute("SELECT card FROM prices WHERE model = ?", (model,)).fetchone():
            return json.loads(row[0])
        db.execute("INSERT INTO prices VALUES (?, ?)", (model, json.dumps(listed(model))))
        return card(model)

    return Prices(json.loads(_stamp(db, "own") or "{}"), card)


def are_current(db: sqlite3.Connection) -> bool:
    return all(_stamp(db, name) == stamp for name, stamp in _stamps().items())


def renew(db: sqlite3.Connection) -> bool:
    """Take in a new genai-prices, and the config's models. Returns whether any price may have changed."""
    stamps = _stamps()
    stamps["own"] = json.dumps(_own(config.load().cost))
    changed = [name for name in ("list", "own", "vertex") if _stamp(db, name) != stamps[name]]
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


def _stamps() -> dict[str, str]:
    package = importlib.util.find_spec("genai_prices")
    assert package and package.origin
    return {
        "list": _file_stamp(os.path.join(os.path.dirname(package.origin), "data.py")),
        "config": _file_stamp(os.path.join(paths.ccmux_dir(), "config.json")),
        "vertex": str(_is_vertex_regional()),
    }


def _file_stamp(path: str) -> str:
    try:
        found = os.stat(path)
    except FileNotFoundError:
        return "none"
    return f"{found.st_ino} {found.st_size} {found.st_mtime_ns}"


def listed(model: str) -> list[Period]:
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
    days = {getattr(price.constraint, "start_date", EPOCH) for price in conditional}
    factors, periods = _FAST_FACTORS.get(known.id, {EPOCH: 1}), []
    starts = {*factors, *(datetime(day.year, day.month, day.day, tzinfo=UTC) for day in days)}
    for start in sorted(starts, reverse=True):
        standard, fast = (known.get_prices(start, context) for context in (None, {"speed": "fast"}))
        factor = factors[max(since for since in factors if since <= start)] if fast == standard else 1
        periods += [(start.timestamp(), False, _rates(standard, 1)), (start.timestamp(), True, _rates(fast, factor))]
    return periods


def _rates(prices: Any, factor: float) -> list[list[tuple[int, float]]]:
    rates: dict[str, list[tuple[int, float]]] = {}
    for name, unit, stand_in in _RATES:
        price = getattr(prices, name)
        if price is None:
            rates[name] = rates.get(stand_in, [])
        else:
            tiers = [(tier.start, tier.price) for tier in reversed(getattr(price, "tiers", []))]
            tiers.append((0, getattr(price, "base", price)))
            rates[name] = [(above, float(rate) * (factor if "mtok" in name else 1) / unit) for above, rate in tiers]
    return list(rates.values())
