"""What the status hooks report: a line of JSON an event, without any of the conversation's text."""

import json
import os
import time
from pathlib import Path
from typing import Any

from ccmux.system.files import open_untrusted
from ccmux.system.loose_json import parse_object

REQUESTS = "*.request"  # beside the log: a file for each request that is open

_KEPT = ("hook_event_name", "session_id", "source", "reason", "tool_name", "error")
_MAX_READ = 1 << 15


def report(log: str, payload: dict[str, Any]) -> None:
    """For hooks/event.py."""
    event: dict[str, object] = {key: str(payload[key])[:100] for key in _KEPT if key in payload}
    if "prompt" in payload:  # Claude Code prompts itself when a background task ends
        event["typed"] = not str(payload["prompt"]).startswith("<task-notification>")
    if "background_tasks" in payload:
        event["background"] = bool(payload["background_tasks"])
    event |= {"at": time.time(), "pid": int(os.environ.get("CLAUDE_PID", 0))}
    with open(log, "a", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(json.dumps(event) + "\n")


class Follower:
    """Hands out each event once, starting with the next to be written."""

    def __init__(self, log: Path) -> None:
        self._log = log
        self._offset = self._size()

    def read(self) -> list[dict[str, Any]]:
        if (size := self._size()) <= self._offset:
            self._offset = size
            return []
        try:
            with open_untrusted(self._log) as file:
                file.seek(self._offset)
                data = file.read(_MAX_READ)
        except OSError:
            return []
        whole = data[: data.rfind(b"\n") + 1]
        self._offset += len(whole) or (_MAX_READ if len(data) == _MAX_READ else 0)
        return [event for line in whole.splitlines() if (event := parse_object(line))]

    def _size(self) -> int:
        try:
            return os.lstat(self._log).st_size
        except OSError:
            return 0
