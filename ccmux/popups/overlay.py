"""Moving a command into a tmux popup. This imports no Textual, so call it before importing a screen."""

import os
import subprocess
import tempfile
from pathlib import Path

from ccmux import paths
from ccmux.agents import env_pipe
from ccmux.errors import CcmuxError
from ccmux.system.tmux import POPUP, Tmux, current_socket


def reopen(*arguments: str) -> bool:
    """In a tmux pane, run `ccmux ARGUMENTS` in a popup until it closes. False means: show the screen here."""
    if not (os.isatty(0) and os.isatty(1)):
        raise CcmuxError(f"ccmux {arguments[0]} needs a terminal", "for scripts, see: ccmux --help")
    if not _is_pane_in_view():
        return False
    with tempfile.TemporaryDirectory() as folder, env_pipe.offering(Path(folder)) as (pipe, send):
        inner = ["env", "-u", "TMUX_PANE", *env_pipe.receiver(pipe)]
        plan = {"folder": os.getcwd(), "command": [*paths.module_command(), *arguments], "env": dict(os.environ)}
        with subprocess.Popen(Tmux().command_line([*POPUP, *inner]), stderr=subprocess.DEVNULL) as tmux:
            try:
                send(plan, lambda: tmux.poll() is None)
            except CcmuxError:  # tmux shows one popup at a time, and none in a control client
                return False
    return True


def _is_pane_in_view() -> bool:
    """Whether our terminal is a pane, which a popup's is not, and someone is looking at it."""
    pane = os.environ.get("TMUX_PANE")
    if not (pane and current_socket() and os.isatty(0)):
        return False
    answer = Tmux().maybe("display-message", "-p", "-t", pane, "#{window_active_clients} #{pane_tty}") or ""
    clients, _, terminal = answer.partition(" ")
    return clients != "0" and terminal == os.ttyname(0)
