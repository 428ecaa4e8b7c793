"""Moving a command into a tmux popup. This imports no Textual, so call it before importing a screen."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from ccmux import paths
from ccmux.errors import CcmuxError
from ccmux.sessions import handover
from ccmux.system.tmux import POPUP, LightTmux, current_socket


def reopen(*arguments: str) -> bool:
    """In a tmux pane, run `ccmux ARGUMENTS` in a popup until it closes. False means: show the screen here."""
    if not (os.isatty(0) and os.isatty(1)):
        raise CcmuxError(f"ccmux {arguments[0]} needs a terminal", "for scripts, see: ccmux --help")
    if not _is_pane_in_view():
        return False
    with tempfile.TemporaryDirectory() as folder, handover.offering(Path(folder)) as (pipe, send):
        inner = [*paths.module_command("ccmux.popups.overlay"), str(pipe)]
        with subprocess.Popen(LightTmux().command_line([*POPUP, *inner]), stderr=subprocess.DEVNULL) as tmux:
            try:
                send({"arguments": arguments, "cwd": os.getcwd(), "env": dict(os.environ)}, lambda: tmux.poll() is None)
            except CcmuxError:  # tmux shows one popup at a time, and none in a control client
                return False
    return True


def _is_pane_in_view() -> bool:
    """Whether our terminal is a pane, which a popup's is not, and someone is looking at it."""
    pane = os.environ.get("TMUX_PANE")
    if not (pane and current_socket() and os.isatty(0)):
        return False
    answer = LightTmux().maybe("display-message", "-p", "-t", pane, "#{window_active_clients} #{pane_tty}") or ""
    clients, _, terminal = answer.partition(" ")
    return clients != "0" and terminal == os.ttyname(0)


def main(pipe: Path) -> None:
    with handover.receiving(pipe) as message:
        os.chdir(message["cwd"])
    os.environ.pop("TMUX_PANE", None)
    os.execv(sys.executable, [*paths.module_command(), *message["arguments"]])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
