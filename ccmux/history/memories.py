"""Claude Code's memories: Markdown files in a folder for each project, which MEMORY.md beside them lists."""

import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ccmux import text
from ccmux.claude import folders, records
from ccmux.errors import BadInput, CcmuxError, NotFound
from ccmux.history import masked, selection, transcripts
from ccmux.history.memory_index import NAME, MemoryIndex
from ccmux.system import files, log

MAX_BYTES = 1_000_000


class Memory(NamedTuple):
    """Its text is as it was written: mask it before it is shown."""

    path: Path
    project: str  # the project's directory; empty for ~/.claude/memory, which Claude Code does not load
    name: str
    type: str
    description: str
    body: str
    indexed: bool
    label: str = ""
    guessed: bool = False  # the project is gone, and only the lossy name of its folder says where it was
    problem: str = ""  # why it, or its MEMORY.md, can't be read

    @property
    def gone(self) -> bool:
        return bool(self.project) and not os.path.isdir(self.project)

    @property
    def marker(self) -> str:
        if self.problem:
            return "not UTF-8"
        if not self.project:
            return "not loaded"
        return "project gone" if self.gone else "not in index" * (not self.indexed)

    @property
    def words(self) -> str:
        return masked.whole("\n".join((self.label, self.name, self.description, self.type, self.body))).casefold()


class Duplicates(NamedTuple):
    reason: str  # name or content
    identical: bool  # in content, but for case and spacing
    memories: list[Memory]

    @property
    def title(self) -> str:
        if self.reason == "content":
            return "The same content"
        content = "the same" if self.identical else "different"
        return f"The name {masked.line(self.memories[0].name, 60)}, with {content} content"


def memory_folders() -> list[Path]:
    """Each once, even if links let projects share it. A sandbox's memories are not the user's, and are left out."""
    found = sorted(folders.config_dir().glob("projects/*/memory"), key=lambda path: (path.resolve() != path, path))
    return sorted({folder.resolve(): folder for folder in reversed(found) if folder.is_dir()}.values())


def load() -> list[Memory]:
    found = [memory for folder in [*memory_folders(), folders.config_dir() / "memory"] for memory in in_folder(folder)]
    homes: dict[str, set[Path]] = {}
    for memory in found:
        homes.setdefault(os.path.basename(memory.project), set()).add(memory.path.parent)
    labelled = []
    for memory in found:
        project = os.path.basename(memory.project)
        if len(homes[project]) > 1:
            project = memory.path.parents[1].name.lstrip("-")
        labelled.append(memory._replace(label=text.one_line(f"{project or 'global'}/{memory.path.stem}")))
    return sorted(labelled, key=lambda memory: memory.label.casefold())


def in_folder(folder: Path) -> list[Memory]:
    paths = [path for path in sorted(folder.glob("*.md")) if path.name != NAME and path.is_file()]
    if not paths:
        return []
    project, guessed = ("", False) if folder.parent == folders.config_dir() else _project(folder.parent)
    try:
        listed, problem = MemoryIndex(folder).targets(), ""
    except BadInput as error:
        listed, problem = set(), str(error)
    found = (read(path, project, path.name in listed) for path in paths)
    return [memory._replace(guessed=guessed, problem=memory.problem or problem) for memory in found]


def problems(found: Sequence[Memory]) -> list[str]:
    return list(dict.fromkeys(text.plain(memory.problem) for memory in found if memory.problem))


def read(path: Path, project: str, indexed: bool) -> Memory:
    try:
        fields, body = parse(files.read_users_text(path, "replace")[:MAX_BYTES])
    except BadInput as error:
        return Memory(path, project, path.stem, "", "", "", indexed, problem=str(error))
    name, kind, description = (fields.get(key, "") for key in ("name", "type", "description"))
    return Memory(path, project, name or path.stem, kind, description, body, indexed)


