"""The sidebar's pane. There is one to a tmux server, and it is moved to whichever window comes into view."""

import contextlib
import shlex
import time
from collections.abc import Callable
from typing import NamedTuple

from ccmux import paths
from ccmux.agents import keys
from ccmux.agents.unread import set_hook
from ccmux.errors import CcmuxError
from ccmux.system import locks
from ccmux.system.tmux import Tmux, TmuxError, literal, quoted

WIDTH = 28

_NAME = "sidebar"  # of the lock, whose time says when tmux last showed another window
_MARK = "@ccmux_sidebar"  # of its pane
_LAYOUT = "@ccmux_layout"  # of the window that it is in: the layout before it came, and the panes of that
_POLL = 0.05
_SLOT = 7302
_HOOKS = ("session-window-changed", "client-session-changed", "window-layout-changed")
_BESIDE = ("-dfhb", "-l", str(WIDTH))


class _Pane(NamedTuple):
    id: str
    window: str
    mark: str
    zoomed: str
    layout: str
    before: str


def toggle(tmux: Tmux) -> bool:
    """Returns whether it is now open."""
    with _turn():
        if bar := next((pane for pane in _panes(tmux) if pane.mark), None):
            _remove(tmux, bar.id, bar.window)
            return False
        _open(tmux, _in_view(tmux) or tmux.run("display-message", "-p", "#{window_id}"))
        return True


def follow(tmux: Tmux, own: str, moved: Callable[[str], None]) -> None:
    """For as long as the pane lives. `moved` is told of each window that it comes to."""
    seen, bell = 0, paths.lock(_NAME)
    while True:
        if (rung := bell.stat().st_mtime_ns) != seen:
            seen = rung
            with _turn(), contextlib.suppress(TmuxError):  # a window has gone, or has no room: the next change tells
                moved(_move(tmux, own))
        time.sleep(_POLL)


def leave(tmux: Tmux, own: str, window: str) -> None:
    """The user has quit it, or its pane was killed. If that was with its whole window, another takes its place."""
    with _turn():
        panes = _panes(tmux)
        if any(pane.mark and pane.id != own for pane in panes):
            return
        is_wanted = f"{_HOOKS[0]}[{_SLOT}]" in tmux.run("show-hooks", "-g")
        if is_wanted and not any(pane.window == window for pane in panes) and (shown := _in_view(tmux)):
            _open(tmux, shown)
        else:
            _remove(tmux, own, window)


def _open(tmux: Tmux, window: str) -> None:
    command = [*keys.ccmux_command(), "dashboard", "--sidebar", "--in-pane"]
    try:
        pane = tmux.batch([_remember(tmux, window), ("split-window", *_BESIDE, "-t", window, "-PF", "#D", *command)])
    except TmuxError as error:
        raise CcmuxError(f"the sidebar can't be opened: {error.problem}", "make the window wider") from None
    # Not wait-for, where two signals in a row cancel out.
    ring = quoted(["run-shell", "-b", literal(shlex.join(["touch", "-c", str(paths.lock(_NAME))]))])
    hooks = (set_hook(hook, _SLOT, ring) for hook in _HOOKS)
    tmux.batch([("set-option", "-p", "-t", pane, _MARK, "1"), *hooks])


def _move(tmux: Tmux, own: str) -> str:
    panes, target = _panes(tmux), _in_view(tmux)
    if not (home := next((pane.window for pane in panes if pane.id == own), "")):
        raise TmuxError("the sidebar's pane has gone")  # a move would overwrite the layout that `leave` restores
    if not any(pane.window == home and pane.id != own for pane in panes):  # alone, it would keep its window open
        others = (tmux.maybe("list-windows", "-t", own, "-F", "#{window_last_flag} #{window_id}") or "").split("\n")
        if target in (home, None):
            target = next((window for line in sorted(others)[::-1] if (window := line[2:]) != home), None)
        if not target:
            _remove(tmux, own, home)
    if not target or target == home or any(pane.window == target and pane.zoomed == "1" for pane in panes):
        return home
    tmux.batch([_remember(tmux, target), ("join-pane", *_BESIDE, "-s", own, "-t", target)])
    if restoring := _restoring(panes, own, home):
        tmux.batch(restoring)
    return target


def _remove(tmux: Tmux, own: str, window: str) -> None:
    """In one call, since we may be running in that pane."""
    panes = _panes(tmux)
    kill = [("kill-pane", "-t", own)] if any(pane.id == own for pane in panes) else []
    tmux.batch([*(("set-hook", "-gu", f"{hook}[{_SLOT}]") for hook in _HOOKS), *kill, *_restoring(panes, own, window)])


def _remember(tmux: Tmux, window: str) -> tuple[str, ...]:
    its = [pane for pane in _panes(tmux) if pane.window == window]
    if not its:
        raise TmuxError(f"the window {window} has gone")
    return "set-option", "-w", "-t", window, _LAYOUT, " ".join([its[0].layout, *(pane.id for pane in its)])


def _restoring(panes: list[_Pane], own: str, window: str) -> list[tuple[str, ...]]:
    """A layout fits only the panes that it was made for."""
    if not (rest := [pane for pane in panes if pane.window == window and pane.id != own]):
        return []
    layout, *had = rest[0].before.split() or [""]
    fits = had == [pane.id for pane in rest]
    zoom = [("resize-pane", "-Z", "-t", window)] * (rest[0].zoomed == "1")
    return [("set-option", "-wu", "-t", window, _LAYOUT), *[("select-layout", "-t", window, layout)] * fits, *zoom]


def _panes(tmux: Tmux) -> list[_Pane]:
    fields = ("pane_id", "window_id", _MARK, "window_zoomed_flag", "window_layout", _LAYOUT, "pane_id")
    found = (_Pane(*row[:-1]) for row in tmux.rows(("list-panes", "-a"), *fields))
    return list(dict.fromkeys(found))  # a window that several tmux sessions share is listed for each


def _in_view(tmux: Tmux) -> str | None:
    """The window of the client that was used last."""
    clients = tmux.rows(["list-clients"], "client_activity", "window_id")
    return max(clients, key=lambda client: int(client[0]))[1] if clients else None


def _turn() -> contextlib.AbstractContextManager[int]:
    return locks.held(paths.lock(_NAME))
