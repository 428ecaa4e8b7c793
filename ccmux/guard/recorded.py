"""The rules, applied to a call in a transcript: no session, and no look at the disk, which has changed since."""

import contextlib
import os
from collections.abc import Mapping
from typing import NamedTuple

from ccmux.guard import judge
from ccmux.guard.case import Case
from ccmux.guard.rules import Finding
from ccmux.guard.shell.command import Command


class Review(NamedTuple):
    findings: list[Finding]
    commands: list[Command]  # a wrapper, then what it runs


def review(tool: str, arguments: Mapping[str, object], cwd: str) -> Review:
    """A call that is malformed breaks no rule: it never ran."""
    cwd = os.path.normpath(cwd) if cwd.startswith("/") else "/unknown/folder"
    home = _home_of(cwd)
    case = Case(cwd, home, None)
    with contextlib.suppress(judge.Malformed):
        judge.examine(case, tool, dict(arguments), cwd, {"HOME": home, "TMPDIR": "/tmp"})
    return Review(list(case.findings.values()), [command for command in case.commands if command.words])


def _home_of(cwd: str) -> str:
    """The transcript may come from another machine, or another user."""
    _, top, user, *_ = [*cwd.split("/"), ""]
    return f"/{top}/{user}" if top in ("home", "Users") and user else "/root" if top == "root" else "/home/user"
