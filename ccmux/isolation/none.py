"""The agent runs as the user, under the guard alone."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ccmux import paths
from ccmux.checkpoints.store import plain_git
from ccmux.claude import backends, folders, program
from ccmux.config_schema import Config
from ccmux.reporter import Reporter
from ccmux.sandbox.box import Role
from ccmux.sessions.record import Session
from ccmux.system.git import Git


class NoIsolation:
    trusted, sandbox_id = True, ""
    description = "not sandboxed (its commands run as you, without asking, under the guard)"

    def __init__(self, session: Session) -> None:
        self._session = session
        self.claude_dir = self.inner_claude_dir = folders.config_dir()
        self.inner_home, self.inner_git_dir = Path.home(), session.git_dir
        self.safe_folder, self.bytecode = session.worktree, paths.ccmux_dir() / "bytecode"

    def git(self) -> Git:
        return Git.confined_to(self._session.worktree)

    def git_at(self, folder: Path) -> Git:
        return Git(folder)

    def agent_git(self, admin_dir: Path) -> tuple[list[str], Path]:
        return plain_git(admin_dir, "-C", str(self._session.worktree), "--work-tree=."), admin_dir

    def nested_git(self, folder: Path) -> Git | None:
        return Git.confined_to(folder)

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        return dict(env)

    def claude_settings(self, settings: Config, env: Mapping[str, str]) -> tuple[Mapping[str, str], Mapping[str, Any]]:
        return env, backends.overrides(settings, self._session.llm)

    def prefix(self, role: Role) -> list[str]:
        return []

    def check(self, settings: Config) -> None:
        pass

    def prepare(self, settings: Config, admin_dir: Path, reporter: Reporter) -> str:
        return program.find()

    def lend(self, conversation: str) -> str:
        return conversation

    def collect(self, reporter: Reporter, *, closing: bool = False) -> None:
        pass

    def release(self) -> None:
        pass

    def discard(self) -> None:
        pass
