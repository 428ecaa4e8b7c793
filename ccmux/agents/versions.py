"""The oldest tmux, git and Claude Code that ccmux works with."""

import json
import os
import re
import shutil
import subprocess
import time
from typing import NamedTuple

from ccmux import paths, text
from ccmux.claude import program
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError
from ccmux.system import files, log
from ccmux.system.loose_json import parse_object


class Tool(NamedTuple):
    name: str
    command: tuple[str, str]
    minimum: tuple[int, ...]
    harm: str
    fix: str


TMUX = Tool("tmux", ("tmux", "-V"), (3, 2), "it has no popups", "install tmux 3.2a or later")
GIT = Tool("git", ("git", "--version"), (2, 38), "reopen and overlap would fail", "install git 2.38 or later")
CLAUDE = Tool("Claude Code", ("claude", "--version"), program.MINIMUM_VERSION, "the guard would fail", program.INSTALL)


class TooOld(CcmuxError):
    pass


def check(tool: Tool, patience: float = 30) -> str:
    """Ask the program itself. Returns its version."""
    if not shutil.which(tool.command[0]):
        raise CcmuxError(f"{tool.command[0]} is not on PATH", tool.fix)
    done = subprocess.run(
        tool.command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=patience, cwd="/"
    )
    found = re.search(r"(\d+(?:\.\d+)+)[a-z]?", done.stdout)
    if done.returncode or not found:
        said = text.one_line(done.stderr or done.stdout, 200)
        raise CcmuxError(f"`{' '.join(tool.command)}` gave no version: {said}", tool.fix)
    if tuple(map(int, found[1].split("."))) < tool.minimum:
        minimum = ".".join(map(str, tool.minimum))
        raise TooOld(f"{tool.name} {found[0]} is older than {minimum}, so {tool.harm}", tool.fix)
    return found[0]


def require(settings: Config) -> None:
    """Refuse a program that is too old. One that has passed is asked again when its file changes, and each day."""
    cache = paths.cache_dir() / "versions.json"
    passed: dict[str, object] = {}
    with log.suppress(OSError):
        passed = parse_object(cache.read_bytes()) if cache.exists() else {}
    for tool in (TMUX, GIT) if settings.guard.allow_unguarded else (TMUX, GIT, CLAUDE):
        if not (path := shutil.which(tool.command[0])):
            continue  # whoever runs it says so
        found = os.stat(path)  # a version manager's shim stays the same, hence the day
        stamp = [os.path.realpath(path), found.st_size, found.st_ctime_ns, tool.minimum, time.time() // 86400]
        if passed.get(tool.name) != repr(stamp):
            try:
                check(tool, patience=10)
            except TooOld:
                raise
            except (CcmuxError, OSError, subprocess.TimeoutExpired) as error:  # a build of one's own may name none
                log.failure(error)
            passed[tool.name] = repr(stamp)
            with log.suppress(OSError):
                files.write(cache, json.dumps(passed))
