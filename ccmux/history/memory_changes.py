"""Changing memories, with MEMORY.md kept in step. Each change is planned first, so that it can be shown."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from ccmux import paths, text, trash
from ccmux.claude import folders
from ccmux.errors import BadInput, CcmuxError, NotFound, Taken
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


class _Step(msgspec.Struct):
    """Its paths are bytes, as a name need not be UTF-8."""

    source: bytes
    label: str
    lines: list[bytes]  # its own in MEMORY.md
    target: bytes = b""  # whose MEMORY.md gets those
    to_trash: bool = True


class _Change(msgspec.Struct):
    """It is written down before its first step, so that the next command can finish it after a kill."""

    asked: list[bytes]
    steps: list[_Step]
    addition: bytes  # to the instructions


class _Indexes(dict[Path, MemoryIndex]):
    def __missing__(self, folder: Path) -> MemoryIndex:
        self[folder] = MemoryIndex(folder)
        return self[folder]

    def save(self) -> None:
        for index in self.values():
            index.save()


def finish() -> list[str] | None:
    """Finish a change that was cut short, if there is one. Returns the `asked` that it was begun with."""
    if not _journal().exists():
        return None
    with locks.held(paths.lock("memories")):
        return _finish()


def remove(chosen: Sequence[Memory], asked: Sequence[str] = ()) -> None:
    with _editing() as indexes:
        _begin(asked, [_step(memory, indexes) for memory in chosen])


def restore(item: trash.Item) -> None:
    with _editing() as indexes:
        for line in item.meta.get("lines", ()):
            indexes[item.paths[0].parent].add(line)
        trash.restore(item, indexes.save)


@contextlib.contextmanager
def _editing() -> Iterator[_Indexes]:
    with locks.held(paths.lock("memories")):
        _finish()
        yield _Indexes()


def _journal() -> Path:
    return paths.ccmux_dir() / "memory-change"


def _step(memory: Memory, indexes: _Indexes, target: Path | None = None, to_trash: bool = True) -> _Step:
    lines = [os.fsencode(line) for line in indexes[memory.path.parent].take_out(memory.path.name)]
    if target:
        indexes[target.parent].targets()  # one that can't be read must stop the change before it begins
    return _Step(bytes(memory.path), memory.label, lines, bytes(target) if target else b"", to_trash)


def _begin(asked: Sequence[str], steps: list[_Step], addition: bytes = b"") -> Path | None:
    change = _Change(list(map(os.fsencode, asked)), steps, addition)
    files.write(_journal(), msgspec.msgpack.encode(change))
    return _carry_out(change)


def _finish() -> list[str] | None:
    try:
        change = msgspec.msgpack.decode(_journal().read_bytes(), type=_Change)
    except (FileNotFoundError, msgspec.DecodeError):
        return None
    _carry_out(change)
    return list(map(os.fsdecode, change.asked))


def _carry_out(change: _Change) -> Path | None:
    """It can be repeated. After an error the indexes agree with the steps before it, and the rest is given up."""
    indexes, backup, failure = _Indexes(), None, None
    try:
        if change.addition and not (present := _instructions_bytes()).endswith(change.addition):
            backup = files.write_users_file(instructions(), present + change.addition)
        for step in change.steps:
            _take(step, indexes)
    except (CcmuxError, OSError) as error:
        failure = error
    indexes.save()
    _journal().unlink()
    if failure:
        raise failure
    return backup


def _take(step: _Step, indexes: _Indexes) -> None:
    source, target = Path(os.fsdecode(step.source)), Path(os.fsdecode(step.target))
    lines = list(map(os.fsdecode, step.lines))
    if not step.to_trash:
        draft = target.with_name(f".{target.name}.ccmux-moving")  # between two disks, a move can leave half a file
        if os.path.lexists(source):
            if os.path.lexists(target):
                raise Taken(f"{paths.tilde(target)} has just appeared", "try again")
            files.private_folder(target.parent)
            shutil.move(source, draft)
        if os.path.lexists(draft):
            draft.rename(target)
    elif os.path.lexists(source):
        trash.put("memory", step.label, [source], {"alias": source.stem, "lines": lines})
    indexes[source.parent].take_out(source.name)
    for line in lines if step.target else ():
        indexes[target.parent].add(line)


def _instructions_bytes() -> bytes:
    return instructions().read_bytes() if instructions().exists() else b""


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


def promote(chosen: Sequence[Memory], *, move: bool, asked: Sequence[str] = ()) -> Path | None:
    """Returns the backup of the instructions, if there were any."""
    with _editing() as indexes:
        present = _instructions_bytes()
        ending = b"\r\n" if b"\r\n" in present else b"\n"
        gap = 0 if not present or present.endswith(ending * 2) else 1 if present.endswith(b"\n") else 2
        addition = ending * gap + promotion(chosen).encode().replace(b"\n", ending)
        return _begin(asked, [_step(memory, indexes) for memory in chosen if move], addition)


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


def move(moves: Sequence[Move], asked: Sequence[str] = ()) -> None:
    with _editing() as indexes:
        _begin(asked, [_step(each.memory, indexes, each.target, each.is_there) for each in moves])


def project_root(folder: Path) -> Path:
    """All the worktrees and subfolders of a repository share the memories of its main checkout."""
    answer = Git(folder).attempt("rev-parse", "--path-format=absolute", "--git-common-dir", "--show-toplevel")
    if answer.code:  # it is in no checkout
        return folder
    common, top = map(Path, answer.out.removesuffix("\n").split("\n", 1))
    return common.parent if common.name == ".git" else top


def edit(memory: Memory) -> None:
    MemoryIndex(memory.path.parent)  # one that can't be kept in step is refused now
    try:
        editor.edit(memory.path)
    finally:
        with _editing() as indexes:
            _follow_edit(memory, indexes[memory.path.parent])
            indexes.save()


def _follow_edit(before: Memory, index: MemoryIndex) -> None:
    """Carry a new name or description over to the memory's line, where that still has the old one."""
    file = before.path.name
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
    """Of the indexes that can be read. `memories.problems` names the others."""
    repairs = []
    for folder in memories.memory_folders():
        with contextlib.suppress(BadInput):
            repairs.append(_repair(MemoryIndex(folder)))
    return [repair for repair in repairs if repair.dropped or repair.added]


def repair(repairs: Sequence[Repair]) -> None:
    with _editing() as indexes:
        for planned in repairs:
            _repair(indexes[planned.path.parent])
        indexes.save()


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
    missing = [memory for memory in memories.in_folder(folder) if memory.path.name not in listed and not memory.problem]
    added = [line_for(memory.path.name, memory.name, memory.description) for memory in missing]
    for line in added:
        index.add(line)
    return Repair(index.path, dropped, added)
