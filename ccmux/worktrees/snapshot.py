"""A worktree's uncommitted work as a git tree, made without touching its index or the repository's object store."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ccmux import isolation
from ccmux.sessions.record import Session
from ccmux.system.git import Git

NOBODY = {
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

    def tree_of(self, session: Session) -> str:
        """The worktree as it is now: tracked and untracked files, but not ignored ones."""
        return self.tree_at(isolation.of(session).git())

    def tree_at(self, git: Git) -> str:
        index = self._new_index()
        with contextlib.suppress(FileNotFoundError):
            # With its time, by which git knows the entries whose cached times it can't trust.
            shutil.copy2(git.run("rev-parse", "--path-format=absolute", "--git-path", "index"), index)
        git = self._with_index(git, index)
        # Not `git add -A`, which runs git inside each nested repository, under that repository's config.
        listed = git.entries("diff-files", "-z", "--name-status", "--no-renames", "--ignore-submodules=dirty")
        changed = dict(zip(listed[1::2], listed[::2], strict=True))
        untracked = git.entries("ls-files", "-z", "--others", "--exclude-standard")
        gone = [path for path, letter in changed.items() if letter == "D"]
        there = [path for path in (*changed, *untracked) if changed.get(path) != "D" and not path.endswith("/")]
        for flags, names in ((["--force-remove"], gone), (["--add", "--remove", "--replace"], there)):
            if names:
                git.run("update-index", *flags, "-z", "--stdin", stdin="".join(f"{name}\0" for name in names))
        return git.run("write-tree")

    def commit(self, git: Git, tree: str, parent: str) -> str:
        git = self.seen_by(git.with_env(**NOBODY))
        return git.run("commit-tree", "--no-gpg-sign", "-m", "snapshot", "-p", parent, tree)

    def borrow(self, objects: Path) -> None:
        """Read this object store too."""
        with (self._folder / "objects/info/alternates").open("ab") as alternates:
            alternates.write(bytes(objects) + b"\n")

    def grafted(self, git: Git, tree: str, path: str, subtree: str) -> str:
        """The tree, with a folder at the path in the place of whatever was there."""
        git = self._with_index(git, self._new_index())
        git.run("read-tree", tree)
        there = git.run("ls-files", "-z", "--", f":(literal){path}")
        git.run("update-index", "--force-remove", "-z", "--stdin", stdin=there)
        git.run("read-tree", f"--prefix={path}/", subtree)
        return git.run("write-tree")

    def _new_index(self) -> Path:
        return self._folder / f"index-{os.urandom(6).hex()}"

    def _with_index(self, git: Git, index: Path) -> Git:
        git = git.with_options("-c", "core.splitIndex=false", "-c", "core.safecrlf=false")
        return self.seen_by(git.with_env(GIT_INDEX_FILE=str(index)))


@contextlib.contextmanager
def scratch(git_dir: Path) -> Iterator[Scratch]:
    """For the sessions of the project with this git dir. What it holds is gone when the block ends."""
    with tempfile.TemporaryDirectory(prefix="ccmux-") as name:
        folder = Path(name)
        (folder / "objects/info").mkdir(parents=True)
        made = Scratch(folder)
        made.borrow(git_dir / "objects")
        yield made
