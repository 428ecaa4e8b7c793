"""Reading a session's log of denials. A sandboxed agent can put anything in it."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from ccmux import masking, text
from ccmux.system.files import open_untrusted
from ccmux.system.loose_json import parse_object

_MAX_LINE = 20_000
_MAX_READ = 2_500_000
_MAX_FIELD = 500


class Denial(NamedTuple):
    at: float
    tool: str
    rule: str
    action: str  # deny or ask
    words: str
    call: str


def read(log: Path, limit: int = 20) -> list[Denial]:
    """The last denials, oldest first. Each field is one masked line that is safe to print."""
    try:
        with open_untrusted(log) as file:
            wanted = min(_MAX_READ, (limit + 1) * _MAX_LINE)
            file.seek(max(0, os.fstat(file.fileno()).st_size - wanted))
            lines = file.read(wanted).split(b"\n")[:-1]
    except OSError:
        return []
    found: list[Denial] = []
    for line in reversed(lines):
        if len(found) >= limit:
            break
        if line.startswith(b"{") and len(line) <= _MAX_LINE and (denial := _denial(line)):
            found.append(denial)
    return found[::-1]


def _denial(line: bytes) -> Denial | None:
    record = parse_object(line)
    at, fields = record.get("at"), [record.get(name) for name in Denial._fields[1:]]
    if not (isinstance(at, int | float) and 0 < at < 2 * time.time() and all(isinstance(f, str) for f in fields)):
        return None
    return Denial(at, *(text.one_line(masking.mask(text.plain(str(field))), _MAX_FIELD) for field in fields))
