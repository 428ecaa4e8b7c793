"""Finding, asking after and ending processes."""

import contextlib
import os
import time
from collections.abc import Iterable
from pathlib import Path

import psutil

from ccmux.system import log


def descendants(pid: int) -> list[psutil.Process]:
    try:
        return psutil.Process(pid).children(recursive=True)
    except psutil.NoSuchProcess:
        return []


def family(pid: int) -> list[psutil.Process]:
    try:
        return [psutil.Process(pid), *descendants(pid)]
    except psutil.NoSuchProcess:
        return []


def marked(variable: str, value: str, folder: Path) -> list[psutil.Process]:
    """Processes that carry a variable and work in a folder: daemons that have left their parent are among them."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):  # it has ended, or is not ours
            if Path(process.cwd()).is_relative_to(folder) and process.environ().get(variable) == value:
                found.append(process)
    return found


def ancestors_environments() -> list[dict[str, str]]:
    found = []
    for process in psutil.Process().parents():
        with contextlib.suppress(psutil.Error, OSError):  # it has ended, or is not ours
            found.append(process.environ())
    return found


def ancestors_arguments() -> list[str]:
    found = []
    for process in psutil.Process().parents():
        with contextlib.suppress(psutil.Error, OSError):  # it has ended, or is not ours
            found += process.cmdline()
    return found


def is_running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def started_at(pid: int) -> float | None:
    """None if no live process has this pid."""
    try:
        process = psutil.Process(pid)
        return process.create_time() if is_running(process) else None
    except psutil.Error:
        return None


def terminal(pid: int) -> str | None:
    try:
        return psutil.Process(pid).terminal()
    except psutil.Error:
        return None


def end(processes: Iterable[psutil.Process], grace: float = 3) -> None:
    """Ask the processes to end, and kill those that don't. This process is spared."""
    left = [process for process in set(processes) if process.pid != os.getpid()]
    for stop in (psutil.Process.terminate, psutil.Process.kill):
        for process in left:
            with log.suppress(psutil.AccessDenied), contextlib.suppress(psutil.NoSuchProcess):
                stop(process)
        deadline = time.monotonic() + grace
        while (left := list(filter(is_running, left))) and time.monotonic() < deadline:
            time.sleep(0.01)
