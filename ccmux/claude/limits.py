"""A subscription's usage limit, as Claude Code records it. A plain 429 has no reset, and is no such limit."""

import os
import time
from pathlib import Path

from ccmux.claude import folders
from ccmux.system.loose_json import Json, amount, parse_object, part

_TAIL = 100_000
_LONGEST = 32 * 86400


def reset_of(quota: Json) -> float | None:
    """From the `quotaLimits` of a record, or the `rate_limit_info` of a line of `-p`."""
    moment = amount(quota.get("resetsAt"))
    return moment if quota.get("status") == "rejected" and abs(moment - time.time()) < _LONGEST else None


def reset_in(transcript: Path) -> float | None:
    """When the limit is lifted, if the last reply was refused for one."""
    with folders.open_transcript(transcript) as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL))
        records = map(parse_object, reversed(file.read(_TAIL).split(b"\n")))
        last = next((record for record in records if record.get("type") in ("assistant", "user")), {})
    return reset_of(part(last, "quotaLimits"))
