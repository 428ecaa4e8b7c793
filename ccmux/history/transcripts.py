"""Finding the files of conversations. A sandbox's are hostile: no link is followed there, and no pipe opened."""

import os
import re
import stat
import zlib
from collections.abc import Callable, Iterator
from io import BufferedReader, FileIO
from pathlib import Path
from typing import NamedTuple

from ccmux.claude import folders
from ccmux.paths import SessionFiles
from ccmux.system import files

_ID = re.compile(r"[A-Za-z0-9][\w-]{0,63}", re.ASCII)
_MAX_DEPTH = 16
_MAX_SANDBOXED = 4 * 10**9  # a sparse file costs its maker nothing
_CHECKED = 4096


class File(NamedTuple):
    path: str
    base: str  # the conversation's folder of subagents and tool results: its transcript's path, less .jsonl
    conversation: str  # empty for a subagent of Claude Code 2.0, whose file lies beside the conversations
    sandbox: str  # the id of the sandboxed session in whose Claude folder it lies; empty in the user's own
    kind: str  # main, subagent, or other for what is no transcript
    inode: int = 0
    size: int = 0
    changed: int = 0

    def open(self) -> BufferedReader:
        return BufferedReader(FileIO(self.descriptor(os.O_RDONLY)), 1 << 18)

    def descriptor(self, flags: int) -> int:
        if not self.sandbox:
            return files.regular_descriptor(self.path, flags)
        root = SessionFiles.of(self.sandbox).claude
        *steps, name = Path(self.path).relative_to(root).parts
        with files.folder_below(root, steps) as folder:
            return files.regular_descriptor(name, flags | os.O_NOFOLLOW, folder)


def is_id(name: str) -> bool:
    """Claude Code's are UUIDs, but any will do that is safe on a command line."""
    return bool(_ID.fullmatch(name))


def walk(
    wanted: Callable[[File], bool] | None = None, homes: dict[str, Path] | None = None
) -> tuple[list[File], set[str]]:
    """The files of all conversations. If `wanted` turns a transcript down, its base is returned instead."""
    found: list[File] = []
    passed_over: set[str] = set()
    for sandbox, home in (homes or {"": folders.config_dir(), **folders.sandbox_dirs()}).items():
        projects = os.path.join(home, "projects")
        for project in () if sandbox and os.path.islink(projects) else _entries(projects):
            if not _is_folder(project, follow=not sandbox):
                continue
            entries = _entries(project.path)
            for entry in entries:
                name = entry.name.removesuffix(".jsonl")
                if name == entry.name or not is_id(name):
                    continue
                conversation, kind = ("", "subagent") if name.startswith("agent-") else (name, "main")
                if file := _file(entry, entry.path.removesuffix(".jsonl"), conversation, sandbox, kind):
                    if wanted is None or wanted(file):
                        found.append(file)
                    else:
                        passed_over.add(file.base)
            for entry in entries:
                is_sidecar = entry.path not in passed_over and _is_folder(entry, follow=False)
                if is_sidecar and entry.name != "memory" and is_id(entry.name):
                    found += _below(entry.path, entry.path, entry.name, sandbox, _MAX_DEPTH)
    return found, passed_over


def checksum(file: BufferedReader, end: int) -> int:
    """Of the first bytes, and the last before `end`. While it holds, a file that has grown was only appended to."""
    length = min(end, _CHECKED)
    return zlib.crc32(os.pread(file.fileno(), length, 0) + os.pread(file.fileno(), length, end - length))


def folder_of(slug: str) -> str:
    """The working directory that a folder of projects/ is named for, as far as the file system can tell."""
    best, rest = os.sep, slug.removeprefix("-")
    waiting = [(best, rest)]
    while waiting and rest:
        folder, left = waiting.pop()
        if len(left) < len(rest):
            best, rest = folder, left
        for entry in _entries(folder):
            part = re.sub("[^A-Za-z0-9]", "-", re.sub("[\U00010000-\U0010ffff]", "--", entry.name))
            if f"{left}-".startswith(f"{part}-") and _is_folder(entry, follow=False):
                waiting.append((entry.path, left[len(part) + 1 :]))
    return os.path.join(best, rest) if rest else best


def _below(folder: str, base: str, conversation: str, sandbox: str, depth: int) -> Iterator[File]:
    for entry in _entries(folder):
        if _is_folder(entry, follow=False):
            if depth:
                yield from _below(entry.path, base, conversation, sandbox, depth - 1)
        elif file := _file(entry, base, conversation, sandbox, "subagent" if entry.name[-6:] == ".jsonl" else "other"):
            yield file


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return [entry for entry in entries if entry.name.isprintable()]
    except OSError:
        return []


def _is_folder(entry: os.DirEntry[str], *, follow: bool) -> bool:
    try:
        return entry.is_dir(follow_symlinks=follow)
    except OSError:
        return False


def _file(entry: os.DirEntry[str], base: str, conversation: str, sandbox: str, kind: str) -> File | None:
    try:
        found = entry.stat(follow_symlinks=not sandbox)
    except OSError:
        return None
    if not stat.S_ISREG(found.st_mode) or (sandbox and found.st_size > _MAX_SANDBOXED):
        return None
    return File(entry.path, base, conversation, sandbox, kind, found.st_ino % 2**63, found.st_size, found.st_ctime_ns)
