"""What is asked of a session on another machine, and told of it, when its work is to land here."""

from enum import StrEnum
from typing import NamedTuple


class Purpose(StrEnum):
    MERGE = "merge"
    PULL_REQUEST = "pull request"
    TRIAL = "trial"  # with its uncommitted work, and changing nothing


class Facts(NamedTuple):
    """Of an attempt, apart from its code."""

    usd: float | None = None
    unpriced: bool = False
    seconds: float = 0
    last_message: str = ""
    is_busy: bool = False  # so it may still change
