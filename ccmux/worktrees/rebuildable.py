"""What a close leaves out: ignored folders that a build or an install makes again."""

import os
import stat
import unicodedata
from pathlib import Path, PurePosixPath

from ccmux import isolation
from ccmux.checkpoints.artifacts import Rule, made_by_tool
from ccmux.checkpoints.subpaths import with_parents
from ccmux.config_schema import Close
from ccmux.sessions.record import Session
from ccmux.system import log
from ccmux.system.git import GitError


class Rebuildable:
    def __init__(self, options: Close, session: Session) -> None:
        self._rule = Rule(session.worktree, options.rebuildable, options.also_rebuildable)
        self._session = session
        self._shown: dict[PurePosixPath, set[str]] = {}

    def includes(self, path: str, found: os.stat_result) -> bool:
        """Only if git ignores all of it. In a folder that is ignored for another reason, a pattern proves nothing."""
        if not self._rule.matches(path, is_folder := stat.S_ISDIR(found.st_mode)):
            return False
        place = PurePosixPath(path)
        if ".git" in place.parts or self._is_repository(place):
            return False
        owner = next(folder for folder in place.parents if not folder.name or self._is_repository(folder))
        if owner not in self._shown:
            self._shown[owner] = self._not_ignored(owner)
        inside, shown, folder = place.relative_to(owner), self._shown[owner], self._session.worktree / place
        if not shown or _key(str(inside)) in shown:
            return False
        if _key(str(inside.parent)) not in shown and not (is_folder and made_by_tool(folder)):
            return False
        return not (is_folder and _holds_more(folder, found))

    def _is_repository(self, place: PurePosixPath) -> bool:
        return os.path.lexists(self._session.worktree / place / ".git")

    def _not_ignored(self, owner: PurePosixPath) -> set[str]:
        """The tracked and untracked files of a repository, and their folders. Empty if git can't be asked."""
        isolated = isolation.of(self._session)
        if not (git := isolated.nested_git(self._session.worktree / owner) if owner.name else isolated.git()):
            return set()
        try:
            names = git.entries("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        except GitError as error:
            log.failure(error)
            return set()
        return {".", *with_parents(map(_key, names))}


def _holds_more(folder: Path, found: os.stat_result) -> bool:
    """Whether a repository lies in it, as after `pip install -e git+URL`, or another file system is mounted there."""
    return any(
        ".git" in folders or ".git" in names or os.lstat(below).st_dev != found.st_dev
        for below, folders, names in os.walk(folder)
    )


def _key(path: str) -> str:
    """On macOS, git and the disk may spell a name differently."""
    return unicodedata.normalize("NFC", path).casefold()
