"""A session's worktree: making it, and proving that it is ours."""

import dataclasses
import os
from pathlib import Path

from ccmux import isolation, paths
from ccmux.errors import CcmuxError
from ccmux.sessions.record import Session
from ccmux.system.files import read_pointer
from ccmux.worktrees.branches import Start


class InvalidWorktree(CcmuxError):
    pass


def is_in_the_way(place: Path) -> bool:
    """Whether anything but an empty folder lies where a worktree is to go."""
    return os.path.lexists(place) and (place.is_symlink() or not place.is_dir() or any(place.iterdir()))


def add(session: Session, start: Start, lock: int) -> None:
    # If we are killed, git keeps the lock, so that the next `new` does not clear up under its feet.
    git = dataclasses.replace(isolation.of(session).git_at(session.repo), keep_open=[lock])
    what = ["--no-track", "-b", start.branch] if start.is_new else []
    git.run("worktree", "add", "--quiet", *what, "--", session.worktree, start.commit if start.is_new else start.branch)
    if start.upstream:
        git.run("branch", "--quiet", f"--set-upstream-to={start.upstream}", "--", start.branch)


def validate(session: Session) -> Path:
    """Prove that the folder is a registered linked worktree of the session's repository. Returns its own git dir."""
    worktree = session.worktree
    if session.repo.is_relative_to(worktree.resolve()) or session.git_dir.is_relative_to(worktree.resolve()):
        fault = "is the main checkout, or holds it"
    elif not os.path.lexists(worktree):
        raise InvalidWorktree(
            f"the worktree of {session.name} is gone ({paths.tilde(worktree)})", "tidy up: ccmux prune"
        )
    elif worktree.is_symlink():
        fault = "is a symlink"
    elif (admin_dir := session.admin_dir()) and read_pointer(worktree / ".git", "gitdir: ") == admin_dir:
        return admin_dir
    else:
        fault = f"is not a registered worktree of {paths.tilde(session.repo)}"
    raise InvalidWorktree(
        f"{paths.tilde(worktree)} {fault}, so ccmux leaves it alone",
        f"if it or the repository was moved, run `git worktree repair` on it in {paths.tilde(session.repo)}",
    )
