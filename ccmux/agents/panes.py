"""The project's panes, beside the agent's."""

import functools
import os
from pathlib import Path

from ccmux.agents import env_pipe
from ccmux.agents.plan import Plan
from ccmux.system.tmux import Tmux

# The shell stays when the command ends or is interrupted, so that its last words can be read and it can be run again.
_THEN_A_SHELL = 'trap : INT; /bin/sh -c "$1"; exec "${SHELL:-/bin/sh}"'


def open_all(tmux: Tmux, plan: Plan, beside: str) -> None:
    for options in plan.panes:
        with env_pipe.offering(Path(plan.folder)) as (pipe, send):
            split = ["-h" if options["split"] == "right" else "-v", "-l", f"{options['size']}%"]
            command = env_pipe.receiver(pipe)
            # tmux refuses when the window is too small. The agent matters more.
            if pane := tmux.maybe("split-window", "-d", "-P", "-F", "#{pane_id}", "-t", beside, *split, "--", *command):
                shell = [*options["wrapper"], "/bin/sh", "-c", _THEN_A_SHELL, "sh", options["command"]]
                message = {"folder": plan.worktree, "command": shell, "env": dict(os.environ)}
                send(message, functools.partial(tmux.maybe, "list-panes", "-t", pane))
