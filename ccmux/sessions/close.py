"""Closing a session without losing any of its work."""

import time
from collections.abc import Callable

from ccmux import text
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError
from ccmux.sessions import changes, projects, status, stop, store, worktrees
from ccmux.sessions.store import Session
from ccmux.system import files
from ccmux.system.git import Git


def close(settings: Config, session: Session, show: Callable[[str], None]) -> Session:
    """Remove the worktree and the window. The branch stays."""
    window = status.read(session).window
    if session.phase == "open":
        _check(session)
        stop.end_processes(session)
        stop.tear_down(settings, session, show)
        with projects.locked(session.git_dir):
            _check(session)  # the agent may have written more before it ended
            Git(session.repo).run("worktree", "remove", "--", session.worktree)
        files.remove_empty_parents(session.worktree, session.worktree.parents[session.name.count("/") + 1])
    closed = store.update(session, phase="closed", closed_at=time.time())
    if window:
        stop.close_window(session, window)
    return closed


def _check(session: Session) -> None:
    worktrees.validate(session)
    if dirty := changes.uncommitted(session):
        raise CcmuxError(
            f"{session.name} has {text.count(len(dirty), 'uncommitted file')} ({text.some(dirty)})", "commit them"
        )
    if not worktrees.git_of(session).current_branch():
        raise CcmuxError(f"{session.name} is on a detached HEAD", "put its commits on a branch: git switch -c NAME")
