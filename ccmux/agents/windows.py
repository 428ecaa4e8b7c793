"""Opening tmux windows, and taking the user to them."""

import re
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from ccmux.agents import env_pipe, status
from ccmux.errors import CcmuxError
from ccmux.sessions.lifecycle import Phase
from ccmux.sessions.record import Session
from ccmux.system import log
from ccmux.system.tmux import WINDOW_TAG, Tmux, TmuxError, current_socket, literal, quoted

TMUX_SESSION = "ccmux"

# The window stays after a failure, so that the reason can be read.
_STAY = """trap : INT; "$@" || { printf '\\nccmux: Claude Code exited with status %s. Press Enter.' $?; read -r _; }"""
# A split takes its folder and variables from the tmux session, which many windows share. So a plain shell is started
# anew. The place in the array leaves the user's own hooks alone.
_HOOK = "after-split-window[2669]"
_IS_PLAIN_SHELL = "#{?#{||:#{hook_argument_0},#{hook_flag_e}},0,#{&&:#{@ccmux_variables},#{pane_pid}}}"
_RESPAWN = "respawn-pane -k -t #{pane_id} #{@ccmux_variables} #{?hook_flag_c,,#{@ccmux_folder}}"


def open_window(tmux: Tmux, name: str, folder: Path, command: Sequence[str], tmux_session: str = "") -> str:
    """In the tmux session of that name, else the current one, else one called ccmux. Returns the window's id."""
    what = ["-d", "-P", "-F", "#{window_id}", "-n", literal(name), "-c", literal(str(folder)), "--", *command]
    if not tmux_session and current_socket() and (window := tmux.maybe("new-window", *what)):
        return window
    tmux_session = re.sub(r"[\\$.:]", "_", tmux_session) or TMUX_SESSION  # tmux would change these, or split on them
    target, deadline = f"={tmux_session}:", time.monotonic() + 2
    while not (window := tmux.maybe("new-window", "-t", target, *what)):
        try:
            # In one call, before tmux looks for unattached sessions to destroy.
            keep = ("set-option", "-t", target, "destroy-unattached", "off")
            # Its first window's folder would be that of all the user's later ones, so ours takes another's place.
            first = ("-d", "-s", literal(tmux_session), "-c", literal(str(Path.home())), "--", "sleep", "60")
            return tmux.new_session(*first, then=[keep, ("new-window", "-k", "-t", f"{target}^", *what)])
        except TmuxError:  # another ccmux has just made it, or the server is on its way out
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)
    return window


def open_plain(name: str, folder: Path, command: list[str], env: dict[str, str]) -> None:
    """For a Claude Code that is no session's. It gets the caller's environment, as a session's does."""
    tmux = Tmux()
    with tempfile.TemporaryDirectory() as scratch, env_pipe.offering(Path(scratch)) as (pipe, send):
        window = open_window(tmux, name, folder, env_pipe.receiver(pipe))
        plan = {"folder": str(folder), "command": ["/bin/sh", "-c", _STAY, "sh", *command], "env": env}
        send(plan, lambda: is_running(tmux, window))
    tmux.maybe("select-window", "-t", window)


def mark(tmux: Tmux, window: str, session: Session, folder: Path) -> None:
    """As the session's. A shell that is split off it then starts in the folder, with the session's variables."""
    own = {"CCMUX_SESSION": session.name, "CCMUX_WORKTREE": session.worktree, "CCMUX_PORT": session.port}
    variables = [word for name, value in own.items() for word in ("-e", f"{name}={value}")]
    options = {
        WINDOW_TAG: session.id,
        "@ccmux_folder": quoted(["-c", literal(str(folder))]),
        "@ccmux_variables": quoted(variables),
    }
    hook = ("set-hook", "-g", _HOOK, quoted(["if-shell", "-F", _IS_PLAIN_SHELL, quoted(["run-shell", "-C", _RESPAWN])]))
    with log.suppress(TmuxError):  # the agent matters more
        tmux.batch([*(("set-option", "-w", "-t", window, "--", *option) for option in options.items()), hook])


def is_running(tmux: Tmux, window: str) -> bool:
    return "0" in (tmux.maybe("list-panes", "-t", window, "-F", "#{pane_dead}") or "")


def require(session: Session) -> status.Window:
    window = status.read(session).window
    if window:
        return window
    if session.phase is Phase.QUEUED:
        raise CcmuxError(f"{session.name} is queued, and has no window yet", "ccmux serve starts it in its turn")
    raise CcmuxError(f"{session.name} has no window", f"bring it back: ccmux restore {session.name}")


def focus(window: status.Window, client: str | None = None) -> list[str] | None:
    """Make the window current. If we are not inside its server, returns the command that attaches to it."""
    tmux = Tmux(window.socket)
    tmux.batch([("select-window", "-t", window.pane), ("select-pane", "-t", window.pane)])
    if current_socket() == window.socket:
        # This fails if nobody is attached.
        tmux.maybe("switch-client", *(["-c", client] if client else []), "-t", window.pane)
        return None
    return ["env", "-u", "TMUX", *tmux.command_line(("attach-session", "-t", window.pane))]
