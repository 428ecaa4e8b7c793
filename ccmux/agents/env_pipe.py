"""Passing a plan to a new pane through a named pipe, because it holds the caller's environment.

A pane inherits the tmux server's environment, and `tmux -e` would put secrets on a command line.
"""

import contextlib
import json
import os
import select
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ccmux import paths
from ccmux.errors import CcmuxError
from ccmux.system import log

_PATIENCE = 30
_OF_THE_TERMINAL = ("COLUMNS", "LINES", "TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TMUX", "TMUX_PANE")


@contextlib.contextmanager
def offering(folder: Path) -> Iterator[tuple[Path, Callable[[dict[str, Any], Callable[[], object]], None]]]:
    """A pipe to name on the pane's command line, and the function that sends a plan down it.

    That function waits until the plan is taken. It is given a test of whether the pane is still there.
    """
    pipe = folder / f"pipe-{os.urandom(4).hex()}"
    os.mkfifo(pipe, 0o600)
    # Open before the pane exists: a pane that finds no writer knows that we died, and leaves.
    descriptor = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)

    def send(plan: dict[str, Any], pane_exists: Callable[[], object]) -> None:
        unsent = json.dumps(plan).encode() + b"\n"
        started = checked = time.monotonic()
        while pipe.exists():
            if select.select([], [descriptor] if unsent else [], [], 0.004)[1]:
                unsent = unsent[os.write(descriptor, unsent) :]
            if time.monotonic() - checked > 1:
                checked = time.monotonic()
                if checked - started > _PATIENCE or not pane_exists():
                    raise CcmuxError("the new tmux pane did not start", "check the installation: ccmux doctor")

    try:
        yield pipe, send
    finally:
        os.close(descriptor)
        pipe.unlink(missing_ok=True)


@contextlib.contextmanager
def receiving(pipe: Path) -> Iterator[dict[str, Any]]:
    """The plan, with its environment now ours. The sender waits until the block ends. Exits if there is no sender."""
    try:
        with open(pipe, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            os.set_blocking(file.fileno(), True)
            plan: dict[str, Any] = json.loads(file.readline())
    except (FileNotFoundError, ValueError):
        raise SystemExit(0) from None
    env = {name: value for name, value in plan.pop("env").items() if name not in _OF_THE_TERMINAL}
    env |= {name: os.environ[name] for name in _OF_THE_TERMINAL if name in os.environ}
    os.environ.clear()
    os.environ.update(env)
    yield plan
    pipe.unlink(missing_ok=True)


def receiver(pipe: Path) -> list[str]:
    """The command for a pane whose plan is only a `command` to become, in a `folder` and with an `env`."""
    return [*paths.module_command("ccmux.agents.env_pipe"), str(pipe)]


def main(pipe: Path) -> None:
    log.catch_crashes()
    with receiving(pipe) as plan:
        os.chdir(plan["folder"])
    os.execvp(plan["command"][0], plan["command"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
