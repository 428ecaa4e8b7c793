"""Telling a server that an agent has left listening from work that it waits for."""

import contextlib
import os
import re
from pathlib import Path

import psutil

from ccmux.system import processes

# Tests listen too, for a browser or a fixture's sake.
_WORK = re.compile(
    r"(?i)(py|vi|unit|run)?tests?(:.*)?|jest|mocha|playwright|cypress|karma|rspec|tox|nox|e2e|bench|build"
    r"|.*[._-](test|spec)s?(\.\w+)?|test[_-].*"
)
_FIRST_EPHEMERAL = 32768
_LISTEN = "0A"


def ports(root: int, sign: str) -> list[int]:
    """What the tasks below a process listen on, or nothing unless each is a server. A task's command has the sign."""
    found: set[int] = set()
    with contextlib.suppress(psutil.Error, OSError):  # one has just ended: the next look will tell
        tasks = {one.pid: one for one in processes.descendants(root) if sign in " ".join(one.cmdline())}
        for task in (one for one in tasks.values() if one.ppid() not in tasks):
            family = [one for one in processes.family(task.pid) if processes.is_running(one)]
            words = [word for one in family if one.pid not in tasks for word in " ".join(one.cmdline()).split()]
            # A port that the kernel chose is no address for a person.
            named = {*re.findall(r"\d+", " ".join(words)), os.environ.get("CCMUX_PORT")}
            its = {port for one in family for port in _listening(one) if port < _FIRST_EPHEMERAL or str(port) in named}
            if not its or any(_WORK.fullmatch(os.path.basename(word)) for word in words):
                return []
            found |= its
        return sorted(found)
    return []


def _listening(process: psutil.Process) -> set[int]:
    if not psutil.LINUX:
        return {one.laddr.port for one in process.net_connections("tcp") if one.status == psutil.CONN_LISTEN}
    # psutil reads the table of our own network, and a sandbox has another.
    folder = Path(f"/proc/{process.pid}")
    opened = {os.path.basename(os.path.realpath(link)) for link in (folder / "fd").iterdir()}
    if not any(name.startswith("socket:") for name in opened):
        return set()
    rows = [line.split() for table in folder.glob("net/tcp*") for line in table.read_text().splitlines()[1:]]
    return {int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == _LISTEN and f"socket:[{row[9]}]" in opened}
