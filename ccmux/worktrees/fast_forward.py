"""Moving the target of a merge forward, with its checkout if it has one: wholly, or not at all."""

import dataclasses
import os
import subprocess
from pathlib import Path

from ccmux import isolation, paths, text
from ccmux.errors import CcmuxError
from ccmux.reporter import Reporter
from ccmux.sessions import lookup
from ccmux.sessions.record import Session
from ccmux.system import files, trees
from ccmux.system.git import Git
from ccmux.worktrees import filters, heads


class TargetCheckout:
    """The target's checkout, and the user's uncommitted work in it. Raises if the target can't move now."""

    def __init__(self, session: Session, target: str) -> None:
        if target in heads.being_rewritten(session):
            raise CcmuxError(f"{target} is in the middle of a rebase or bisect", "finish or abort that first")
        self._target, self._changed = target, set[str]()
        self.git: Git | None = None
        if (checkout := heads.checkouts(session).get(target)) and checkout.is_dir():
            owner = lookup.sandbox_at(checkout)
            self.git = git = isolation.of(owner).git() if owner else isolation.of(session).git_at(checkout)
            if busy := heads.operation(Path(git.run("rev-parse", "--absolute-git-dir"))):
                raise CcmuxError(f"{paths.tilde(checkout)} is in the middle of {busy}", "finish or abort that first")
            listed = git.entries("status", "--porcelain", "-z", "--no-renames", "-uall", "--ignore-submodules=all")
            self._changed = {entry[3:] for entry in listed}

    def require(self, old: str, new: str) -> dict[str, str]:
        """git checks this too, but would bring back a file that the user has deleted. Returns the changes."""
        if not self.git:
            return {}
        arriving = self.git.changes("diff-tree", old, new)
        if in_the_way := sorted(self._changed & arriving.keys() | displaced(self.git, arriving)):
            raise CcmuxError(
                f"{self._target} is checked out in {paths.tilde(self.git.folder)}, where the merge would overwrite "
                f"your uncommitted changes to {text.some(in_the_way)}",
                "commit, stash or move them, and merge again",
            )
        return arriving


def displaced(git: Git, arriving: dict[str, str]) -> set[str]:
    """The untracked files, ignored or not, that are at, above or below those that would be added."""
    top, found = git.folder, set[str]()
    for path in (path for path, kind in arriving.items() if kind == "A"):
        if file := next((one for one in (*Path(path).parents[-2::-1], Path(path)) if _is_file(top / one)), None):
            found.add(str(file))
        elif (top / path).is_dir() and not git.run("ls-files", "--stage", f":(literal){path}").startswith("160000"):
            found |= {f"{path}/{name}" for name, _ in trees.walk(top / path) if _is_file(top / path / name)}
    if not found:
        return found
    fold = str.lower if git.maybe("config", "--type=bool", "core.ignoreCase") == "true" else str
    tracked = set(map(fold, git.entries("ls-files", "-z")))
    return {path for path in found if fold(path) not in tracked}


def advance(session: Session, target: str, old: str, new: str, lock: int, reporter: Reporter) -> None:
    place, action = TargetCheckout(session, target), f"ccmux merge {session.name}"
    if not (git := place.git):
        heads.git_in(session).run("update-ref", "-m", action, f"refs/heads/{target}", new, old)
        return
    checkout, ours = git.folder, place.require(old, new)
    before = {path: _stamp(checkout / path) for path in ours}
    mover = dataclasses.replace(git.with_env(GIT_REFLOG_ACTION=action), keep_open=[lock])
    code, said = _fast_forward(mover, target, new)
    if not code:
        arrived = (path for path in ours if ours[path] != "D")
        if not isolation.of(session).trusted and (raw := list(filters.drivers(git, arrived))):
            fix = "to have them filtered, delete them and run git restore on them"
            reporter.note(f"no filter runs on a sandbox's merge, so {text.some(raw)} arrived as stored; {fix}")
        return
    if git.commit_of("HEAD") == old:
        touched = [path for path in ours if _stamp(checkout / path) != before[path]]
        _take_back(git, {path: ours[path] for path in touched if _is_gits(git, new, path)})
    raise CcmuxError(f"git could not move {target} forward in {paths.tilde(checkout)}", said.replace("\n", "\n  "))


def _fast_forward(git: Git, target: str, new: str) -> tuple[int, str]:
    """In a process session of its own, so that git finishes even if we are interrupted or killed."""
    quiet = ["-c", f"branch.{target}.mergeOptions=", "-c", "gc.auto=0", "-c", "maintenance.auto=false"]
    command = [*quiet, "merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", new]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with git.spawn(*command, **streams, start_new_session=True) as process:
        try:
            said = process.communicate()[0]
        except BaseException:
            process.communicate()
            raise
    return process.returncode, said.decode(errors="replace").strip()


def _is_file(path: Path) -> bool:
    return path.is_symlink() or path.is_file()


def _stamp(path: Path) -> tuple[int, int] | None:
    return ((found := path.lstat()).st_ino, found.st_ctime_ns) if _is_file(path) else None


def _is_gits(git: Git, new: str, name: str) -> bool:
    """Whether the file is gone, or holds all or the start of the new one. Else someone saved it just now."""
    path = git.folder / name
    if not _is_file(path):
        return True
    held = os.fsencode(os.readlink(path)) if path.is_symlink() else path.read_bytes()
    meant = git.attempt("cat-file", "--filters", f"{new}:{name}")
    return not meant.code and os.fsencode(meant.out).startswith(held)


def _take_back(git: Git, written: dict[str, str]) -> None:
    """git leaves what it had written when the disk fills, a filter fails or the branch can't be locked."""
    if not written:
        return
    for path in (git.folder / name for name in written):
        if _is_file(path) and os.path.realpath(path.parent) == str(path.parent):
            path.unlink()
            files.remove_empty_parents(path, git.folder)
    git = git.with_env(GIT_LITERAL_PATHSPECS="1")
    git.best_effort("reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", stdin="\0".join(written))
    former = "".join(f"{path}\0" for path, kind in written.items() if kind != "A")
    git.best_effort("checkout-index", "-z", "--stdin", stdin=former)
