"""What a close leaves out: ignored folders that a build or an install makes again."""

import fnmatch
import os
import re
import stat
import unicodedata
from pathlib import Path, PurePosixPath

from ccmux import isolation
from ccmux.config_schema import Close
from ccmux.sessions.record import Session
from ccmux.system import files, log
from ccmux.system.git import GitError

# Names that only a tool uses. People also write in `build`, `dist`, `target` and `venv`.
_TOOLS_NAMES = re.compile(
    r"node_modules|__pycache__|.+\.egg-info|\.(next|nuxt|svelte-kit|turbo|parcel-cache|angular|tox|nox"
    r"|pytest_cache|mypy_cache|ruff_cache|gradle|dart_tool|zig-cache)"
)
_CACHE_SIGNATURE = b"Signature: 8a477f597d28d172789f06886806bc55"  # https://bford.info/cachedir/


def made_by_tool(folder: Path) -> bool:
    """Whether there is evidence of that: a name that only a tool uses, or the file by which one marks its folders."""
    if _TOOLS_NAMES.fullmatch(folder.name) or os.path.isfile(folder / "pyvenv.cfg"):
        return True
    try:
        with files.open_untrusted(folder / "CACHEDIR.TAG") as tag:
            return tag.read(len(_CACHE_SIGNATURE)) == _CACHE_SIGNATURE
    except OSError:
        return False


class Rebuildable:
    def __init__(self, options: Close, session: Session) -> None:
        patterns = [*(options.rebuildable or ()), *options.also_rebuildable]
        self._takes_evidence = options.rebuildable is None
        self._folders = _compile(patterns)
        self._files = _compile([pattern for pattern in patterns if not pattern.endswith("/")])
        self._session = session
        self._shown: dict[PurePosixPath, set[str]] = {}

    def matches(self, path: str, is_folder: bool) -> bool:
        """Whether a tool made it, or the config says so. It starts no git: the caller knows that git ignores it."""
        by_name, by_path = self._folders if is_folder else self._files
        if by_name.match(path.rpartition("/")[2]) or by_path.match(path):
            return True
        return is_folder and self._takes_evidence and made_by_tool(self._session.worktree / path)

    def includes(self, path: str, found: os.stat_result) -> bool:
        """Only if git ignores all of it. In a folder that is ignored for another reason, a pattern proves nothing."""
        if not self.matches(path, is_folder := stat.S_ISDIR(found.st_mode)):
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
        shown = {"."}
        for name in names:
            name = _key(name.rstrip("/"))
            while name and name not in shown:
                shown.add(name)
                name = name.rpartition("/")[0]
        return shown


def _holds_more(folder: Path, found: os.stat_result) -> bool:
    """Whether a repository lies in it, as after `pip install -e git+URL`, or another file system is mounted there."""
    return any(
        ".git" in folders or ".git" in names or os.lstat(below).st_dev != found.st_dev
        for below, folders, names in os.walk(folder)
    )


def _compile(patterns: list[str]) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """As in .gitignore, a pattern with a slash before its end is for the whole path, and any other for a name."""
    bare = [pattern.rstrip("/") for pattern in patterns]
    names = [fnmatch.translate(pattern) for pattern in bare if "/" not in pattern]
    whole = [fnmatch.translate(pattern.lstrip("/")) for pattern in bare if "/" in pattern]
    return re.compile("|".join(names) or "(?!)"), re.compile("|".join(whole) or "(?!)")


def _key(path: str) -> str:
    """On macOS, git and the disk may spell a name differently."""
    return unicodedata.normalize("NFC", path).casefold()
