"""Finishing or undoing a creation. It is the part of `recover` that `new` needs, and loads far less."""

import dataclasses
import os
import shutil
import stat
from pathlib import Path

from ccmux import isolation
from ccmux.agents import start
from ccmux.checkpoints.artifacts import made_by_tool
from ccmux.sessions import store
from ccmux.sessions.lifecycle import Intent, Phase
from ccmux.sessions.record import Session
from ccmux.system import trees
from ccmux.system.git import Git
from ccmux.worktrees import heads, ignored_copies, linked, relocation


def settle_all(git_dir: Path) -> None:
    """The caller holds the project's lock, so whoever was making a session of it is gone."""
    for session in store.unfinished():
        if (session.intent, session.git_dir) == (Intent.CREATE, git_dir):
            # Once the launcher has reported, the session is whole, even if its creator died before it could say so.
            if session.files.status.exists() or _was_worked_in(session):
                _finish_checkout(session)
                finish(session)
            else:
                undo(session)


def finish(session: Session) -> Session:
    relocation.note_shelf(session)
    return store.update(session, lambda now: dataclasses.replace(store.moved(now, Intent.CREATE), intent=None))


def undo(session: Session) -> None:
    start.abort(session)
    if not session.adopted and (admin_dir := session.admin_dir()):
        # By hand, because `git worktree remove` refuses one that is only half checked out.
        shutil.rmtree(session.worktree, ignore_errors=True)
        shutil.rmtree(admin_dir)
        isolation.of(session).release()
    relocation.remove_empty_folders(session)
    if session.owns_branch and session.git_dir.exists():
        (session.git_dir / "refs/heads" / f"{session.branch}.lock").unlink(missing_ok=True)
        Git(session.repo).best_effort("update-ref", "-d", f"refs/heads/{session.branch}", session.base)
    shutil.rmtree(session.files.folder, ignore_errors=True)
    if session.phase is Phase.QUEUED:
        store.save(dataclasses.replace(session, intent=None, base="", owns_branch=False, port=0))
    else:
        store.forget(session)


def _was_worked_in(session: Session) -> bool:
    """Someone may have found the stray worktree and used it."""
    try:
        admin_dir = linked.validate(session)
    except linked.InvalidWorktree:
        return False
    git = isolation.of(session).git()
    # git writes the index when the checkout is complete. Before that, every file looks changed.
    if (admin_dir / "index").exists() and (
        git.commit_of("HEAD") != session.base or git.run("status", "--porcelain", "--untracked-files=normal")
    ):
        return True

    tracked = {".git", *heads.git_in(session).entries("ls-tree", "-r", "-z", "--name-only", session.base)}

    def skip(path: str, found: os.stat_result) -> bool:
        return path in tracked or (stat.S_ISDIR(found.st_mode) and made_by_tool(session.worktree / path))

    others = [entry for entry in trees.walk(session.worktree, skip) if stat.S_ISREG(entry[1].st_mode)]
    return len(ignored_copies.among(session, others)) < len(others)


def _finish_checkout(session: Session) -> None:
    """If git was killed too. No file that is there is overwritten."""
    if (admin_dir := session.admin_dir()) and not (admin_dir / "index").exists():
        for name in ("index.lock", "locked"):
            (admin_dir / name).unlink(missing_ok=True)
        isolation.of(session).git().run("read-tree", "HEAD")
        isolation.of(session).git().attempt("checkout-index", "--all", "--quiet")
