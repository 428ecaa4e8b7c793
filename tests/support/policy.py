"""An administrator's settings for Claude Code, in a mount namespace with an /etc of its own."""

import json
from pathlib import Path

from tests.support.lab import put


class Policy:
    def __init__(self, lab):
        """Starts the lab's tmux server in the namespace. Other commands enter one like it by `prefix`."""
        self._file = put(lab.root / "policy/managed-settings.json", "{}")
        self.prefix = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", "/etc"]
        for name in ("passwd", "group", "hosts", "ld.so.cache", "alternatives", "terminfo"):
            self.prefix += ["--ro-bind-try", *[Path("/etc", name)] * 2]
        self.prefix += ["--ro-bind", self._file.parent, "/etc/claude-code"]
        lab.run("sh", "-c", '"$@" >/dev/null 2>&1', "sh", *self.prefix, "tmux", "new-session", "-d", "-s", "ccmux")

    def set(self, **settings):
        put(self._file, json.dumps(settings))
