"""Ending what runs in a session, and running the project's commands for it."""

import contextlib
import os
import select
import subprocess
import time
from collections.abc import Callable, Iterator

from ccmux import config_schema, text
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError
from ccmux.sessions import launcher, projects, start, status
from ccmux.sessions.store import Session
from ccmux.system import locks, processes
from ccmux.system.tmux import LightTmux


def is_called_by_its_agent(session: Session) -> bool:
    return os.environ.get(start.MARKER) == session.id and "CLAUDECODE" in os.environ


def busy(session: Session, now: status.Status) -> str | None:
    """What its agent is in the middle of. `starting` alone says nothing: a `claude` without hooks stays so."""
    if now.state == "starting" and (now.detail == "setup" or (session.run and not session.files.outcome.exists())):
        return "is still starting"
    return {"working": "is still working", "waiting": "is waiting for an answer"}.get(now.state)


def end_processes(session: Session) -> bool:
    """End the agent and all that it or the other panes started, and say whether there was anything to end.

    The window stays, to show the teardown.
    """
    found = processes.marked(start.MARKER, session.id, session.worktree)
    spared = set()
    if window := _window(session):
        with contextlib.suppress(ProcessLookupError):
            os.kill(window.launcher, launcher.CLOSING)
        spared = {window.launcher, *(pid for _, pid in _panes(session, window))}
        found += [child for pid in spared for child in processes.descendants(pid)]
    processes.end(process for process in found if process.pid not in spared)
    return bool(found)


def teardown_commands(settings: Config, session: Session) -> list[str]:
    return config_schema.commands(projects.options(settings, session.repo).teardown)


def run(session: Session, command: str, show: Callable[[str], None]) -> int:
    """Run one of the project's commands in the worktree. Returns its exit status."""
    show(f"$ {command}")
    with subprocess.Popen(
        start.shell_command(session, command),
        cwd=session.worktree,
        env=start.environment(session),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        try:
            for line in _lines(process):
                show(line.decode(errors="replace"))
        except BaseException:
            processes.end(processes.descendants(process.pid))
            process.kill()
            raise
    return process.returncode


def run_visibly(session: Session, command: str, show: Callable[[str], None]) -> int:
    """As `run`, with the output in the agent's pane too."""
    window = _window(session)
    terminal = window and processes.terminal(window.launcher)
    with open(
        terminal or os.devnull, "wb", buffering=0, opener=lambda name, _: os.open(name, os.O_WRONLY | os.O_NOCTTY)
    ) as pane:

        def tell(line: str) -> None:
            show(line)
            with contextlib.suppress(OSError):
                pane.write(f"{text.plain(line)}\n".encode())

        return run(session, command, tell)


def close_window(session: Session) -> None:
    """In one call, since we may be running in one of its panes."""
    if (window := _window(session)) and (panes := _panes(session, window)):
        with contextlib.suppress(CcmuxError):  # it has gone by itself
            LightTmux(window.socket).batch([("kill-pane", "-t", pane) for pane, _ in panes])
        deadline = time.monotonic() + 3
        while locks.is_held(session.files.alive) and time.monotonic() < deadline:  # a reopen may follow at once
            time.sleep(0.002)


def _lines(process: "subprocess.Popen[bytes]") -> Iterator[bytes]:
    """Until the command ends. Something that it left in the background may keep the pipe open for ever."""
    assert process.stdout
    rest, reads_after_end = b"", 2
    while reads_after_end:
        reads_after_end -= process.poll() is not None
        if select.select([process.stdout], [], [], 0.1)[0]:
            if not (chunk := os.read(process.stdout.fileno(), 1 << 16)):
                break
            *whole, rest = (rest + chunk).split(b"\n")
            yield from whole
            rest = rest[-(1 << 16) :]
    if rest:
        yield rest


def _window(session: Session) -> status.Window | None:
    """A closed session still has one, until the close has tidied up."""
    written = status.last_written(session.files) if locks.is_held(session.files.alive) else None
    return written.window if written else None


def _panes(session: Session, window: status.Window) -> list[tuple[str, int]]:
    """The panes of the session's window and their pids, with the agent's even if the user has moved it elsewhere."""
    try:
        rows = LightTmux(window.socket).rows(("list-panes", "-a"), "pane_id", "pane_pid", status.WINDOW_TAG)
    except CcmuxError:
        return []
    ours = [(pane, int(pid)) for pane, pid, *tag in rows if tag == [session.id] or int(pid) == window.launcher]
    return list(dict.fromkeys(ours))  # a window that several tmux sessions share is listed for each
