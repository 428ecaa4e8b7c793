"""JSON that may have any shape, because a sandbox, a crash or another release of some program wrote it."""

import json
from typing import Any, TypeVar

Json = dict[str, Any]
Record = TypeVar("Record")


def parse_object(data: bytes | str) -> Json:
    """A JSON object, or an empty one for anything else."""
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def at(value: Any, key: str, kind: type = object) -> Any:
    """The value at a dotted key. One that is missing or of another kind comes back empty."""
    for name in key.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, kind) else kind()


def part(value: Json, key: str) -> Json:
    """The object under one key, which may hold dots, or an empty one."""
    found = value.get(key)
    return found if isinstance(found, dict) else {}


def amount(value: object) -> float:
    """A count or a price, or 0 for what can't be one."""
    return value if isinstance(value, int | float) and 0 < value < 1e15 else 0


def record_of(kind: type[Record], stored: Json) -> Record:
    """A dataclass or named tuple. A field that a later release added is passed over; a missing one is a TypeError."""
    return kind(**{name: value for name, value in stored.items() if name in kind.__annotations__})
