"""A session's worktree: making it, proving that it is ours, and running git in it."""

import contextlib
import dataclasses
import os
from pathlib import Path

from ccmux import paths
from ccmux.errors import CcmuxError
from ccmux.sandbox import box, hardening
from ccmux.sessions import store
from ccmux.sessions.store import Session
from ccmux.system.git import Git
from ccmux.worktrees.branches import Start


class InvalidWorktree(CcmuxError):
    pass


def git_of(session: Session) -> Git:
    """The only way to run git in a session's worktree. It never falls through to a repository above it."""
    if not session.sandboxed:
        return Git.confined_to(session.worktree)
    own = registration(session) or os.devnull
    return hardening.git(session.worktree, session.files, f"--git-dir={own}", f"--work-tree={session.worktree}")


def git_at(session: Session, folder: Path) -> Git:
    """git for any other folder in which the session's commits are checked out, merged or pushed."""
    return hardening.git(folder, session.files) if session.sandboxed else Git(folder)


def collect(session: Session, *, closing: bool = False) -> list[str]:
    """Make sure that a sandbox's commits are on the session's branch. Returns what to tell the user."""
    sandbox = box.load(session.files) if session.sandboxed and session.phase != "closed" else None
    if not sandbox or not session.git_dir.exists():
        return []
    from ccmux.sandbox import commits

    sandbox = sandbox._replace(branch=session.branch, registration=str(registration(session) or ""))
    return commits.carry(sandbox) + (commits.keep_the_rest if closing else commits.stray_head)(sandbox)


def release(session: Session) -> None:
    """Take out of the project's git config what a sandbox put there. Call it once the worktree is gone."""
    with contextlib.suppress(box.Unavailable):  # what is left names a file that is gone, and git passes over it
        if (sandbox := box.load(session.files)) and not os.path.exists(sandbox.registration):
            hardening.unprotect(session.git_dir, Path(sandbox.registration))


def sandbox_at(folder: Path) -> Session | None:
    """The sandboxed session in whose worktree a folder lies, as it is written or as its links lead."""
    ways = (folder, Path(os.path.realpath(folder)))
    sandboxed = (session for session in store.opened() if session.sandboxed)
    return next((one for one in sandboxed if any(way.is_relative_to(one.worktree) for way in ways)), None)


def is_in_the_way(place: Path) -> bool:
    """Whether anything but an empty folder lies where a worktree is to go."""
    return os.path.lexists(place) and (place.is_symlink() or not place.is_dir() or any(place.iterdir()))


def add(session: Session, start: Start, lock: int) -> None:
    # If we are killed, git keeps the lock, so that the next `new` does not clear up under its feet.
    git = dataclasses.replace(git_at(session, session.repo), keep_open=[lock])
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
    elif (own := registration(session)) and target_of(worktree / ".git", "gitdir: ") == own:
        return own
    else:
        fault = f"is not a registered worktree of {paths.tilde(session.repo)}"
    raise InvalidWorktree(
        f"{paths.tilde(worktree)} {fault}, so ccmux leaves it alone",
        f"if it or the repository was moved, run `git worktree repair` on it in {paths.tilde(session.repo)}",
    )


def registration(session: Session) -> Path | None:
    """The folder in which git keeps the worktree's HEAD and index. It can outlast the worktree."""
    link = session.worktree.resolve() / ".git"
    return next((own for own in session.git_dir.glob("worktrees/*") if target_of(own / "gitdir") == link), None)


def target_of(pointer: Path, prefix: str = "") -> Path | None:
    """Where one of git's one-line pointer files leads."""
    if pointer.is_symlink() or not pointer.is_file():
        return None
    line = os.fsdecode(pointer.read_bytes()).rstrip("\r\n").removeprefix(prefix)
    target = pointer.parent / line
    return target.parent.resolve() / target.name
