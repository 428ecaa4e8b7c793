"""A window for a Claude Code that is no session's. It gets the caller's environment, as a session's does."""

import tempfile
from pathlib import Path

from ccmux.agents import env_pipe, windows
from ccmux.system.tmux import Tmux

# The window stays after a failure, so that the reason can be read.
_STAY = """trap : INT; "$@" || { printf '\\nccmux: Claude Code exited with status %s. Press Enter.' $?; read -r _; }"""


def open_window(name: str, folder: Path, command: list[str], env: dict[str, str]) -> None:
    tmux = Tmux()
    with tempfile.TemporaryDirectory() as scratch, env_pipe.offering(Path(scratch)) as (pipe, send):
        window = windows.open_window(tmux, name, folder, env_pipe.receiver(pipe))
        plan = {"folder": str(folder), "command": ["/bin/sh", "-c", _STAY, "sh", *command], "env": env}
        send(plan, lambda: windows.is_running(tmux, window))
    tmux.maybe("select-window", "-t", window)
