"""What an agent is shut in: nothing, or a sandbox. Each kind has a file, and no other code tells them apart."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from ccmux.config_schema import Config
from ccmux.isolation.none import NoIsolation
from ccmux.reporter import Reporter
from ccmux.sandbox.box import Role
from ccmux.sessions.record import Session
from ccmux.system.git import Git


class Isolation(Protocol):
    trusted: bool  # the agent acts as the user: it may have their secrets, and what it writes may be run out here
    description: str
    sandbox_id: str  # what the history calls its Claude Code folder; empty for the user's own
    claude_dir: Path  # where its Claude Code keeps the registry and the transcripts
    safe_folder: Path  # for our own programs to work in
    bytecode: Path  # the guard's cache
    # As the agent sees them.
    inner_home: Path
    inner_claude_dir: Path
    inner_git_dir: Path

    def git(self) -> Git:
        """The only way to run git in the worktree. It never falls through to a repository above it."""

    def git_at(self, folder: Path) -> Git:
        """git for any other folder in which the session's commits are checked out, merged or pushed."""

    def agent_git(self, admin_dir: Path) -> tuple[list[str], Path]:
        """The command that runs git on the agent's own HEAD and index, and the git dir that holds them."""

    def nested_git(self, folder: Path) -> Git | None:
        """git for a repository inside the worktree, if that is safe."""

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        """For what is started in the pane."""

    def claude_settings(self, settings: Config, env: Mapping[str, str]) -> tuple[Mapping[str, str], Mapping[str, Any]]:
        """The variables and the further keys that may go into the agent's settings file."""

    def prefix(self, role: Role) -> list[str]:
        """Put before a command, this runs it where the agent is."""

    def check(self, settings: Config) -> None:
        """Raises if it can't be applied."""

    def prepare(self, settings: Config, admin_dir: Path, reporter: Reporter) -> str:
        """Make ready for a start. Returns the path of Claude Code."""

    def lend(self, conversation: str) -> str:
        """What `--resume` takes for a conversation to fork from."""

    def collect(self, reporter: Reporter, *, closing: bool = False) -> None:
        """Make sure that the agent's commits are on the session's branch."""

    def release(self) -> None:
        """Take back what `prepare` did to the project. Call it once the worktree is gone."""

    def discard(self) -> None:
        """Delete what a closed session kept only for a reopen."""


def of(session: Session) -> Isolation:
    if not session.sandboxed:
        return NoIsolation(session)
    from ccmux.isolation.sandbox import Sandbox  # a whole package, which most commands never need

    return Sandbox(session)
