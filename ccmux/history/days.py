"""Days, in the user's time zone."""

import os
from datetime import date, datetime, tzinfo
from zoneinfo import ZoneInfo

from ccmux.errors import BadInput


def zone() -> tzinfo | None:
    """None stands for the system's."""
    if not (name := os.environ.get("CCMUX_TIMEZONE")):
        return None
    try:
        return ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        raise BadInput(f"CCMUX_TIMEZONE is {name}, which is no time zone", "use a name such as Asia/Tokyo") from None


def today() -> date:
    return datetime.now(zone()).date()


def start_of(day: date) -> float:
    return datetime(day.year, day.month, day.day, tzinfo=zone()).timestamp()
