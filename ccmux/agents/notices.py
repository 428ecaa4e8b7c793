"""How a launcher tells the user of its session: the icon, a tmux message, the bell, and the user's own command."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ccmux import text
from ccmux.agents import unread
from ccmux.agents.plan import Plan
from ccmux.agents.status import Status, Window
from ccmux.errors import CcmuxError
from ccmux.paths import SessionFiles
from ccmux.sessions.lifecycle import State
from ccmux.system import files, locks, log
from ccmux.system.tmux import Tmux, literal

ICON = "@ccmux_icon"

# The icon belongs to the agent's pane, so that it goes when the launcher does, however that ends.
_UNREAD_ICON = "@ccmux_unread_icon"
_WHICH_ICON = f"#{{?{unread.OPTION},#{{{_UNREAD_ICON}}},#{{{ICON}}}}}"
_ICON_FORMAT = f"#{{P:#{{?pane_dead,,#{{?{_WHICH_ICON},{_WHICH_ICON} ,}}}}}}"
_MAX_COMMANDS = 4
_FINISHED = (State.IDLE, State.DONE)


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
    return "finished" if before is State.WORKING and now in _FINISHED else None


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
        self._tmux, self._files = Tmux(window.socket), SessionFiles(Path(plan.folder))
        self._commands: list[subprocess.Popen[bytes]] = []

    def show_icon(self, state: State) -> None:
        """The user's format is copied anew each time, so a theme that is loaded later is followed."""
        pane, commands = self._window.pane, []
        for option, name in ((ICON, state), (_UNREAD_ICON, "unread" if state in _FINISHED else state)):
            icon = literal(text.one_line(self._plan.icons.get(name, "")))
            icon = f"{icon} unguarded".strip() if self._files.unguarded.exists() else icon
            commands.append(["set-option", "-p", "-t", pane, "--", option, icon])
        for option in ("window-status-format", "window-status-current-format"):
            commands.append(["set-option", "-wu", "-t", pane, option])
            commands.append(["set-option", "-wF", "-t", pane, option, f"{literal(_ICON_FORMAT)}#{{{option}}}"])
        with log.suppress(CcmuxError, OSError):
            self._tmux.batch(commands)

    def keep_unread(self, before: State, now: State) -> None:
        """A mark from before a restart stays. It is made before we ask who is watching, or a visit could be missed."""
        with log.suppress(CcmuxError, OSError):
            if now is State.WORKING:
                unread.clear(self._files, self._window)
            elif now in _FINISHED and (news(before, now) or self._files.unread.exists()):
                unread.mark(self._files, self._window)
                if self._is_watched():
                    unread.clear(self._files, self._window)

    def announce(self, before: Status, now: Status) -> None:
        with log.suppress(CcmuxError, OSError):
            what = news(before.state, now.state)
            if now.resumes_at and not self._is_watched() and self._is_first_to_tell(now.resumes_at):
                what = f"and any other agent on this account must wait until {text.clock(now.resumes_at)}"
            if what and not self._is_watched():
                self._announce(Notice(self._plan.current_name(), now.state, now.detail, what))

    def reap(self) -> None:
        self._commands = [command for command in self._commands if command.poll() is None]

    def _is_watched(self) -> bool:
        window = self._tmux.run("display-message", "-p", "-t", self._window.pane, "#{window_id}")
        clients = self._tmux.rows(["list-clients"], "window_id", "client_flags", "version")
        return not locks.is_held(self._files.covered) and any(
            shown == window and ("focused" in flags or version.startswith("3.2"))  # 3.2 doesn't say
            for shown, flags, version in clients
        )

    def _is_first_to_tell(self, reset: float) -> bool:
        """A usage limit is the account's, so one notice does for all the agents that it stops."""
        told = self._files.pulse.with_name("limit-told")
        with locks.held(told.with_name("locks") / told.name):
            if told.exists() and told.read_text() == str(reset):
                return False
            files.write(told, str(reset))
        return True

    def _announce(self, notice: Notice) -> None:
        clients = self._tmux.rows(["list-clients"], "client_name", "client_tty", "session_id")
        our_session = self._tmux.run("display-message", "-p", "-t", self._window.pane, "#{session_id}")
        if self._plan.notify["bell"]:
            os.write(1, b"\a")  # marks the window, but rings only in its own tmux session
        self.reap()
        how = self._plan.notify | ({} if len(self._commands) < _MAX_COMMANDS else {"command": ""})
        elsewhere = [tty for _, tty, session in clients if session != our_session]
        if command := give(self._tmux, how, notice, [name for name, *_ in clients], elsewhere):
            self._commands.append(command)


def _ring(terminal: str) -> None:
    flags = os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK
    with log.suppress(OSError), open(os.open(terminal, flags), "wb", buffering=0) as file:
        file.write(b"\a")
