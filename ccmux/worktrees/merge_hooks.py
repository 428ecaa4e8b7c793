"""The git hooks that `git merge` would run for a commit, which ours is made without."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ccmux import isolation
from ccmux.errors import CcmuxError
from ccmux.sessions import lookup
from ccmux.sessions.record import Session
from ccmux.system.git import Git
from ccmux.worktrees import dependencies, heads, linked


def review(session: Session, target: str, tree: str, parents: list[str], message: str) -> str:
    """Raises if a hook refuses the commit. Returns its message, which a hook may have changed."""
    checkout = heads.checkouts(session).get(target)
    if not isolation.of(session).trusted or (checkout and lookup.sandbox_at(checkout)):
        return message  # a hook would run a sandbox's code outside it
    git = Git(checkout if checkout and checkout.is_dir() else session.repo)
    hooks = Path(git.run("rev-parse", "--path-format=absolute", "--git-path", "hooks"))
    if len(parents) > 1 and os.access(hooks / "pre-merge-commit", os.X_OK):
        with _merging(session, target, tree, parents) as trial:
            _link_dependencies(git, trial.folder)
            _run(trial.with_options("-c", f"core.hooksPath={hooks}"), "pre-merge-commit")
    if not os.access(hooks / "commit-msg", os.X_OK):
        return message
    with tempfile.TemporaryDirectory(prefix="ccmux-") as folder:
        file = Path(folder, "MERGE_MSG" if len(parents) > 1 else "COMMIT_EDITMSG")
        file.write_bytes(os.fsencode(message))
        _run(git, "commit-msg", file)
        return os.fsdecode(file.read_bytes())


@contextlib.contextmanager
def _merging(session: Session, target: str, tree: str, parents: list[str]) -> Iterator[Git]:
    """A temporary checkout of the target with the merge staged."""
    is_next = heads.git_in(session).tip(target) == parents[0]  # else others are ahead of it in the queue
    with tempfile.TemporaryDirectory(prefix="ccmux-") as folder:
        admin_dir, top = Path(folder, "git"), Path(folder, "checkout")
        linked.set_up_unregistered(session, admin_dir, top, f"ref: refs/heads/{target}" if is_next else parents[0])
        (admin_dir / "MERGE_HEAD").write_text(f"{parents[1]}\n")
        Git(top).run("read-tree", "--reset", "-u", "--no-recurse-submodules", tree)
        yield Git(top)


def _link_dependencies(git: Git, top: Path) -> None:
    """Under `git merge` a hook would find the tools that are installed in the user's checkout."""
    ignored = git.attempt("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory").out
    for folder in dependencies.installed(ignored.split("\0")):
        with contextlib.suppress(FileNotFoundError, FileExistsError):  # the merge may have other folders
            (top / folder).symlink_to(git.folder / folder)


def _run(git: Git, hook: str, *arguments: Path) -> None:
    done = git.with_env(GIT_EDITOR=":").attempt("hook", "run", hook, "--", *arguments)
    if done.code:
        fix = [*done.err.strip().splitlines(), "nothing was merged; make it pass, or skip it with --no-verify"]
        raise CcmuxError(f"git's {hook} hook refused the merge", "\n  ".join(fix))
