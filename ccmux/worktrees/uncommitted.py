"""Copying a checkout's uncommitted work into new worktrees, as it is staged. The checkout is not changed."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from ccmux import isolation
from ccmux.reporter import Reporter
from ccmux.sessions.record import Session
from ccmux.system.git import Git
from ccmux.worktrees import nested, snapshot


class Work(NamedTuple):
    head: str
    copy_to: Callable[[Session], None]  # whose worktree is at `head`


@contextlib.contextmanager
def of(git: Git, git_dir: Path, reporter: Reporter) -> Iterator[Work]:
    """The work as it is now, in a session's worktree or else a checkout of the user's."""
    with snapshot.scratch(git_dir) as scratch:
        head, tree = git.run("rev-parse", "HEAD"), scratch.tree_at(git)
        options = ["--cached", "--binary", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty"]
        staged = git.attempt("diff-index", *options, "--ita-invisible-in-index", head).out

        def copy_to(session: Session) -> None:
            ours = isolation.of(session).git()
            try:
                scratch.seen_by(ours).run("read-tree", "--reset", "-u", "--no-recurse-submodules", tree)
            finally:
                # The index must not name an object that goes with the scratch store. A plain read-tree would forget
                # which files a sparse checkout leaves out.
                scratch.seen_by(ours).run("reset", "--quiet", "--mixed", "--no-refresh", head, "--")
            if staged and ours.attempt("apply", "--cached", "--whitespace=nowarn", stdin=staged).code:
                reporter.note("what was staged is copied, but not staged")
            ours.attempt("update-index", "-q", "--ignore-submodules", "--refresh")
            # A copy is sandboxed if its source is.
            for path in nested.copy(git, session.worktree, trusted=isolation.of(session).trusted):
                reporter.note(f"the repository {path} inside {git.folder.name} is not copied")

        yield Work(head, copy_to)
