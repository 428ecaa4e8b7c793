"""All that a session has changed since its base: committed or not, new files too."""

import contextlib
import subprocess
from collections.abc import Iterator

from ccmux.errors import CcmuxError
from ccmux.sessions import snapshot, worktrees
from ccmux.sessions.finish import heads, lineage
from ccmux.sessions.store import Session
from ccmux.system.git import Git, GitError


def text(session: Session, *, stat: bool = False, colour: bool = False, limit: int = 1_000_000) -> str:
    """The first `limit` bytes. They are the files' own, so they may hold escape sequences."""
    worktrees.collect(session)
    with lines(session, stat=stat, colour=colour) as found:
        kept, size = [], 0
        for line in found:
            kept.append(line)
            if (size := size + len(line)) >= limit:
                break
    return b"".join(kept)[:limit].decode(errors="replace")


@contextlib.contextmanager
def lines(
    session: Session, *, stat: bool = False, colour: bool = False, binary: bool = False, width: int = 80
) -> Iterator[Iterator[bytes]]:
    """Call `worktrees.collect` first."""
    with _comparing(session) as (git, sides):
        options = [f"--color={'always' if colour else 'never'}", *([f"--stat={width}"] if stat else [])]
        options += ["--binary", "--src-prefix=a/", "--dst-prefix=b/"] if binary else []
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with git.spawn("diff", *options, *sides, **streams) as process:
            yield _read(process)


@contextlib.contextmanager
def _comparing(session: Session) -> Iterator[tuple[Git, list[str]]]:
    """A git, and the last arguments of its `diff`."""
    if session.phase == "queued":
        raise CcmuxError(f"{session.name} is queued, and has no worktree yet", "ccmux serve starts it in its turn")
    own = worktrees.validate(session)
    head = heads.git_in(session, own).commit_of("HEAD")
    since = lineage.fork_point(session, head) if head else session.base
    with snapshot.scratch(session.git_dir) as scratch:
        sides = ["--no-ext-diff", "--no-textconv", "--submodule=short", since, scratch.tree_of(session), "--"]
        yield scratch.seen_by(worktrees.git_of(session)), sides


def _read(process: "subprocess.Popen[bytes]") -> Iterator[bytes]:
    assert process.stdout and process.stderr
    yield from process.stdout
    complaint = process.stderr.read()
    if process.wait():
        raise GitError("git diff failed", complaint.decode(errors="replace").strip())
