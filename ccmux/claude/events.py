"""Reading what the status hooks report: a line of JSON an event."""

import os
from pathlib import Path
from typing import Any

from ccmux.system.files import open_untrusted
from ccmux.system.loose_json import parse_object

REQUESTS = "*.request"  # beside the log: a file for each request that is open

_MAX_READ = 1 << 15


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
