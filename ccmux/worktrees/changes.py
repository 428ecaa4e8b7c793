"""What a session has changed."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from ccmux import isolation
from ccmux.sessions.lifecycle import Phase
from ccmux.sessions.record import Session
from ccmux.system import log
from ccmux.system.git import Git, GitError
from ccmux.worktrees import lineage

# In `git status --porcelain=v2`, how many fields stand before the path in each kind of entry.
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}


@dataclass(frozen=True)
class Changes:
    uncommitted: list[str]
    ahead: int  # commits that would land
    behind: int


def uncommitted(session: Session) -> list[str]:
    return _status(session)[1]


def ignored(git: Git, paths: Iterable[str]) -> list[str]:
    """Those of the paths that the checkout ignores. They need not exist."""
    listing = "".join(f"./{path}\0" for path in paths)  # else a leading colon would be magic
    answer = git.attempt("check-ignore", "-z", "--stdin", stdin=listing).out if listing else ""
    return [path.removeprefix("./") for path in answer.split("\0")[:-1]]


def of_all(sessions: Sequence[Session]) -> list[Changes | GitError | None]:
    """None for a session that has no worktree to look at."""
    with ThreadPoolExecutor(4) as pool:
        targets = {(session.repo, session.target) for session in sessions if session.phase is Phase.OPEN}
        tips = {(repo, target): pool.submit(lineage.target_tips, Git(repo), target) for repo, target in targets}
        return list(pool.map(lambda session: _of(session, tips.get((session.repo, session.target))), sessions))


def _of(session: Session, tips: Future[dict[str, str]] | None) -> Changes | GitError | None:
    if not tips or session.phase is not Phase.OPEN or not (session.worktree / ".git").exists():
        return None
    try:
        head, changed = _status(session)
        target, *upstream = list(tips.result().values()) or [session.base]
        if head == target:
            return Changes(changed, 0, 0)
        counts = isolation.of(session).git().run("rev-list", "--left-right", "--count", f"{target}...{head}")
        behind, ahead = map(int, counts.split())
        if ahead and (upstream or behind):  # a squash or a rebase leaves it behind
            ahead = len(lineage.unlanded(session, head, [target, *upstream]).commits)
    except GitError as error:
        log.failure(error)
        return error
    return Changes(changed, ahead, behind)


def _status(session: Session) -> tuple[str, list[str]]:
    """The commit of HEAD, and the uncommitted paths."""
    # Untracked files are asked for by name, because status.showUntrackedFiles can hide them.
    options = ["--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all"]
    entries = isolation.of(session).git().entries("status", *options)
    changed = [entry.split(" ", _FIELDS_BEFORE_PATH[entry[0]])[-1] for entry in entries if entry[0] != "#"]
    return entries[0].removeprefix("# branch.oid "), changed
