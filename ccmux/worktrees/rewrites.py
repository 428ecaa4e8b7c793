"""Which commits ccmux has squashed or rebased, and into what. git keeps no such record.

An entry counts only once its copy is on the branch in question. So it can be written before that branch moves, and one
that a failed test or a kill leaves behind means nothing.
"""

import contextlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from ccmux import paths
from ccmux.sessions import projects
from ccmux.system import files
from ccmux.system.git import Git

Copies = dict[str, list[str]]  # by commit: later ones that hold its work without descending from it


def record(git_dir: Path, commits: Iterable[str], copy: str) -> None:
    # Each entry begins with a line break, so that one which a full disk cut short spoils no other.
    if entries := "".join(f"\n{commit} {copy}" for commit in commits):
        files.private_folder(_file(git_dir).parent)
        with _file(git_dir).open("a") as file:
            file.write(entries)


def read(git_dir: Path) -> Copies:
    copies: Copies = {}
    with contextlib.suppress(FileNotFoundError):
        for line in _file(git_dir).read_text(errors="replace").split("\n"):
            commit, _, copy = line.partition(" ")
            if commit and len(commit) == len(copy):
                copies.setdefault(commit, []).append(copy)
    return copies


def first_arrived(git: Git, copies: Copies, commits: Sequence[str], tips: Sequence[str]) -> tuple[str, str] | None:
    """The first commit of which a tip has a copy, or a copy of a copy; and that copy."""
    seen: set[str] = set()
    for commit in commits:
        ahead = list(copies.get(commit, ()))
        while ahead:
            if (copy := ahead.pop()) not in seen:
                if any(git.is_ancestor(copy, tip) for tip in tips):
                    return commit, copy
                seen.add(copy)
                ahead += copies.get(copy, ())
    return None


def _file(git_dir: Path) -> Path:
    return paths.ccmux_dir() / "rewrites" / projects.lock(git_dir).name
