"""What one session's sandbox is made of, and where its parts lie."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from ccmux import paths
from ccmux.errors import CcmuxError
from ccmux.system import files
from ccmux.system.loose_json import parse_object, record_of

# Inside. The way to a mount point must never pass a name that the agent can replace: bwrap would follow a link there.
HOME = "/sandbox/home"
CLAUDE = "/sandbox/claude"
GIT = "/sandbox/git"
SOCKET = "/sandbox/proxy"

Role = Literal["agent", "command"]  # only the agent reaches the model


class Unavailable(CcmuxError):
    """No sandbox can be applied, so nothing may start."""


def uid() -> int:
    """The user inside. Claude Code refuses to skip its permission prompts for root."""
    return os.getuid() or 1000


def gid() -> int:
    return os.getgid() or 1000


class Box(NamedTuple):
    """Written at each start, where the sandbox can't see it."""

    hidden: list[str]  # stays out of sight even if a folder above it is shown
    programs: list[str]  # Claude Code, and what it needs to start
    read_only: list[str]
    allow_domains: list[str]
    allow_server_tools: bool
    # Those above come from the config, and these from a session.
    folder: str = ""  # its files
    worktree: str = ""
    git_dir: str = ""  # the project's
    registration: str = ""  # the worktree's own folder in it
    branch: str = ""
    target: str | None = None
    objects: Sequence[str] = ()  # the project's object store and its alternates

    @property
    def files(self) -> paths.SessionFiles:
        return paths.SessionFiles(Path(self.folder))

    @property
    def home(self) -> Path:
        return self.files.sandbox / "home"

    @property
    def private_git(self) -> Path:
        return self.files.sandbox / "git"

    @property
    def fixtures(self) -> Path:
        """The small files that ccmux writes for bwrap to mount or read."""
        return self.files.sandbox / "fixtures"

    @property
    def lock(self) -> Path:
        """Held while its commits are carried, or the worktree's config is written."""
        return self.files.sandbox / "lock"

    def save(self) -> None:
        files.write(self.files.sandbox / "box.json", json.dumps(self._asdict()))


def load(where: paths.SessionFiles) -> Box | None:
    """None if the session has never started."""
    file = where.sandbox / "box.json"
    try:
        return record_of(Box, parse_object(file.read_bytes()))
    except FileNotFoundError:
        return None
    except TypeError:
        raise Unavailable(
            f"{paths.tilde(file)} is damaged", "to write it anew, end the session's window and run: ccmux restore"
        ) from None


def prefix(where: paths.SessionFiles, role: Role) -> list[str]:
    """Put before a command, this runs it in the session's sandbox."""
    return [*paths.module_command("ccmux.sandbox.host"), str(where.folder), role]
