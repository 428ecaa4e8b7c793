"""The conversations on this machine."""

import functools
import os
import sqlite3
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, NamedTuple

from ccmux.claude import folders, registry
from ccmux.claude.registry import Process
from ccmux.history import index, transcripts
from ccmux.history.transcripts import File
from ccmux.paths import SessionFiles
from ccmux.reporter import Reporter
from ccmux.system import locks

Key = tuple[str, str]  # the sandbox, and the id: a sandbox can name its files as it likes

_SOURCES = {"cli": "term", "claude-desktop": "app"}
_ITS_FILES = "FROM files {} WHERE conversation = mains.conversation AND sandbox = mains.sandbox"
_MAINS = f"""
    SELECT sandbox, conversation, path, started, active, coalesce(prompts, 0),
        (SELECT sum(size) {_ITS_FILES.format("")}),
        (SELECT sum(usd) {_ITS_FILES.format("CROSS JOIN spending ON spending.file = id")}),
        coalesce(nullif(moved_to, ''), directory, ''), branch, sources, user_title, agent_title,
        coalesce(nullif(ai_title, ''), summary), continued_in, prs, first_prompt, last_prompt
    FROM (
        SELECT id, sandbox, conversation, path FROM files LEFT JOIN facts ON file = id
        WHERE kind = 'main' ORDER BY active DESC, size DESC LIMIT ?
    ) AS mains LEFT JOIN facts ON facts.file = mains.id"""


class Conversation(NamedTuple):
    """Its text is masked, and holds nothing that a terminal would obey. The directory is a path, as it is."""

    id: str
    sandbox: str  # the id of the sandboxed session that it belongs to, else empty
    path: str
    title: str
    title_source: str | None  # user, agent, ai or prompt
    other_titles: str
    directory: str
    branch: str
    source: str
    started: float | None
    active: float | None
    prompts: int
    cost: float | None  # US dollars
    size: int
    process: Process | None
    continued_in: str
    prs: list[str]
    first_prompt: str
    last_prompt: str
    session: str = ""  # PROJECT:NAME, once `agents.conversations.with_sessions` has looked

    @property
    def key(self) -> Key:
        return self.sandbox, self.id

    @property
    def short_id(self) -> str:
        return self.id[:8]

    @property
    def hidden(self) -> bool:
        return not self.process and (not self.prompts or bool(self.continued_in))

    @property
    def status(self) -> str:
        if not self.process:
            return ""
        return ":".join(filter(None, ("bg" if self.process.kind == "bg" else "run", self.process.status)))

    @property
    def file(self) -> File:
        return File(self.path, self.path.removesuffix(".jsonl"), self.id, self.sandbox, "main")

    @property
    def words(self) -> str:
        """What a query is matched against."""
        parts = (self.id, self.other_titles, self.directory, self.branch, self.first_prompt, self.last_prompt)
        return "\n".join((*parts, self.session))


def load(reporter: Reporter | None = None) -> list[Conversation]:
    """All of them, hidden ones too, the most recently active first."""
    return index.read(select, reporter, with_text=True)


def select(db: sqlite3.Connection, limit: int = -1) -> list[Conversation]:
    live = running()
    found: dict[Key, Conversation] = {}
    for sandbox, name, path, started, active, prompts, size, cost, directory, *texts in db.execute(_MAINS, (limit,)):
        key = sandbox, name
        if key in found:  # a copy in another project's folder
            continue
        branch, sources, user, agent, ai, continued_in, prs, first, last = texts if texts[0] is not None else [""] * 9
        process = live.get(key)
        found[key] = Conversation(
            name,
            sandbox,
            path,
            user or agent or ai or first,
            "user" if user else "agent" if agent else "ai" if ai else "prompt" if first else None,
            f"{user}\n{agent}\n{ai}",
            directory,
            branch,
            _source(sources, process.entrypoint if process else ""),
            started,
            active,
            prompts,
            cost,
            size,
            process,
            continued_in,
            prs.split(),
            first,
            last,
        )
    return _with_directories(sorted(found.values(), key=lambda each: -(each.active or 0)))


def running() -> dict[Key, Process]:
    """A sandbox's registry can't be believed, so all its conversations count as running while it has a window."""
    found = {("", name): process for name, process in registry.running(folders.config_dir()).items()}
    for sandbox, home in folders.sandbox_dirs().items():
        if locks.is_held(SessionFiles.of(sandbox).alive):
            for path in home.glob("projects/*/*.jsonl"):
                found[sandbox, path.stem] = Process(None, "interactive", "", "")
    return found


def files_of(chosen: Iterable[Conversation]) -> dict[Key, list[File]]:
    """All the files of each, as last indexed: the transcript first, then subagents and saved tool output."""
    keys = [conversation.key for conversation in chosen]

    def query(db: sqlite3.Connection) -> dict[Key, list[File]]:
        found: dict[Key, list[File]] = {key: [] for key in keys}
        order = "kind != 'main', kind DESC, path"
        for row in db.execute(f"SELECT {', '.join(File._fields)} FROM files WHERE kind != 'gone' ORDER BY {order}"):
            file = File(*row)
            found.get((file.sandbox, file.conversation), []).append(file)
        return found

    return index.read_as_it_is(query)


def as_json(conversation: Conversation) -> dict[str, Any]:
    """The shape that scripts rely on."""
    return {
        "id": conversation.id,
        "title": conversation.title or None,
        "title_source": conversation.title_source,
        "directory": conversation.directory,
        "branch": conversation.branch or None,
        "source": conversation.source,
        "started": _iso(conversation.started),
        "active": _iso(conversation.active),
        "prompts": conversation.prompts,
        "cost": conversation.cost and round(conversation.cost, 6),
        "size": conversation.size,
        "running": bool(conversation.process),
        "status": conversation.status or None,
        "continued_in": conversation.continued_in or None,
        "prs": conversation.prs,
        "path": conversation.path,
        "sandboxed": bool(conversation.sandbox),
        "session": conversation.session.partition(":")[2] or None,
    }


def _iso(time: float | None) -> str | None:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="seconds") if time else None


@functools.cache
def _source(entrypoints: str, live: str) -> str:
    return ">".join(dict.fromkeys(_SOURCES.get(name, name) for name in [*entrypoints.split("\n"), live] if name))


def _with_directories(found: list[Conversation]) -> list[Conversation]:
    """A transcript that names no directory has that of its neighbours, or else the one that its folder is named for."""
    places = {each.path.rpartition(os.sep)[0]: each.directory for each in found if each.directory}
    for position, each in enumerate(found):
        if not each.directory:
            folder = os.path.dirname(each.path)
            if folder not in places:
                places[folder] = transcripts.folder_of(os.path.basename(folder))
            found[position] = each._replace(directory=places[folder])
    return found
