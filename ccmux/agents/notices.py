"""How a launcher tells the user of its session: the icon, a tmux message, the bell, and the user's own command."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ccmux import text
from ccmux.agents.plan import Plan
from ccmux.agents.status import Status, Window
from ccmux.errors import CcmuxError
from ccmux.paths import SessionFiles
from ccmux.sessions.lifecycle import State
from ccmux.system import log
from ccmux.system.tmux import Tmux, literal

ICON = "@ccmux_icon"

# The icon belongs to the agent's pane, so that it goes when the launcher does, however that ends.
_ICON_FORMAT = f"#{{P:#{{?pane_dead,,#{{?{ICON},#{{{ICON}}} ,}}}}}}"
_MAX_COMMANDS = 4


class Notice(NamedTuple):
    name: str
    state: State
    detail: str
    what: str

    def __str__(self) -> str:
        return f"{self.name} {self.what}{f' ({self.detail})' if self.detail else ''}"


def news(before: State, now: State) -> str | None:
    """What to say of a change of state, if the user would want to hear of it."""
    if now is State.WAITING:
        return "needs you"
    if now is State.FAILED:
        return "failed"
    return "finished" if before is State.WORKING and now in (State.IDLE, State.DONE) else None


def tell_client(tmux: Tmux, client: str, message: str) -> None:
    # tmux reads a message as a format, as strftime's and, from 3.4, for styles: no escape survives all three.
    shown = text.one_line(message, 200).replace("#", "").replace("%", "")
    if tmux.maybe("display-message", "-d", "4000", "-c", client, shown) is None:
        tmux.maybe("display-message", "-d", "4000", "-t", client, shown)  # the -c of tmux 3.2a takes no value


def give(
    tmux: Tmux, how: Mapping[str, Any], notice: Notice, clients: Sequence[str], terminals: Sequence[str]
) -> "subprocess.Popen[bytes] | None":
    """In the ways that the config asks for. Returns the user's own command, which is left running."""
    for client in clients if how["message"] else ():
        tell_client(tmux, client, f"ccmux: {notice}")
    for terminal in filter(None, terminals if how["bell"] else ()):
        _ring(terminal)
    if not how["command"]:
        return None
    told = {"CCMUX_STATUS": notice.state, "CCMUX_DETAIL": notice.detail, "CCMUX_MESSAGE": str(notice)}
    return subprocess.Popen(
        ["/bin/sh", "-c", how["command"]],
        cwd="/",  # a sandboxed agent controls the worktree
        env=os.environ | told | {"CCMUX_SESSION": notice.name},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


class Notices:
    def __init__(self, plan: Plan, window: Window) -> None:
        self._plan, self._window = plan, window
        self._tmux = Tmux(window.socket)
        self._commands: list[subprocess.Popen[bytes]] = []

    def show_icon(self, state: State) -> None:
        """The user's format is copied anew each time, so a theme that is loaded later is followed."""
        pane, icon = self._window.pane, literal(text.one_line(self._plan.icons.get(state, "")))
        if SessionFiles(Path(self._plan.folder)).unguarded.exists():
            icon = f"{icon} unguarded".strip()
        commands = [["set-option", "-p", "-t", pane, "--", ICON, icon]]
        for option in ("window-status-format", "window-status-current-format"):
            commands.append(["set-option", "-wu", "-t", pane, option])
            commands.append(["set-option", "-wF", "-t", pane, option, f"{literal(_ICON_FORMAT)}#{{{option}}}"])
        with log.suppress(CcmuxError, OSError):
            self._tmux.batch(commands)

    def announce(self, before: Status, now: Status) -> None:
        if what := news(before.state, now.state):
            with log.suppress(CcmuxError, OSError):
                self._announce(Notice(self._plan.current_name(), now.state, now.detail, what))

    def reap(self) -> None:
        self._commands = [command for command in self._commands if command.poll() is None]

    def _announce(self, notice: Notice) -> None:
        fields = ("client_name", "client_tty", "client_flags", "version", "session_id", "window_id")
        clients = self._tmux.rows(["list-clients"], *fields)
        our_session, our_window = self._tmux.run(
            "display-message", "-p", "-t", self._window.pane, "#{session_id} #{window_id}"
        ).split()
        for _, _, flags, version, _, window in clients:
            if window == our_window and ("focused" in flags or version.startswith("3.2")):  # 3.2 doesn't say
                return
        if self._plan.notify["bell"]:
            os.write(1, b"\a")  # marks the window, but rings only in its own tmux session
        self.reap()
        how = self._plan.notify | ({} if len(self._commands) < _MAX_COMMANDS else {"command": ""})
        elsewhere = [tty for _, tty, _, _, session, _ in clients if session != our_session]
        if command := give(self._tmux, how, notice, [name for name, *_ in clients], elsewhere):
            self._commands.append(command)


def _ring(terminal: str) -> None:
    flags = os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK
    with log.suppress(OSError), open(os.open(terminal, flags), "wb", buffering=0) as file:
        file.write(b"\a")
