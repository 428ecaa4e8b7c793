"""All that a session has changed since its base: committed or not, new files too."""

import contextlib
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ccmux import isolation
from ccmux.checkpoints.store import Checkpoint, Store
from ccmux.errors import CcmuxError
from ccmux.sessions.lifecycle import Phase
from ccmux.sessions.record import Session
from ccmux.system.git import Git, GitError
from ccmux.worktrees import heads, lineage, linked, snapshot

# In `git status --porcelain=v2`: an untracked repository, or a submodule with modified or untracked files.
_NESTED = re.compile(r"\? (.+)/|1 .. S.(?:M.|.U) (?:\S+ ){5}(.+)", re.DOTALL)

APPLICABLE = ("--binary", "--src-prefix=a/", "--dst-prefix=b/")

Between = tuple[Checkpoint, Checkpoint]


class Sides(NamedTuple):
    git: Git
    old: str
    new: str

    @contextlib.contextmanager
    def diff(self, options: Sequence[str], paths: Sequence[str] = ()) -> Iterator[Iterator[bytes]]:
        plain = ["--no-ext-diff", "--no-textconv", "--submodule=short"]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        git = self.git.with_env(GIT_LITERAL_PATHSPECS="1")
        with git.spawn("diff", *plain, *options, self.old, self.new, "--", *paths, **streams) as process:
            yield _read(process)


@contextlib.contextmanager
def comparing(session: Session, between: Between | None = None) -> Iterator[Sides]:
    """Two checkpoints, or else all that would land. Collect the isolation's commits first."""
    if between:
        kept = Store(session.files.checkpoints)
        yield Sides(Git(kept.git_dir, env=kept.env()), between[0].tree, between[1].tree)
        return
    if session.phase is Phase.QUEUED:
        raise CcmuxError(f"{session.name} is queued, and has no worktree yet", "ccmux serve starts it in its turn")
    admin_dir = linked.validate(session)
    head = heads.git_in(session, admin_dir).commit_of("HEAD")
    since = lineage.fork_point(session, head) if head else session.base
    with snapshot.scratch(session.git_dir) as scratch:
        git = (isolated := isolation.of(session)).git()
        sides = _unfolded(scratch, git, since) if isolated.trusted else (since, scratch.tree_at(git))
        yield Sides(scratch.seen_by(git), *sides)


def _unfolded(scratch: snapshot.Scratch, git: Git, old: str) -> tuple[str, str]:
    """The two sides, with each submodule that has uncommitted work, and each new repository, as a plain folder."""
    new = scratch.tree_at(git)
    for path in _nested(git):
        inner = Git.confined_to(git.folder / path)
        scratch.borrow(Path(inner.run("rev-parse", "--path-format=absolute", "--git-path", "objects")))
        was = scratch.seen_by(git).maybe("rev-parse", "--verify", "--quiet", f"{old}:{path}")
        start = (was and inner.commit_of(was)) or scratch.seen_by(inner).run("mktree", stdin="")
        before, after = _unfolded(scratch, inner, start)
        old, new = scratch.grafted(git, old, path, before), scratch.grafted(git, new, path, after)
    return old, new


def _nested(git: Git) -> Iterator[str]:
    for entry in git.entries("status", "--porcelain=v2", "-z", "--no-renames", "-uall", "--ignore-submodules=none"):
        found = _NESTED.fullmatch(entry)
        if found and (found[2] or (git.folder / found[1] / ".git").is_dir()):  # not a worktree, which is a mere copy
            yield found[1] or found[2]


def _read(process: "subprocess.Popen[bytes]") -> Iterator[bytes]:
    assert process.stdout and process.stderr
    yield from process.stdout
    complaint = process.stderr.read()
    if process.wait():
        raise GitError("git diff failed", complaint.decode(errors="replace").strip())
