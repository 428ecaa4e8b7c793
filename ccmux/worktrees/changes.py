"""What a session has changed."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from ccmux.sessions.store import Session
from ccmux.system.git import Git, GitError
from ccmux.worktrees.linked import git_of

# In `git status --porcelain=v2`, how many fields stand before the path in each kind of entry.
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}


@dataclass(frozen=True)
class Changes:
    uncommitted: list[str]
    ahead: int  # commits that the target lacks
    behind: int


def uncommitted(session: Session) -> list[str]:
    return _status(session)[1]


def of_all(sessions: Sequence[Session]) -> list[Changes | None]:
    """None for a session that has no worktree to look at."""
    repos = {session.repo for session in sessions if session.phase == "open"}
    with ThreadPoolExecutor(4) as pool:
        tips = dict(zip(repos, pool.map(lambda repo: _branches(Git(repo)), repos), strict=True))
        return list(pool.map(lambda session: _of(session, tips.get(session.repo, {})), sessions))


def _branches(git: Git) -> dict[str, str]:
    try:
        return git.branches()
    except GitError:
        return {}


def _of(session: Session, tips: dict[str, str]) -> Changes | None:
    if session.phase != "open" or not tips:
        return None
    try:
        head, changed = _status(session)
        target = tips.get(session.target or "", session.base)
        if head == target:
            return Changes(changed, 0, 0)
        behind, ahead = git_of(session).run("rev-list", "--left-right", "--count", f"{target}...{head}").split()
    except GitError:
        return None
    return Changes(changed, int(ahead), int(behind))


def _status(session: Session) -> tuple[str, list[str]]:
    """The commit of HEAD, and the uncommitted paths."""
    # Untracked files are asked for by name, because status.showUntrackedFiles can hide them.
    options = ["--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=normal"]
    entries = git_of(session).entries("status", *options)
    changed = [entry.split(" ", _FIELDS_BEFORE_PATH[entry[0]])[-1] for entry in entries if entry[0] != "#"]
    return entries[0].removeprefix("# branch.oid "), changed
