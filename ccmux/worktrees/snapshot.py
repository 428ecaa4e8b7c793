"""A worktree's uncommitted work as a git tree, made without touching its index or the repository's object store."""

import contextlib
import shutil
import tempfile
from collections.abc import Container, Iterator
from pathlib import Path

from ccmux.checkpoints.store import joined
from ccmux.system.git import Git

_NOBODY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "ccmux"), ("EMAIL", "ccmux@localhost"))
}


class Scratch:
    """A temporary object store over a project's own. Threads may share it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def seen_by(self, git: Git) -> Git:
        """The same git, but it reads the snapshots too, and any object that it writes is temporary."""
        return git.with_env(GIT_OBJECT_DIRECTORY=str(self._folder / "objects"))

    def tree_at(self, git: Git) -> str:
        """The worktree as it is now: tracked and untracked files, but not ignored ones."""
        with spare_index(self.seen_by(git)) as git:
            stage(git)
            return git.run("write-tree")

    def borrow(self, objects: Path) -> None:
        """Read this object store too."""
        with (self._folder / "objects/info/alternates").open("ab") as alternates:
            alternates.write(bytes(objects) + b"\n")

    def grafted(self, git: Git, tree: str, path: str, subtree: str) -> str:
        """The tree, with a folder at the path in the place of whatever was there."""
        with spare_index(self.seen_by(git)) as git:
            git.run("read-tree", tree)
            there = git.run("ls-files", "-z", "--", f":(literal){path}")
            git.run("update-index", "--force-remove", "-z", "--stdin", stdin=there)
            git.run("read-tree", f"--prefix={path}/", subtree)
            return git.run("write-tree")


@contextlib.contextmanager
def spare_index(git: Git) -> Iterator[Git]:
    """The same git, on a temporary copy of its index."""
    with tempfile.TemporaryDirectory(prefix="ccmux-") as folder:
        with contextlib.suppress(FileNotFoundError):
            # With its time, by which git knows the entries whose cached times it can't trust.
            shutil.copy2(git.run("rev-parse", "--path-format=absolute", "--git-path", "index"), f"{folder}/index")
        git = git.with_options("-c", "core.splitIndex=false", "-c", "core.safecrlf=false")
        yield git.with_env(GIT_INDEX_FILE=f"{folder}/index")


def stage(git: Git, only: Container[str] | None = None) -> None:
    """As `git add -A`, which would run git in a nested repository, under its config. A new one stays out."""
    changed = git.changes("diff-files", "--ignore-submodules=dirty")
    changed |= dict.fromkeys(git.entries("ls-files", "-z", "--others", "--exclude-standard"), "A")
    chosen = [path for path in changed if not path.endswith("/") and (only is None or path in only)]
    if gone := joined(path for path in chosen if changed[path] == "D"):
        git.run("update-index", "--force-remove", "-z", "--stdin", stdin=gone)
    if present := joined(path for path in chosen if changed[path] != "D"):
        git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=present)


def commit(git: Git, tree: str, *parents: str) -> str:
    """One for no branch, which only gives a merge its base. `tree` may be a commit, and then stands for its own."""
    options = ["--no-gpg-sign", "-m", "ccmux", *(word for parent in parents for word in ("-p", parent))]
    return git.with_env(**_NOBODY).run("commit-tree", *options, f"{tree}^{{tree}}")


@contextlib.contextmanager
def scratch(git_dir: Path) -> Iterator[Scratch]:
    """For the sessions of the project with this git dir. What it holds is gone when the block ends."""
    with tempfile.TemporaryDirectory(prefix="ccmux-") as name:
        folder = Path(name)
        (folder / "objects/info").mkdir(parents=True)
        made = Scratch(folder)
        made.borrow(git_dir / "objects")
        yield made
