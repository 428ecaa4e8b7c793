"""Going round the agents that need the user."""

import json
import time
from collections.abc import Iterable

from ccmux import paths
from ccmux.agents import rows
from ccmux.agents.rows import Row
from ccmux.system import files
from ccmux.system.loose_json import at, parse_object

_ROUND_SECONDS = 120


def next_after(everyone: Iterable[Row], here: str | None, *, go_on: bool = False) -> Row | None:
    """The one after the row with this key, or the first. To `go_on` is to start from the one that was chosen last.

    One that was unread has left the queue by being visited, so its place is kept for a while.
    """
    queue = sorted(filter(rows.needs_user, everyone), key=_place)
    if not queue:
        return None
    memory = paths.ccmux_dir() / "next"
    last = parse_object(memory.read_bytes()) if memory.exists() else {}
    place = next((_place(row) for row in queue if row.key == here), None)
    if not place and (go_on or here == at(last, "key", str)) and time.time() - at(last, "at", float) < _ROUND_SECONDS:
        place = (at(last, "rank", int), at(last, "since", float), at(last, "key", str))
    chosen = next((row for row in queue if place and _place(row) > place), queue[0])
    rank, since, key = _place(chosen)
    files.write(memory, json.dumps({"rank": rank, "since": float(since), "key": key, "at": time.time()}))
    return chosen


def _place(row: Row) -> tuple[int, float, str]:
    return *rows.urgency(row), row.key
