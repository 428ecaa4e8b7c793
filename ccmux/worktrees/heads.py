"""Where HEAD is, in a session's worktree and in the project's other checkouts."""

import os
from dataclasses import dataclass
from pathlib import Path

from ccmux import isolation
from ccmux.sessions.record import Session
from ccmux.system.git import Git

_OPERATIONS = {
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "MERGE_HEAD": "a merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "sequencer": "a cherry-pick or revert",
    "BISECT_LOG": "a bisect",
}
# While HEAD is detached for an operation, these name the branch that it will go back to.
RETURN_FILES = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")


@dataclass(frozen=True)
class Head:
    commit: str | None  # None on a branch that has no commit yet
    branch: str | None  # None if detached
    operation: str | None = None  # what git is in the middle of


def git_in(session: Session, git_dir: Path | None = None) -> Git:
    """For refs and objects: the project's, or those of a worktree's own git dir. It needs no checkout."""
    git_dir = git_dir or session.git_dir
    return isolation.of(session).git_at(git_dir).with_options(f"--git-dir={git_dir}")


def read(session: Session, admin_dir: Path) -> Head:
    git = git_in(session, admin_dir)
    return Head(git.commit_of("HEAD"), git.current_branch(), operation(admin_dir))


def is_readable(session: Session, admin_dir: Path) -> bool:
    """A crash can leave HEAD empty, and git then takes the folder for no git dir at all."""
    return not git_in(session, admin_dir).attempt("rev-parse", "--git-dir").code


def operation(admin_dir: Path) -> str | None:
    return next((what for name, what in _OPERATIONS.items() if (admin_dir / name).exists()), None)


def returns_to(admin_dir: Path) -> str | None:
    for name in RETURN_FILES:
        if (admin_dir / name).is_file():
            return os.fsdecode((admin_dir / name).read_bytes()).strip().removeprefix("refs/heads/")
    return None


def checkouts(session: Session) -> dict[str, Path]:
    """Each branch that is checked out, and where."""
    found, folder = {}, Path()
    for line in git_in(session).entries("worktree", "list", "--porcelain", "-z"):
        if line.startswith("worktree "):
            folder = Path(line.removeprefix("worktree "))
        elif line.startswith("branch "):
            # git names the git dir in place of the main checkout, if that is a submodule or was set apart from it.
            found[line.removeprefix("branch refs/heads/")] = session.repo if folder == session.git_dir else folder
    return found


def being_rewritten(session: Session) -> set[str]:
    """The branches that some checkout is rebasing or bisecting."""
    return set(filter(None, map(returns_to, (session.git_dir, *session.git_dir.glob("worktrees/*")))))


def reflog(git: Git, ref: str) -> list[tuple[str, str]]:
    """Each commit that the ref was moved to, with the reason; newest first."""
    listing = git.best_effort("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", ref, "--") or ""
    return [line.partition(" ")[::2] for line in listing.split("\n") if line]


def is_stray(session: Session, commit: str | None) -> bool:
    """Whether no branch or tag leads to the commit."""
    unreached = ("rev-list", "-1", "--ignore-missing", f"{commit}", "--not", "--branches", "--tags", "--remotes")
    return bool(commit and git_in(session).run(*unreached))
