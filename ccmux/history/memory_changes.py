"""Changing memories, with MEMORY.md kept in step. Each change is planned first, so that it can be shown."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ccmux import paths, text, trash
from ccmux.claude import folders
from ccmux.errors import NotFound, Taken
from ccmux.history import masked, memories
from ccmux.history.memories import Memory
from ccmux.history.memory_index import MemoryIndex, line_for, targets_of
from ccmux.system import editor, files, locks
from ccmux.system.git import Git


class Move(NamedTuple):
    memory: Memory
    project: Path
    target: Path
    is_there: bool  # the target has the same bytes, so the source only goes to the trash


class Repair(NamedTuple):
    path: Path
    dropped: list[str]
    added: list[str]

    @property
    def summary(self) -> str:
        changes = [*(f"remove  {line}" for line in self.dropped), *(f"add     {line}" for line in self.added)]
        return masked.whole("\n  ".join([paths.tilde(self.path), *changes]))


class _Indexes(dict[Path, MemoryIndex]):
    def __missing__(self, folder: Path) -> MemoryIndex:
        self[folder] = MemoryIndex(folder)
        return self[folder]


@contextlib.contextmanager
def _editing() -> Iterator[_Indexes]:
    """The index of each folder. They are saved even after an error, to agree with whatever was done before it."""
    indexes = _Indexes()
    with locks.held(paths.lock("memories")):
        try:
            yield indexes
        finally:
            for index in indexes.values():
                index.save()


def remove(chosen: Sequence[Memory]) -> None:
    with _editing() as indexes:
        for memory in chosen:
            _to_trash(memory, indexes)


def restore(item: trash.Item) -> None:
    with _editing() as indexes:
        trash.restore(item)
        for line in item.meta.get("lines", ()):
            indexes[item.paths[0].parent].add(line)


def _to_trash(memory: Memory, indexes: _Indexes) -> list[str]:
    lines = MemoryIndex(memory.path.parent).take_out(memory.path.name)
    trash.put("memory", memory.label, [memory.path], {"alias": memory.path.stem, "lines": lines})
    return indexes[memory.path.parent].take_out(memory.path.name)


def instructions() -> Path:
    """The file that Claude Code reads in every project."""
    return folders.config_dir() / "CLAUDE.md"


def promotion(chosen: Sequence[Memory]) -> str:
    """What `promote` would append."""
    present = files.read_users_text(instructions()) if instructions().exists() else ""
    headings = {line.strip("# \t").casefold() for line in re.findall(r"(?m)^#{1,6}[ \t].*", present)}
    sections = []
    for memory in chosen:
        name = text.one_line(memory.name)
        if name.casefold() in headings:
            raise Taken(
                f"{paths.tilde(instructions())} would have the heading {name} twice",
                f"merge them by hand, or change the name: ccmux memory edit {memory.label}",
            )
        headings.add(name.casefold())
        _, body = memories.parse(files.read_users_text(memory.path))
        sections.append("\n\n".join(filter(None, (f"## {name}", memory.description, body))))
    return "\n\n".join(sections) + "\n"


def promote(chosen: Sequence[Memory], *, move: bool) -> Path | None:
    """Returns the backup of the instructions, if there were any."""
    with _editing() as indexes:
        present = instructions().read_bytes() if instructions().exists() else b""
        ending = b"\r\n" if b"\r\n" in present else b"\n"
        gap = 0 if not present or present.endswith(ending * 2) else 1 if present.endswith(b"\n") else 2
        addition = promotion(chosen).encode().replace(b"\n", ending)
        backup = files.write_users_file(instructions(), present + ending * gap + addition)
        for memory in chosen if move else ():
            _to_trash(memory, indexes)
    return backup


def plan_moves(chosen: Sequence[tuple[Memory, Path]], folder: str) -> list[Move]:
    """Each memory goes to the project at its relative path in the folder. Those that are there already are left out."""
    if not folder or not paths.expand(folder).is_dir():
        raise NotFound(f"{folder or 'an empty path'} is not a folder", "give the folder of the project to move them to")
    root = project_root(paths.expand(folder).resolve())
    moves, arriving = [], dict[Path, Path]()
    for memory, relative in chosen:
        target = folders.project_dir(root / relative) / "memory" / memory.path.name
        if target.resolve() == memory.path.resolve():
            continue
        rival = target if os.path.lexists(target) else arriving.get(target)
        if rival and not (rival.is_file() and rival.read_bytes() == memory.path.read_bytes()):
            raise Taken(
                f"{memory.label} differs from {paths.tilde(rival)}, which has its place, so nothing was moved",
                "merge the two, or rename one",
            )
        arriving[target] = memory.path
        moves.append(Move(memory, root / relative, target, bool(rival)))
    if both := {move.target for move in moves} & {move.memory.path for move in moves}:
        raise Taken(f"{paths.tilde(min(both))} would both move and stay, so nothing was moved", "move it first")
    return moves


def move(moves: Sequence[Move]) -> None:
    with _editing() as indexes:
        for memory, _, target, is_there in moves:
            if is_there:
                lines = _to_trash(memory, indexes)
            elif os.path.lexists(target):
                raise Taken(f"{paths.tilde(target)} has just appeared", "try again")
            else:
                files.private_folder(target.parent)
                shutil.move(memory.path, target)
                lines = indexes[memory.path.parent].take_out(memory.path.name)
            for line in lines:
                indexes[target.parent].add(line)


def project_root(folder: Path) -> Path:
    """All the worktrees and subfolders of a repository share the memories of its main checkout."""
    answer = Git(folder).attempt("rev-parse", "--path-format=absolute", "--git-common-dir", "--show-toplevel")
    if answer.code:  # it is in no checkout
        return folder
    common, top = map(Path, answer.out.removesuffix("\n").split("\n", 1))
    return common.parent if common.name == ".git" else top


def edit(memory: Memory) -> None:
    try:
        editor.edit(memory.path)
    finally:
        _follow_edit(memory)


def _follow_edit(before: Memory) -> None:
    """Carry a new name or description over to the memory's line, where that still has the old one."""
    with _editing() as indexes:
        index, file = indexes[before.path.parent], before.path.name
        if not before.path.exists():
            index.take_out(file)
            return
        after = memories.read(before.path, before.project, before.indexed)
        for position, line in enumerate(index.lines):
            if targets_of(line) == [file]:
                title, link, rest = line.partition("](")
                target, end, summary = rest.partition(")")
                if title.endswith(f"[{before.name}"):
                    title = title.removesuffix(before.name) + re.sub(r"[\[\]\\]", r"\\\g<0>", after.name)
                if before.description:
                    summary = summary.replace(before.description, after.description, 1)
                index.lines[position] = title + link + target + end + summary


def plan_repairs() -> list[Repair]:
    repairs = (_repair(MemoryIndex(folder)) for folder in memories.memory_folders())
    return [repair for repair in repairs if repair.dropped or repair.added]


def repair(repairs: Sequence[Repair]) -> None:
    with _editing() as indexes:
        for planned in repairs:
            _repair(indexes[planned.path.parent])


def _repair(index: MemoryIndex) -> Repair:
    """Drop the links that lead nowhere and the lines that are repeated, and list what is missing."""
    folder = index.path.parent
    dead = sorted(target for target in index.targets() if not os.path.lexists(folder / target))
    dropped = [line for target in dead for line in index.take_out(target)]
    kept, seen = [], set()
    for line in index.lines:
        if line.strip() in seen and targets_of(line):
            dropped.append(line.strip())
        else:
            kept.append(line)
        seen.add(line.strip())
    index.lines, listed = kept, index.targets()
    missing = [memory for memory in memories.in_folder(folder) if memory.path.name not in listed]
    added = [line_for(memory.path.name, memory.name, memory.description) for memory in missing]
    for line in added:
        index.add(line)
    return Repair(index.path, dropped, added)
