"""The files and folders that a tool made, and can make again. Neither a checkpoint nor a close keeps them."""

import fnmatch
import os
import re
from collections.abc import Sequence
from pathlib import Path

from ccmux.system import files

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


class Rule:
    """The arguments are `close.rebuildable`, which takes the place of the evidence, and `close.alsoRebuildable`."""

    def __init__(self, worktree: Path, only: Sequence[str] | None, also: Sequence[str]) -> None:
        patterns = [*(only or ()), *also]
        self._worktree, self._takes_evidence = worktree, only is None
        self._folders = _compile(patterns)
        self._files = _compile([pattern for pattern in patterns if not pattern.endswith("/")])

    def matches(self, path: str, is_folder: bool) -> bool:
        """For a path that git ignores."""
        by_name, by_path = self._folders if is_folder else self._files
        if by_name.match(path.rpartition("/")[2]) or by_path.match(path):
            return True
        return is_folder and self._takes_evidence and made_by_tool(self._worktree / path)


def _compile(patterns: list[str]) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """As in .gitignore, a pattern with a slash before its end is for the whole path, and any other for a name."""
    bare = [pattern.rstrip("/") for pattern in patterns]
    names = [fnmatch.translate(pattern) for pattern in bare if "/" not in pattern]
    whole = [fnmatch.translate(pattern.lstrip("/")) for pattern in bare if "/" in pattern]
    return re.compile("|".join(names) or "(?!)"), re.compile("|".join(whole) or "(?!)")
