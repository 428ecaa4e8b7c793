"""Bringing the store's own index up to date with a worktree, byte for byte and whether or not git ignores a file."""

import contextlib
import os
import stat
import threading
import time
from pathlib import Path
from typing import Any

from ccmux.checkpoints.artifacts import Rule
from ccmux.checkpoints.store import Source, Store, joined, plain_git, run, split
from ccmux.checkpoints.subpaths import with_parents
from ccmux.system import trees

FOLDER_FACTOR = 4  # a new folder may hold this many times the limit for a file
_BLOCK = 4096
_MANY = 100
_SECOND = 10**9


class Scan:
    """`known` is what `run` returned the last time, or empty if the index has just been made."""

    def __init__(self, store: Store, source: Source, known: dict[str, Any]) -> None:
        self._store, self._source, self._known = store, source, known
        self._is_artifact = Rule(Path(source.worktree), source.rebuildable, source.also_rebuildable).matches
        self._top = os.path.realpath(source.worktree)
        self._began = time.time_ns()
        self._umask: int = known["umask"] if known else 0o777 & ~os.stat(self._top).st_mode
        self._modes: dict[str, int] = dict(known.get("modes", {}))
        self._added: list[str] = []
        self._recent: dict[str, int] = {}
        self._empty: set[str] = set()
        self._too_large: list[str] = []
        self._candidates: list[str] = []  # to be left out, if git ignores them

    def run(self, *, thorough: bool) -> dict[str, Any]:
        """Unless it is thorough, a folder that was too large or left out is taken to be so still."""
        changed, new = self._listed()
        verified = set() if self._known else set(split(self._git("ls-files", "-z")))
        if self._known and len(changed) > _MANY:  # as after a reopen. What is only touched must not be stored
            verified, changed = set(changed), self._changed(refresh=True)
        for path in verified.difference(changed):
            with contextlib.suppress(FileNotFoundError):
                self._note(path, os.lstat(f"{self._top}/{path}"))
        unnoticed, noticed = [], set(changed)
        # git compares times to the second, so it misses a chmod or a swap that follows a change closely.
        for path, changed_at in self._known.get("recent", {}).items():
            if (found := self._lstat(path)) and found.st_ctime_ns == changed_at:
                self._note(path, found)
            elif path not in noticed and path not in verified:
                unnoticed.append(path)
        changed += unnoticed
        thorough |= any(path.endswith(".gitignore") for path in (*changed, *new))
        for path in dict.fromkeys([*changed, *new]):
            self._modes.pop(path, None)
            self._consider(path, thorough)
        left_out = self._ignored(thorough)
        self._look_at_parents(changed)
        if gone := {*unnoticed, *noticed.difference(self._added)}:  # git would not read the unnoticed again
            self._git("update-index", "--force-remove", "-z", "--stdin", stdin=joined(gone))
        if self._added:
            self._git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=joined(self._added))
        return {
            "umask": self._umask,
            "modes": dict(sorted(self._modes.items())),
            "empty_folders": sorted(self._empty),
            "left_out": sorted(left_out),
            "too_large": sorted(self._too_large),
            "recent": self._recent,
            "is_same": bool(self._known) and not changed and not self._added,
        }

    def _listed(self) -> tuple[list[str], list[str]]:
        """The entries whose files differ, and the files and whole folders that have none."""
        found: list[str | Exception] = []

        def list_others() -> None:
            try:
                found.append(self._git("ls-files", "-z", "--others", "--directory"))
            except Exception as error:
                found.append(error)

        (other := threading.Thread(target=list_others, daemon=True)).start()
        changed = self._changed(refresh=not self._known)
        other.join()
        if isinstance(found[0], Exception):
            raise found[0]
        return changed, [path.removesuffix("/") for path in split(found[0]) if path != "./"]

    def _changed(self, *, refresh: bool) -> list[str]:
        """A refresh reads each file whose times differ. If it names none, git need not read the newest again."""
        if refresh and not self._store.git("update-index", "--refresh", worktree=self._top, ok=(0, 1)):
            return []
        return split(self._git("diff-files", "-z", "--name-only"))

    def _consider(self, path: str, thorough: bool) -> None:
        if not (found := self._lstat(path)):
            return
        is_folder = stat.S_ISDIR(found.st_mode)
        if self._is_artifact(path, is_folder):
            self._candidates.append(path)
        elif is_folder and not thorough and path in self._known.get("too_large", ()):
            self._too_large.append(path)
        else:
            self._take(path, found)

    def _take(self, top: str, found: os.stat_result, *, sifting: bool = True) -> None:
        """A file, or a folder with all that is in it."""
        candidates, too_large = [], []

        def skip(path: str, found: os.stat_result) -> bool:
            is_folder = stat.S_ISDIR(found.st_mode)
            if path.rpartition("/")[2].lower() == ".git":
                return True
            if sifting and path != top and self._is_artifact(path, is_folder):
                candidates.append(path)
                return True
            if is_folder or stat.S_ISREG(found.st_mode):
                is_readable = os.access(f"{self._top}/{path}", os.R_OK | os.X_OK * is_folder)
                if not is_readable or (not is_folder and found.st_size > self._source.max_file):
                    too_large.append(path)
                    return True
                return False
            return not stat.S_ISLNK(found.st_mode)

        entries, room = [] if skip(top, found) else [(top, found)], self._source.max_file * FOLDER_FACTOR
        if entries and stat.S_ISDIR(found.st_mode):
            for path, inner in trees.walk(Path(self._top, top), lambda path, found: skip(f"{top}/{path}", found)):
                entries.append((f"{top}/{path}", inner))
                if (room := room - max(inner.st_size, _BLOCK)) < 0:
                    self._too_large.append(top)
                    return
        self._candidates += candidates
        self._too_large += too_large
        for path, inner in entries:
            self._note(path, inner)
            if not stat.S_ISDIR(inner.st_mode):
                self._added.append(path)

    def _ignored(self, thorough: bool) -> list[str]:
        """The candidates of which git ignores all. The others are taken after all."""
        if not self._candidates or (not thorough and set(self._candidates) <= set(self._known.get("left_out", ()))):
            return self._candidates
        git = plain_git(self._source.admin_dir, "-C", self._top, "--work-tree=.")
        shown = with_parents(split(run(git, "ls-files", "-z", "--cached", "--others", "--exclude-standard")))
        for path in shown.intersection(self._candidates):
            if found := self._lstat(path):
                self._take(path, found, sifting=False)
        return [path for path in self._candidates if path not in shown]

    def _look_at_parents(self, changed: list[str]) -> None:
        above = {path.rpartition("/")[0] for path in (*changed, *self._added)}
        for path in with_parents(above) | {path for path in self._modes if path not in self._recent}:
            if not (found := self._lstat(path)):
                self._modes.pop(path, None)
            elif stat.S_ISDIR(found.st_mode) and os.access(f"{self._top}/{path}", os.R_OK):
                self._note(path, found)

    def _note(self, path: str, found: os.stat_result) -> None:
        is_folder, mode = stat.S_ISDIR(found.st_mode), stat.S_IMODE(found.st_mode)
        self._modes.pop(path, None)
        if not stat.S_ISLNK(found.st_mode) and mode != usual_mode(self._umask, is_folder or bool(mode & 0o100)):
            self._modes[path] = mode
        if is_folder:
            with os.scandir(f"{self._top}/{path}") as listing:
                if not any(listing):
                    self._empty.add(path)
        elif found.st_ctime_ns // _SECOND >= (self._began - _SECOND // 20) // _SECOND:
            self._recent[path] = found.st_ctime_ns

    def _lstat(self, path: str) -> os.stat_result | None:
        """None if nothing is there, or only by way of a link."""
        folder = os.path.dirname(whole := f"{self._top}/{path}")
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            found = os.lstat(whole)
            if found.st_ctime_ns == self._known.get("recent", {}).get(path) or os.path.realpath(folder) == folder:
                return found
        return None

    def _git(self, *args: str, stdin: str = "") -> str:
        return self._store.git(*args, worktree=self._top, borrowing=False, stdin=stdin)


def usual_mode(umask: int, is_executable: bool) -> int:
    return (0o777 if is_executable else 0o666) & ~umask
