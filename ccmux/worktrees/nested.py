"""Copying the repositories inside a worktree: its submodules, and any that was cloned into it."""

import os
import shutil
import stat
from pathlib import Path

from ccmux.system import trees
from ccmux.system.files import read_pointer
from ccmux.system.git import Git

_GITLINK = "160000 "


def copy(git: Git, destination: Path, *, trusted: bool) -> list[str]:
    """Each is copied whole, with a git dir of its own inside it. Returns those that are not: all, unless trusted."""
    tracked = [entry.partition("\t")[2] for entry in git.entries("ls-files", "-z", "-s") if entry.startswith(_GITLINK)]
    untracked = [path for path in git.entries("ls-files", "-z", "--others", "--exclude-standard") if path[-1] == "/"]
    left = []
    for path in dict.fromkeys(path.rstrip("/") for path in (*tracked, *untracked)):
        top = git.folder / path
        if not os.path.lexists(top / ".git"):
            continue
        if trusted and (git_dirs := _linked_git_dirs(top)) is not None:
            _copy_repository(top, destination / path, git_dirs)
        else:
            left.append(path)
    return left


def _linked_git_dirs(top: Path) -> dict[Path, Path] | None:
    """Each `.git` file below the folder, and its git dir. None if one is a linked worktree's, which can't be copied."""
    entries = trees.walk(top, lambda path, found: stat.S_ISDIR(found.st_mode) and os.path.basename(path) == ".git")
    links = [Path(path) for path, _ in entries if os.path.basename(path) == ".git"]
    found = {
        link: admin_dir for link in links if (admin_dir := read_pointer(top / link, "gitdir: ")) and admin_dir.is_dir()
    }
    return None if any((admin_dir / "commondir").exists() for admin_dir in found.values()) else found


def _copy_repository(top: Path, to: Path, git_dirs: dict[Path, Path]) -> None:
    _copy_tree(top, to)
    for link, admin_dir in git_dirs.items():
        (to / link).unlink()
        _copy_tree(admin_dir, to / link)
        shutil.rmtree(to / link / "modules", ignore_errors=True)  # each has been given its own, like this one
        Git(Path(os.sep)).attempt("config", "--file", to / link / "config", "--unset", "core.worktree")


def _copy_tree(source: Path, destination: Path) -> None:
    """Not `trees.copy`, whose hard links would let one session's edits show in the other."""

    def copy_file(path: str, to: str) -> None:
        if os.path.isfile(path):  # not a socket, such as fsmonitor's
            shutil.copy2(path, to)

    shutil.copytree(source, destination, symlinks=True, copy_function=copy_file, dirs_exist_ok=True)
