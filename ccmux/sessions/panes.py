"""A project's extra panes: opening them, and the process that starts in each."""

import functools
import os
import sys
from pathlib import Path

from ccmux import paths
from ccmux.sessions import handover
from ccmux.sessions.plan import Plan
from ccmux.system.tmux import Tmux

# The shell stays when the command ends or is interrupted, so that its last words can be read and it can be run again.
_THEN_A_SHELL = 'trap : INT; /bin/sh -c "$1"; exec "${SHELL:-/bin/sh}"'


def open_all(tmux: Tmux, plan: Plan, beside: str) -> None:
    for options in plan.panes:
        with handover.offering(Path(plan.folder)) as (pipe, send):
            split = ["-h" if options["split"] == "right" else "-v", "-l", f"{options['size']}%"]
            command = [*paths.module_command("ccmux.sessions.panes"), str(pipe)]
            # tmux refuses when the window is too small. The agent matters more.
            if pane := tmux.maybe("split-window", "-d", "-P", "-F", "#{pane_id}", "-t", beside, *split, "--", *command):
                shell = [*options.get("wrapper", []), "/bin/sh", "-c", _THEN_A_SHELL, "sh", options["command"]]
                message = {"worktree": plan.worktree, "command": shell, "env": dict(os.environ)}
                send(message, functools.partial(_exists, tmux, pane))


def _exists(tmux: Tmux, pane: str) -> bool:
    return tmux.maybe("list-panes", "-t", pane) is not None


def main(pipe: Path) -> None:
    with handover.receiving(pipe) as message:
        os.chdir(message["worktree"])
    os.execvp(message["command"][0], message["command"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
