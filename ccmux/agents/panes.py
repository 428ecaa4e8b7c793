"""The other panes of a session's window: the project's, and those that the user splits off."""

import functools
import os
from pathlib import Path

from ccmux.agents import env_pipe
from ccmux.agents.plan import Plan
from ccmux.system.tmux import Tmux, literal, quoted

# The shell stays when the command ends or is interrupted, so that its last words can be read and it can be run again.
_THEN_A_SHELL = 'trap : INT; /bin/sh -c "$1"; exec "${SHELL:-/bin/sh}"'

_VARIABLES = ("CCMUX_SESSION", "CCMUX_WORKTREE", "CCMUX_PORT")
# A split takes its folder and variables from the tmux session, which many windows share. So a plain shell is started
# anew. The place in the array leaves the user's own hooks alone.
_HOOK = "after-split-window[2669]"
_IS_PLAIN_SHELL = "#{?#{||:#{hook_argument_0},#{hook_flag_e}},0,#{&&:#{@ccmux_variables},#{pane_pid}}}"
_RESPAWN = "respawn-pane -k -t #{pane_id} #{@ccmux_variables} #{?hook_flag_c,,#{@ccmux_folder}}"


def follow_window(tmux: Tmux, pane: str) -> None:
    """Have a shell that is split off this window start in the launcher's folder, with the session's variables."""
    variables = [word for name in _VARIABLES for word in ("-e", f"{name}={os.environ[name]}")]
    hook = ["if-shell", "-F", _IS_PLAIN_SHELL, quoted(["run-shell", "-C", _RESPAWN])]
    tmux.batch(
        [
            ("set-option", "-w", "-t", pane, "--", "@ccmux_folder", quoted(["-c", literal(os.getcwd())])),
            ("set-option", "-w", "-t", pane, "--", "@ccmux_variables", quoted(variables)),
            ("set-hook", "-g", _HOOK, quoted(hook)),
        ]
    )


def open_all(tmux: Tmux, plan: Plan, beside: str) -> None:
    for options in plan.panes:
        with env_pipe.offering(Path(plan.folder)) as (pipe, send):
            split = ["-h" if options["split"] == "right" else "-v", "-l", f"{options['size']}%"]
            command = env_pipe.receiver(pipe)
            # tmux refuses when the window is too small. The agent matters more.
            if pane := tmux.maybe("split-window", "-d", "-P", "-F", "#{pane_id}", "-t", beside, *split, "--", *command):
                shell = [*options["wrapper"], "/bin/sh", "-c", _THEN_A_SHELL, "sh", options["command"]]
                message = {"folder": plan.worktree, "command": shell, "env": dict(os.environ)}
                send(message, functools.partial(_exists, tmux, pane))


def _exists(tmux: Tmux, pane: str) -> bool:
    return tmux.maybe("list-panes", "-t", pane) is not None
