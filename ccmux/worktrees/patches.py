"""A diff taken apart: its files, and one file's numbered lines."""

import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ccmux.worktrees.diff import APPLICABLE, Sides

MAX_LINES, MAX_BYTES = 100_000, 8_000_000  # of one file's diff

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


class File(NamedTuple):
    path: str
    was: str  # its old path, which differs if it was renamed
    letter: str  # A, D, M, R or T
    added: int | None  # None if it is binary
    removed: int | None
    modes: tuple[str, str]
    blob: str  # what it has become

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys([self.was, self.path]))


class Line(NamedTuple):
    sign: str  # a space, + or -; @ for a hunk's heading; a backslash for a remark
    text: str
    old: int = 0  # its number on each side that has it
    new: int = 0


def files(sides: Sides, paths: Sequence[str] = ()) -> list[File]:
    with sides.diff(["--raw", "--numstat", "-z", "--no-abbrev", "--find-renames"], paths) as output:
        fields = iter(os.fsdecode(b"".join(output)).split("\0")[:-1])
    found: list[File] = []
    counts = []
    for field in fields:
        if field.startswith(":"):
            old_mode, new_mode, _, blob, letter = field[1:].split(" ")
            was = next(fields)
            found.append(
                File(next(fields) if letter[0] == "R" else was, was, letter[0], 0, 0, (old_mode, new_mode), blob)
            )
        else:
            added, removed, path = field.split("\t", 2)
            counts.append((None, None) if added == "-" else (int(added), int(removed)))
            if not path:  # the two names of a rename follow
                next(fields), next(fields)
    return [one._replace(added=added, removed=removed) for one, (added, removed) in zip(found, counts, strict=True)]


def lines(sides: Sides, file: File) -> list[Line]:
    options = ["--no-color", "--find-renames", "--unified=3"]
    with sides._replace(git=sides.git.with_options("-c", "diff.suppressBlankEmpty=false")).diff(
        options, file.paths
    ) as output:
        return parse(_own(output))


def content(sides: Sides, file: File) -> list[str]:
    """The lines of what the file has become, or of its first megabytes."""
    if file.letter == "D" or not file.modes[1].startswith("100"):
        return []
    with sides.git.spawn("cat-file", "blob", file.blob, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as git:
        assert git.stdout
        return git.stdout.read(MAX_BYTES).decode(errors="surrogateescape").split("\n")


def parse(patch: Iterable[bytes]) -> list[Line]:
    found: list[Line] = []
    old, new, size, in_hunk = 0, 0, 0, False
    for raw in patch:
        if len(found) >= MAX_LINES or (size := size + len(raw)) > MAX_BYTES:
            return [*found, Line("\\", "It is too long to show here. For the rest: ccmux diff NAME -- PATH")]
        line = raw.decode(errors="surrogateescape").removesuffix("\n")
        sign = line[:1]
        if sign == "@" and (heading := _HUNK.match(line)):
            old, new, in_hunk = int(heading[1]), int(heading[2]), True
            found.append(Line("@", line))
        elif sign == "d":  # the second half of a file that became a link
            in_hunk = False
        elif in_hunk:
            has_old, has_new = sign in " -", sign in " +"
            found.append(Line(sign, line[1:], old * has_old, new * has_new))
            old, new = old + has_old, new + has_new
    return found


def of_file(sides: Sides, file: File) -> str:
    """For `git apply`."""
    with sides.diff(["--no-color", "--find-renames", "--unified=3", *APPLICABLE], file.paths) as output:
        return os.fsdecode(b"".join(_own(output)))


def of_hunk(file: File, hunk: Sequence[Line]) -> str:
    """For `git apply`. It leaves the file's name and mode alone."""
    name = "".join(f"\\{byte:03o}" for byte in os.fsencode(file.path))
    body = "".join(f"{line.sign.strip('@')}{line.text}\n" for line in hunk)
    return f'--- "a/{name}"\n+++ "b/{name}"\n{body}'


def hunk_around(found: Sequence[Line], at: int) -> range:
    start = next((place for place in range(at, -1, -1) if found[place].sign == "@"), 0)
    return range(start, next((place for place in range(at + 1, len(found)) if found[place].sign == "@"), len(found)))


def _own(patch: Iterable[bytes]) -> Iterable[bytes]:
    """The first file's. A path also matches what is in a folder that has taken the file's place."""
    first = b""
    for line in patch:
        if line.startswith(b"diff --git ") and line != (first := first or line):
            return
        yield line
