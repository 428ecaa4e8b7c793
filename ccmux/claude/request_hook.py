"""The PermissionRequest hook. It waits beside Claude Code's dialog, and the first answer wins.

The request is a file in the session's inbox, locked while the hook lives. The answer comes in a folder that no agent
can write, and begins with the request as the user saw it: one that was changed on the way is not obeyed.
"""

import fcntl
import json
import os
import signal
import sys
import time
from datetime import datetime
from pathlib import Path

from ccmux.claude import event_hook, folders, registry
from ccmux.paths import SessionFiles
from ccmux.system import files
from ccmux.system.loose_json import Json, amount, at, parse_object

TAKEN = ".taken"  # the suffix that a request gets when its answer has gone to Claude Code
MAX_BYTES = 2_000_000

_KEPT = ("tool_name", "tool_input", "permission_suggestions")
_POLL = 0.05
_DIALOG_SECONDS = 2  # a dialog that opens later than this after the hook is another request's
_TAIL = 500_000


def main(folder: str) -> None:
    began, parent, where = time.time(), os.getppid(), SessionFiles(Path(folder))
    payload = json.load(sys.stdin.buffer)
    # A subagent's dialog opens only once the hook has returned, and a run has no dialogs.
    if "agent_id" in payload or not where.answers.is_dir():
        event_hook.report(str(where.events), payload)
        return
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    path = where.inbox / f"{time.time_ns()}-{os.urandom(8).hex()}.request"
    asked = {key: payload.get(key) for key in _KEPT} | {"at": began, "name": path.name, "before": _replaced(payload)}
    request, dialog = json.dumps(asked).encode() + b"\n", _Dialog(payload, began)
    draft, answer = path.with_suffix(".draft"), where.answers / path.name
    try:
        with open(draft, "xb", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.write(request)
            draft.rename(path)
            event_hook.report(str(where.events), payload)
            while not dialog.is_over() and os.getppid() == parent:
                if answer.exists():
                    given = answer.read_bytes()
                    if given.startswith(request):
                        sys.stdout.buffer.write(given.removeprefix(request))
                        sys.stdout.flush()
                        path.rename(path.with_suffix(TAKEN))
                    return
                time.sleep(_POLL)
    finally:
        for left in (draft, path):
            left.unlink(missing_ok=True)


def _replaced(payload: Json) -> str | None:
    """What a Write would overwrite. It is read here, where a sandbox's links lead nowhere that the agent can't go."""
    if payload.get("tool_name") != "Write":
        return ""
    try:
        with open(files.regular_descriptor(at(payload, "tool_input.file_path", str), os.O_RDONLY), "rb") as file:
            content = file.read(_TAIL + 1)
    except FileNotFoundError:
        return ""
    except (OSError, ValueError):
        return None
    return content.decode(errors="replace") if len(content) <= _TAIL else None


class _Dialog:
    """After a Yes in the window, Claude Code leaves the hook running and tells it nothing."""

    def __init__(self, payload: Json, began: float) -> None:
        self._call, self._began = (payload.get("tool_name"), payload.get("tool_input")), began
        self._claude_dir, self._pid = folders.config_dir(), int(os.environ.get("CLAUDE_PID", 0))
        self._transcript, self._size = at(payload, "transcript_path", str), 0

    def is_over(self) -> bool:
        entry = registry.entry(self._claude_dir, self._pid)
        slack = _DIALOG_SECONDS if entry.get("status") == "waiting" else 0
        return amount(entry.get("statusUpdatedAt")) / 1000 > self._began + slack or self._has_result()

    def _has_result(self) -> bool:
        """Calls that run side by side share one spell of waiting, so the registry does not tell them apart."""
        try:
            if (size := os.path.getsize(self._transcript)) == self._size:
                return False
            self._size, ours = size, set()
            with files.open_untrusted(self._transcript) as file:
                file.seek(max(0, size - _TAIL))
                for record in (parse_object(line) for line in file if b'"tool_use' in line):
                    for block in at(record, "message.content", list):
                        if (at(block, "name", str), at(block, "input", dict)) == self._call:
                            ours.add(at(block, "id", str))
                        elif at(block, "tool_use_id", str) in ours and _time_of(record) > self._began:
                            return True
        except (OSError, ValueError):
            pass  # the registry alone will do for all but parallel calls
        return False


def _time_of(record: Json) -> float:
    return datetime.fromisoformat(at(record, "timestamp", str)).timestamp()
