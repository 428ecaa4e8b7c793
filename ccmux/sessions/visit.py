"""A window for a Claude Code that is no session's. It gets the caller's environment, as a session's does."""

import os
import sys
import tempfile
from pathlib import Path

from ccmux import paths
from ccmux.sessions import handover, windows
from ccmux.system.tmux import LightTmux

# The window stays after a failure, so that the reason can be read.
_STAY = """trap : INT; "$@" || { printf '\\nccmux: Claude Code exited with status %s. Press Enter.' $?; read -r _; }"""


def open_window(name: str, folder: Path, command: list[str], env: dict[str, str]) -> None:
    tmux = LightTmux()
    with tempfile.TemporaryDirectory() as scratch, handover.offering(Path(scratch)) as (pipe, send):
        window = windows.open_window(tmux, name, folder, [*paths.module_command("ccmux.sessions.visit"), str(pipe)])
        send({"folder": str(folder), "command": command, "env": env}, lambda: windows.is_running(tmux, window))
    tmux.maybe("select-window", "-t", window)


def main(pipe: Path) -> None:
    with handover.receiving(pipe) as message:
        os.chdir(message["folder"])
    os.execv("/bin/sh", ["sh", "-c", _STAY, "sh", *message["command"]])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
