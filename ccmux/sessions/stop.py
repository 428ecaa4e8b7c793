"""Ending what runs in a session: its processes first, its teardown commands, and its window last."""

import contextlib
import os
import subprocess
from collections.abc import Callable

from ccmux import config_schema, text
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError
from ccmux.sessions import launcher, projects, start, status
from ccmux.sessions.store import Session
from ccmux.system import processes
from ccmux.system.tmux import Tmux


def end_processes(session: Session) -> None:
    """End the agent and all that it or the other panes started. The window stays, to show the teardown."""
    found = processes.marked(start.MARKER, session.id, session.worktree)
    spared = set()
    if window := status.read(session).window:
        os.kill(window.launcher, launcher.CLOSING)
        spared = {window.launcher, *(pid for _, pid in _panes(session, window))}
        found += [child for pid in spared for child in processes.descendants(pid)]
    processes.end(process for process in found if process.pid not in spared)


def tear_down(settings: Config, session: Session, show: Callable[[str], None]) -> None:
    """Run the project's teardown commands. Their output goes to the window, and to `show`."""
    for command in config_schema.commands(projects.options(settings, session.repo).teardown):
        if code := run_visibly(session, command, show):
            raise CcmuxError(
                f"the teardown command exited with status {code}: {command}",
                f"mend it, or close anyway: ccmux close -f {session.name}",
            )


def run_visibly(session: Session, command: str, show: Callable[[str], None]) -> int:
    window = status.read(session).window
    terminal = window and Tmux(window.socket).maybe("display-message", "-p", "-t", window.pane, "#{pane_tty}")
    with open(
        terminal or os.devnull, "w", buffering=1, opener=lambda name, _: os.open(name, os.O_WRONLY | os.O_NOCTTY)
    ) as pane:

        def tell(line: str) -> None:
            show(line)
            with contextlib.suppress(OSError):
                print(text.plain(line), file=pane)

        tell(f"$ {command}")
        with subprocess.Popen(
            start.shell_command(session, command),
            cwd=session.worktree,
            env=start.environment(session),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        ) as process:
            for line in process.stdout or ():
                tell(line.rstrip("\n"))
    return process.returncode


def close_window(session: Session, window: status.Window) -> None:
    tmux = Tmux(window.socket)
    for pane, _ in _panes(session, window):
        tmux.maybe("kill-pane", "-t", pane)


def _panes(session: Session, window: status.Window) -> list[tuple[str, int]]:
    """The panes of the session's window and their pids, with the agent's even if the user has moved it elsewhere."""
    try:
        rows = Tmux(window.socket).rows(("list-panes", "-a"), "pane_id", "pane_pid", status.WINDOW_TAG)
    except CcmuxError:
        return []
    return [(pane, int(pid)) for pane, pid, *tag in rows if tag == [session.id] or int(pid) == window.launcher]