def parse(content: str) -> tuple[dict[str, str], str]:
    """The front matter, with nested keys flattened, and the body."""
    match = re.match(r"(?s)\s*+---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\Z)", content)
    if not match:
        return {}, content.strip()
    entries: list[tuple[int, str, list[str]]] = []
    for line in (match[1] or "").split("\n"):
        depth = len(line) - len(line.lstrip())
        entry = re.fullmatch(r"([\w.-]+):(?:\s+(.*))?", line.strip())
        if entries and depth > entries[-1][0] and (any(entries[-1][2]) or not entry):
            entries[-1][2].append(line.strip())
        elif entry:
            entries.append((depth, entry[1].rpartition(".")[2], [entry[2] or ""]))
    outermost_last = sorted(entries, key=lambda entry: -entry[0])
    return {key: _scalar(" ".join(parts)) for _, key, parts in outermost_last}, content[match.end() :].strip()


def find(known: Sequence[Memory], wanted: str) -> Memory:
    name = wanted.casefold().removesuffix(".md")
    found = [memory for memory in known if name == memory.label.casefold() or Path(wanted) == memory.path]
    found = found or [memory for memory in known if name in (memory.path.stem.casefold(), memory.name.casefold())]
    found = found or [memory for memory in known if name and name in memory.label.casefold()]
    if not found:
        near = text.did_you_mean(wanted, [memory.path.stem for memory in known])
        raise NotFound(f"there is no memory {wanted}", near or "see them all: ccmux memory list")
    if len(found) > 1:
        labels = "\n  ".join(memory.label for memory in found[:20])
        raise CcmuxError(f"{len(found)} memories fit {wanted}; name one of them", labels)
    return found[0]


def place_under(memory: Memory, folder: str) -> Path | None:
    """Where its project lies in the folder: `.` if it is the folder, None if it is outside."""
    for way in selection.spellings(folder) if memory.project else ():
        if memory.path.parents[1].name == folders.slug(Path(way)):
            return Path()
        if selection.is_under(memory.project, way):
            return Path(memory.project).relative_to(way)
    return None


def duplicates(known: Sequence[Memory]) -> list[Duplicates]:
    by_name: dict[str, list[Memory]] = {}
    by_content: dict[str, list[Memory]] = {}
    for memory in known:
        by_name.setdefault(memory.name.casefold(), []).append(memory)
        by_content.setdefault(_content(memory), []).append(memory)
    named = [group for group in by_name.values() if len({memory.path.parent for memory in group}) > 1]
    alike = [group for content, group in by_content.items() if content and len(group) > 1 and group not in named]
    return [
        *(Duplicates("name", len(set(map(_content, group))) == 1, group) for group in named),
        *(Duplicates("content", True, group) for group in alike),
    ]


def as_json(memory: Memory) -> dict[str, Any]:
    return {
        "label": memory.label,
        "name": masked.whole(memory.name),
        "type": masked.whole(memory.type) or None,
        "description": masked.whole(memory.description),
        "project": memory.project or None,
        "path": str(memory.path),
        "marker": memory.marker or None,
        "indexed": memory.indexed,
        "body": masked.whole(memory.body),
    }


def _content(memory: Memory) -> str:
    return " ".join(memory.body.casefold().split())


def _scalar(written: str) -> str:
    value = re.sub(r"^[>|][+-]?(\s|$)", "", written.strip()).strip()
    if len(value) > 1 and value[0] == value[-1] == '"':
        return re.sub(r'\\(["\\])', r"\1", value[1:-1])
    if len(value) > 1 and value[0] == value[-1] == "'":
        return value[1:-1].replace("''", "'")
    return value


def _project(folder: Path) -> tuple[str, bool]:
    """The working directory that a folder of projects/ stands for, and whether that is a guess."""
    other = ""
    for path in folder.glob("*.jsonl"):
        with log.suppress(OSError), files.open_untrusted(path) as file:
            opening = filter(None, map(records.parse, itertools.islice(records.lines(file), 50)))
            if directory := next((record.cwd for record in opening if record.cwd and "\0" not in record.cwd), ""):
                if folders.slug(Path(directory)) == folder.name:
                    return directory, False
                other = directory
    decoded = transcripts.folder_of(folder.name)
    return (decoded, False) if os.path.isdir(decoded) else (other or decoded, not other)
