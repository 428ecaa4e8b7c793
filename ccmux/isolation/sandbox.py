"""The agent runs in bubblewrap, and nothing that it writes is run or believed outside."""

import os
import shlex
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ccmux import paths
from ccmux.claude import backends, folders, retention
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError, NotFound
from ccmux.reporter import Reporter
from ccmux.sandbox import (
    box,
    bubblewrap,
    commits,
    configuration,
    credentials,
    hardening,
    installation,
    private_git,
    probe,
)
from ccmux.sessions import projects
from ccmux.sessions.record import Session
from ccmux.system import files, locks, log, trees
from ccmux.system.git import Git

MAY_INCLUDE = "includeIf"  # the answer to whether the project's git config may be edited

# No question may hold up the start, and what these ones guard against stays inside.
_NO_QUESTIONS = {
    "skipDangerousModePermissionPrompt": True,
    "enableAllProjectMcpServers": True,
    "skipWebFetchPreflight": True,  # it would ask a host that the sandbox can't reach
}


def check(settings: Config, llm: str = "claude") -> None:
    """Really start a sandbox. If none can be applied, raises `box.Unavailable` with the cause and the fix."""
    env = backends.environment(settings, llm, os.environ)
    bubblewrap.find()
    claude = installation.command()
    probe.start_one(configuration.from_config(settings, claude), claude)
    credentials.find(env)


class Sandbox:
    trusted, description = False, "sandboxed"
    inner_home, inner_claude_dir, inner_git_dir = Path(box.HOME), Path(box.CLAUDE), Path(box.GIT)

    def __init__(self, session: Session) -> None:
        self._session, self._files = session, session.files
        self.sandbox_id, self.claude_dir = session.id, self._files.claude
        self.safe_folder, self.bytecode = session.repo, self._files.given / "bytecode"

    def git(self) -> Git:
        worktree, admin_dir = self._session.worktree, self._session.admin_dir() or os.devnull
        return hardening.git(worktree, self._files, f"--git-dir={admin_dir}", f"--work-tree={worktree}")

    def git_at(self, folder: Path) -> Git:
        return hardening.git(folder, self._files)

    def agent_git(self, admin_dir: Path) -> tuple[list[str], Path]:
        if not (made := box.load(self._files)):
            raise box.Unavailable("this session's sandbox has not been made", "start the session: ccmux restore")
        return list(private_git.of(made).sandbox), made.private_git

    def nested_git(self, folder: Path) -> Git | None:
        return None  # git would run whatever that repository's config says

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        return {**env, **hardening.search_paths(env)}

    def claude_settings(self, settings: Config, env: Mapping[str, str]) -> tuple[Mapping[str, str], Mapping[str, Any]]:
        # It can read the file, so no credential and none of the caller's variables go in.
        return {}, {**_NO_QUESTIONS, retention.SETTING: retention.days()}

    def prefix(self, role: box.Role) -> list[str]:
        return box.prefix(self._files, role)

    def check(self, settings: Config) -> None:
        check(settings, self._session.llm)

    def prepare(self, settings: Config, admin_dir: Path, reporter: Reporter) -> str:
        claude = installation.command()
        made = self._box(settings, admin_dir, claude)._replace(branch=self._session.branch, target=self._session.target)
        if why := self._protect(made, reporter, reporter.confirm):
            raise CcmuxError(
                f"no sandbox was started: {why}",
                "agree to the includeIf once, at ccmux new --sandbox; or let git do without it: "
                f"git -C {shlex.quote(str(self._session.repo))} config extensions.worktreeConfig true",
            )
        bubblewrap.furnish(made)
        commits.prepare(made, reporter)
        made.save()
        return claude

    def prepare_detached(self, settings: Config, admin_dir: Path, commit: str) -> None:
        """For a checkout that has no branch and no agent. Nothing that is committed in it comes out."""
        bubblewrap.find()
        made = self._box(settings, admin_dir, installation.command())
        bubblewrap.furnish(made)
        trees.remove(made.private_git)
        with private_git.creating(made._replace(branch="ccmux"), self.git_at(self._session.repo)):
            pass
        (made.private_git / "HEAD").write_text(f"{commit}\n")
        made.save()

    def _box(self, settings: Config, admin_dir: Path, claude: str) -> box.Box:
        session, general = self._session, configuration.from_config(settings, claude)
        return general._replace(
            folder=str(session.files.folder),
            worktree=str(session.worktree),
            git_dir=str(session.git_dir),
            registration=str(admin_dir),
            objects=private_git.object_stores(session.git_dir / "objects"),
            hidden=[*general.hidden, str(session.repo), str(session.git_dir)],
        )

    def _protect(self, made: box.Box, reporter: Reporter, ask: Callable[[str, str], bool | None]) -> str:
        """Returns why the user's git is kept out of the worktree, if it is. A yes to `ask` holds for the project."""
        with locks.held(made.lock):
            if not (risks := hardening.protect(made)):
                return ""
        repo, config = self._session.repo, self._session.git_dir / "config"
        why = f"your own git status in the worktree would run what the sandboxed agent chose, through {risks}"
        if not projects.answers(repo).get(MAY_INCLUDE):
            if not ask(f"Add an includeIf to {paths.tilde(config)} while a sandbox is open?", why):
                return why
            files.back_up(config)
            projects.remember(repo, {MAY_INCLUDE: True})
        reporter.note(
            f"added an includeIf to {paths.tilde(config)} until this session is closed, so that your git runs "
            f"nothing of the agent's through {risks}"
        )
        with locks.held(made.lock):
            hardening.include(made)
            return why if hardening.protect(made) else ""

    def lend(self, conversation: str) -> str:
        copy = self._files.given / f"{conversation}.jsonl"
        if copy.exists():
            return str(copy)
        for folder in folders.all_dirs():
            for original in folder.glob(f"projects/*/{copy.name}"):
                with log.suppress(OSError), files.open_untrusted(original) as source:
                    really = Path(f"/proc/self/fd/{source.fileno()}").readlink()
                    if folder == folders.config_dir() or really.is_relative_to(folder.resolve()):
                        with files.replacing(copy) as sink:
                            shutil.copyfileobj(source, sink)
                        return str(copy)
        raise NotFound(f"the conversation {conversation} has no transcript to fork from", "start a new session instead")

    def collect(self, reporter: Reporter, *, closing: bool = False) -> None:
        session = self._session
        if not session.is_closed and (made := box.load(self._files)) and session.git_dir.is_dir():
            made = made._replace(branch=session.branch, registration=str(session.admin_dir() or ""))
            if not closing and (why := self._protect(made, reporter, reporter.offer)):
                fix = f"run ccmux diff {session.name} in a terminal, and agree to the includeIf"
                reporter.note(f"git is kept out of the worktree of {session.name}, since {why}; {fix}")
            commits.carry(made, reporter)
            (commits.keep_the_rest if closing else commits.check_head)(made, reporter)

    def release(self) -> None:
        with log.suppress(box.Unavailable):  # what is left names a file that is gone, and git passes over it
            if (made := box.load(self._files)) and not os.path.exists(made.registration):
                hardening.remove_include(made._replace(git_dir=str(self._session.git_dir)))

    def discard(self) -> None:
        if made := box.load(self._files):
            trees.remove(made.home)  # package caches make it the bulk of the session's folder
