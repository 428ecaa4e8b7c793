"""What a session has changed."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from ccmux import isolation
from ccmux.sessions.lifecycle import Phase
from ccmux.sessions.record import Session
from ccmux.system import log
from ccmux.system.git import Git, GitError

# In `git status --porcelain=v2`, how many fields stand before the path in each kind of entry.
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}


@dataclass(frozen=True)
class Changes:
    uncommitted: list[str]
    ahead: int  # commits that the target lacks
    behind: int


def uncommitted(session: Session) -> list[str]:
    return _status(session)[1]


def of_all(sessions: Sequence[Session]) -> list[Changes | GitError | None]:
    """None for a session that has no worktree to look at."""
    with ThreadPoolExecutor(4) as pool:
        tips = {repo: pool.submit(Git(repo).branches) for repo in {session.repo for session in sessions}}
        return list(pool.map(lambda session: _of(session, tips[session.repo]), sessions))


def _of(session: Session, tips: Future[dict[str, str]]) -> Changes | GitError | None:
    if session.phase is not Phase.OPEN or not (session.worktree / ".git").exists():
        return None
    try:
        head, changed = _status(session)
        target = tips.result().get(session.target or "", session.base)
        if head == target:
            return Changes(changed, 0, 0)
        counts = isolation.of(session).git().run("rev-list", "--left-right", "--count", f"{target}...{head}")
    except GitError as error:
        log.failure(error)
        return error
    behind, ahead = map(int, counts.split())
    return Changes(changed, ahead, behind)


def _status(session: Session) -> tuple[str, list[str]]:
    """The commit of HEAD, and the uncommitted paths."""
    # Untracked files are asked for by name, because status.showUntrackedFiles can hide them.
    options = ["--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=normal"]
    entries = isolation.of(session).git().entries("status", *options)
    changed = [entry.split(" ", _FIELDS_BEFORE_PATH[entry[0]])[-1] for entry in entries if entry[0] != "#"]
    return entries[0].removeprefix("# branch.oid "), changed
