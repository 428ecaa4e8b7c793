"""Claude Code's own record of each running process: sessions/<pid>.json. A killed process leaves its file behind."""

import contextlib
import os
from pathlib import Path
from typing import Any, NamedTuple

from ccmux import text
from ccmux.system.files import open_untrusted
from ccmux.system.loose_json import parse_object

_CLOCK_SLACK = 2


class Process(NamedTuple):
    pid: int | None  # None in a sandbox, whose pids are its own
    kind: str  # interactive, or bg
    status: str
    entrypoint: str


def entry(claude_dir: Path, pid: int) -> dict[str, Any]:
    """The record of one process. It is empty while there is none, or while it is being rewritten."""
    try:
        with open_untrusted(claude_dir / "sessions" / f"{pid}.json") as file:
            return parse_object(file.read(65536))
    except OSError:
        return {}


def running(claude_dir: Path) -> dict[str, Process]:
    """The live processes, by their conversations. For a Claude folder outside any sandbox."""
    found = {}
    for path in claude_dir.glob("sessions/*.json"):
        with contextlib.suppress(OSError, OverflowError), open_untrusted(path) as file:  # its process has ended
            record = parse_object(file.read(65536))
            pid, conversation = record.get("pid"), record.get("sessionId")
            if type(pid) is int and isinstance(conversation, str) and _is_alive(pid, record, path):
                said = (text.one_line(str(record.get(key) or ""), 40) for key in ("kind", "status", "entrypoint"))
                found[conversation] = Process(pid, *said)
    return found


def _is_alive(pid: int, record: dict[str, Any], path: Path) -> bool:
    """Whether the process that has this pid is the one that wrote the record."""
    if pid <= 0:
        return False
    ticks = record.get("procStart")
    if isinstance(ticks, str) and ticks.isdigit() and os.path.exists("/proc/self/stat"):
        # Exact, and no change of the clock can upset it.
        state, *fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        return state != b"Z" and fields[18] == ticks.encode()

    from ccmux.system import processes  # psutil would cost every launcher 1 MB

    started = processes.started_at(pid)
    noted = record["startedAt"] / 1000 if isinstance(record.get("startedAt"), int | float) else path.stat().st_mtime
    return started is not None and started <= noted + _CLOCK_SLACK
