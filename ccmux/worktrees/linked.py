"""A session's worktree: making it, and proving that it is ours."""

import dataclasses
import os
from pathlib import Path

from ccmux import isolation, paths
from ccmux.errors import CcmuxError
from ccmux.sessions import projects
from ccmux.sessions.record import Session
from ccmux.system import files
from ccmux.system.git import Git
from ccmux.worktrees.branches import Start


class InvalidWorktree(CcmuxError):
    pass


def is_in_the_way(place: Path) -> bool:
    """Whether anything but an empty folder lies where a worktree is to go."""
    return os.path.lexists(place) and (place.is_symlink() or not place.is_dir() or any(place.iterdir()))


def register(session: Session, start: Start, lock: int, like: Path | None = None) -> None:
    """Make the branch and an empty worktree. It is as sparse as the checkout that it is `like`, or the main one."""
    git = _holding(isolation.of(session).git_at(like or _main(session)), lock)
    what = ["--no-track", "-b", start.branch] if start.is_new else []
    at = start.commit if start.is_new else start.branch
    git.run("worktree", "add", "--quiet", "--no-checkout", *what, "--", session.worktree, at)
    if start.upstream:
        git.run("branch", "--quiet", f"--set-upstream-to={start.upstream}", "--", start.branch)


def check_out(session: Session, lock: int) -> None:
    _lend_keys(session, validate(session))
    git = _holding(isolation.of(session).git(), lock)
    if not git.maybe("config", "checkout.workers"):
        git = git.with_options("-c", "checkout.workers=0")  # one for each core
    git.run("reset", "--hard", "--quiet", "--no-recurse-submodules")


def run_hook(session: Session, commit: str, lock: int) -> None:
    """As `git worktree add` does, run the main checkout's post-checkout hook: the branch's may be a stranger's."""
    isolated = isolation.of(session)
    if not isolated.trusted:
        return
    folder = Git(_main(session)).run("rev-parse", "--path-format=absolute", "--git-path", "hooks")
    git = _holding(isolated.git(), lock).with_options("-c", f"core.hooksPath={folder}")
    done = git.attempt("hook", "run", "--ignore-missing", "post-checkout", "--", "0" * len(commit), commit, "1")
    if done.code:
        said = [*done.err.strip().splitlines()[-20:], f"mend it, and try again; it is in {paths.tilde(folder)}"]
        raise CcmuxError(f"the post-checkout hook failed with status {done.code}", "\n  ".join(said))


def set_up_unregistered(session: Session, admin_dir: Path, checkout: Path, head: str) -> None:
    """Make an empty checkout that the repository has no record of, so that it can be deleted at any time."""
    files.write(admin_dir / "commondir", bytes(session.git_dir) + b"\n")
    files.write(admin_dir / "HEAD", os.fsencode(f"{head}\n"))
    files.write(checkout / ".git", b"gitdir: " + bytes(admin_dir) + b"\n")
    _lend_keys(session, admin_dir)


def _main(session: Session) -> Path:
    return projects.main_checkout(session.repo) or session.repo


def _holding(git: Git, lock: int) -> Git:
    """If we are killed, git keeps the lock, so that the next `new` does not clear up under its feet."""
    return dataclasses.replace(git, keep_open=[lock])


def _lend_keys(session: Session, admin_dir: Path) -> None:
    """git-crypt looks in each worktree's own git dir.

    A copy would end up in the trash, and through a link to the folder `git-crypt lock` would delete the user's key.
    """
    if not isolation.of(session).trusted:
        return
    for key in (*session.git_dir.glob("git-crypt/keys/*"), *session.git_dir.glob("worktrees/*/git-crypt/keys/*")):
        link = admin_dir / "git-crypt/keys" / key.name
        if key.is_file() and not os.path.lexists(link):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(key.resolve())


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
    elif (admin_dir := session.admin_dir()) and files.read_pointer(worktree / ".git", "gitdir: ") == admin_dir:
        return admin_dir
    else:
        fault = f"is not a registered worktree of {paths.tilde(session.repo)}"
    raise InvalidWorktree(
        f"{paths.tilde(worktree)} {fault}, so ccmux leaves it alone",
        f"if it or the repository was moved, run `git worktree repair` on it in {paths.tilde(session.repo)}",
    )
