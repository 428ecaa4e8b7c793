"""Running a project's teardown and preMerge commands in a session's worktree. The launcher runs its setup."""

import contextlib
import os
import select
import subprocess
from collections.abc import Callable, Iterator

from ccmux import config_schema, text
from ccmux.agents import environment, stop
from ccmux.config_schema import Config
from ccmux.reporter import Reporter
from ccmux.sessions import project_file
from ccmux.sessions.record import Session
from ccmux.system import processes
from ccmux.worktrees import linked


def teardown(settings: Config, session: Session) -> list[str]:
    return config_schema.commands(project_file.effective(settings, session.repo).teardown)


def run(session: Session, command: str, show: Callable[[str], None], env: dict[str, str] | None = None) -> int:
    """Run one of the project's commands in the worktree. Returns its exit status."""
    show(f"$ {command}")
    with subprocess.Popen(
        environment.shell_command(session, command),
        cwd=session.worktree,
        env=environment.of(session) | (env or {}),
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


def run_visibly(session: Session, command: str, reporter: Reporter) -> int:
    """As `run`, with the output in the agent's pane too."""
    window = stop.live_window(session)
    terminal = window and processes.terminal(window.launcher)
    with open(
        terminal or os.devnull, "wb", buffering=0, opener=lambda name, _: os.open(name, os.O_WRONLY | os.O_NOCTTY)
    ) as pane:

        def tell(line: str) -> None:
            reporter.progress(line)
            with contextlib.suppress(OSError):  # the window may be gone
                pane.write(f"{text.plain(line)}\n".encode())

        return run(session, command, tell)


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


def run_shell(session: Session) -> None:
    """The user's shell, on our terminal, as the project's commands would run."""
    linked.validate(session)
    greeting = 'echo "The worktree of $CCMUX_SESSION. Exit to go back."; exec "${SHELL:-/bin/sh}"'
    subprocess.call(environment.shell_command(session, greeting), cwd=session.worktree, env=environment.of(session))
