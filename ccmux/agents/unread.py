"""Turns that ended unseen. The mark is a file, which a tmux hook removes when a client shows the window."""

import contextlib
import shlex

from ccmux.agents.status import Window
from ccmux.paths import SessionFiles
from ccmux.system.tmux import Tmux, TmuxError

OPTION = "@ccmux_unread"  # of the window: the shell command that removes the mark
_SLOT = 7301
_WHEN_SEEN = (
    f"if-shell -F '#{{?{OPTION},#{{window_active_clients}},0}}' "
    f"""'run-shell -b "#{{{OPTION}}}" ; set-option -wu {OPTION}'"""
)


def mark(where: SessionFiles, window: Window) -> None:
    where.unread.touch(0o600)
    tmux, unread, pulse = Tmux(window.socket), shlex.quote(str(where.unread)), shlex.quote(str(where.pulse))
    # The hooks are set each time, as a reload of tmux.conf may have cleared them.
    hooks = [(hook, _SLOT, _WHEN_SEEN) for hook in ("session-window-changed", "client-session-changed")]
    forget = f"rm -f {unread}; touch -c {pulse}"
    tmux.batch([("set-option", "-w", "-t", window.pane, OPTION, forget), *(set_hook(*hook) for hook in hooks)])
    with contextlib.suppress(TmuxError):  # tmux 3.2 has no such hook, and takes every client to have the focus
        tmux.batch([set_hook("client-focus-in", _SLOT, _WHEN_SEEN)])


def clear(where: SessionFiles, window: Window | None) -> None:
    if where.unread.exists():
        where.unread.unlink(missing_ok=True)
        where.pulse.touch(0o600)
        if window:
            Tmux(window.socket).maybe("set-option", "-wu", "-t", window.pane, OPTION)


def set_hook(hook: str, slot: int, command: str) -> tuple[str, ...]:
    """A hook is an array, so a slot of our own leaves the user's commands alone."""
    return "set-hook", "-g", f"{hook}[{slot}]", command
