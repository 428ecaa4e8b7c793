"""Seeing a host's session in a terminal or a window here."""

import os

from ccmux.agents import status, windows
from ccmux.agents.rows import Row
from ccmux.agents.status import Window
from ccmux.config_schema import Config
from ccmux.hosts import calls, survey
from ccmux.hosts.messages import View
from ccmux.reporter import Reporter
from ccmux.sessions import lookup
from ccmux.sessions.lifecycle import Phase
from ccmux.system.tmux import WINDOW_TAG, Tmux, current_socket
from ccmux.workflows import restore


def show(row: Row, client: str | None = None) -> list[str] | None:
    """In tmux, go to a window that shows it, tagged with the row's key. Else returns the command that shows it."""
    host = survey.host_of(row)
    line = calls.on_terminal(host, View(row.label))
    if not (socket := current_socket()):
        return line
    tmux = Tmux(socket)
    known = tmux.rows(["list-windows", "-a"], WINDOW_TAG, "window_id")
    if not (window := next((window for tag, window in known if tag == row.key), None)):
        window = windows.open_window(tmux, row.address, host.folder, line)
        tmux.maybe("set-option", "-w", "-t", window, WINDOW_TAG, row.key)
    return windows.focus(Window(socket, window, window, 0), client)


def command(settings: Config, name: str, reporter: Reporter) -> list[str]:
    """On the host: attach to that window alone, in a tmux session with no status line and no keys, which then goes."""
    session = lookup.find(name)
    if session.phase is Phase.OPEN and not status.read(session).window:
        restore.restore(settings, session, reporter)
    window, view = windows.require(session), f"ccmux-view-{os.urandom(3).hex()}"
    options = {"status": "off", "prefix": "None", "destroy-unattached": "on", "detach-on-destroy": "on"}
    return Tmux(window.socket).command_line(
        ("new-session", "-s", view, "sleep 9"),
        ("link-window", "-k", "-s", window.id, "-t", f"={view}:^"),
        *(("set-option", "-t", f"={view}:", *option) for option in options.items()),
    )
