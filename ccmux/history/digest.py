"""Reading a stretch of a transcript into what the index keeps. All text is masked here, before it leaves."""

import bisect
import functools
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from ccmux import masking, text
from ccmux.claude import records
from ccmux.claude.records import Record
from ccmux.history import masked, responses, transcripts
from ccmux.history.database import SEPARATOR

# For each type of record: the fact that it gives, and its field for that.
_NOTES = {
    "custom-title": ("user_title", "custom_title"),
    "agent-name": ("agent_title", "agent_name"),
    "ai-title": ("ai_title", "ai_title"),
    "summary": ("summary", "summary"),
    "continued-in": ("continued_in", "continued_in_session_id"),
    "relocated": ("moved_to", "relocated_cwd"),
}
_KEPT = 500  # characters of a title or a prompt
_MAX_LISTED = 50


class Piece(NamedTuple):
    """The lines of a file that start from `start` and before `end`."""

    file: transcripts.File
    start: int
    end: int
    is_first: bool  # `start` is known to be where a line starts
    with_text: bool  # only a search needs what was said


class Facts(NamedTuple):
    started: float | None = None
    active: float | None = None
    prompts: int = 0
    directory: str = ""
    moved_to: str = ""
    branch: str = ""
    sources: str = ""  # a line each, as are the prs
    user_title: str = ""
    agent_title: str = ""
    ai_title: str = ""
    summary: str = ""
    continued_in: str = ""
    prs: str = ""
    first_prompt: str = ""
    last_prompt: str = ""

    def then(self, later: "Facts") -> "Facts":
        latest = Facts._make(new or old for old, new in zip(self, later, strict=True))
        return latest._replace(
            started=min(filter(None, (self.started, later.started)), default=None),
            active=max(filter(None, (self.active, later.active)), default=None),
            prompts=self.prompts + later.prompts,
            directory=self.directory or later.directory,
            sources=_listed([*self.sources.split("\n"), *later.sources.split("\n")]),
            prs=_listed([*self.prs.split("\n"), *later.prs.split("\n")]),
            first_prompt=self.first_prompt or later.first_prompt,
        )


class Digest(NamedTuple):
    read_to: int  # 0 if no line starts in the piece
    checksum: int
    conversation: str
    facts: Facts
    responses: bytes
    roles: str  # a letter for each message of the body: u, a, or for a subagent U, A
    body: bytes
    offsets: str  # of each message's record


def read(piece: Piece) -> Digest | None:
    """None if the file can't be read."""
    reader = _Reader(piece)
    try:
        with piece.file.open() as file:
            start = file.seek(piece.start - (not piece.is_first))
            if not piece.is_first:
                start += len(file.readline(piece.end - start))
            reader.take(records.skim(file, piece.end))
            read_to = file.tell() if file.tell() > start else 0
            checksum = transcripts.checksum(file, read_to)
    except OSError:
        return None
    is_main, said = piece.file.kind == "main", reader.said if piece.with_text else []
    roles = "".join(role for role, _, _ in said)
    return Digest(
        read_to,
        checksum,
        reader.conversation,
        reader.facts() if is_main else Facts(),
        reader.responses.packed(reader.conversation),
        roles if is_main else roles.upper(),
        _body([each for _, each, _ in said]).encode() if said else b"",
        " ".join(str(offset) for _, _, offset in said),
    )


class _Reader:
    """Takes what it needs from each record as it comes. Keeping the records for later passes is slower."""

    def __init__(self, piece: Piece) -> None:
        self.conversation = piece.file.conversation
        self.said: list[tuple[str, str, int]] = []  # the role, the text and the offset
        self._with_text = piece.with_text
        self._queue = records.Queue()
        self.responses = responses.Responses()
        self._at_the_top = piece.start == 0
        self._times: list[datetime] = []
        self._sources: dict[str, None] = {}
        self._directory = self._branch = ""
        self._notes: dict[str, str] = {}
        self._prs: dict[str, None] = {}
        self._summaries: dict[str, str] = {}  # by the record that each was written after

    def take(self, found: Iterable[tuple[int, Record]]) -> None:
        for offset, record in found:
            if record.timestamp:
                self._times.append(record.timestamp)
            self._branch = record.git_branch or self._branch
            # Most records are answers, whose context is that of their prompts.
            if record.type != "assistant" or self._with_text or self._summaries or not self._directory:
                self._take_context(record)
                self._take_content(self._queue.follow(record), offset)
            self.responses.add(record, self.conversation)

    def _take_context(self, record: Record) -> None:
        self._directory = self._directory or record.cwd
        self._sources[record.entrypoint] = None
        if record.session_kind == "bg":
            self._sources["bg"] = None
        if not self.conversation and transcripts.is_id(record.session_id):
            self.conversation = record.session_id
        if record.uuid in self._summaries:
            self._notes["summary"] = self._summaries[record.uuid]

    def _take_content(self, record: Record, offset: int) -> None:
        if record.type == "assistant":
            for block in records.blocks(record):
                if block.text and block.type == "text":
                    self.said.append(("A" if record.is_sidechain else "a", block.text, offset))
        elif record.type in ("user", "attachment"):
            self._at_the_top = False
            if prompt := records.prompt(record):
                self.said.append(("U" if record.is_sidechain else "u", prompt, offset))
        elif record.type == "pr-link":
            self._prs[record.pr_url] = None
        elif record.type in _NOTES:
            fact, field = _NOTES[record.type]
            if not (note := masked.printable(getattr(record, field)).strip()):
                return
            # Up to Claude Code 2.1, a transcript can open with the summaries of other conversations.
            if fact == "summary" and self._at_the_top and not self.responses.found and record.leaf_uuid:
                self._summaries[record.leaf_uuid] = note
            else:
                self._notes[fact] = note

    def facts(self) -> Facts:
        prompts = [said for role, said, _ in self.said if role == "u"]
        times = sorted(self._times)  # they nearly are, so it is quick
        times = times[bisect.bisect(times, responses.EARLIEST) : bisect.bisect(times, responses.LATEST)]
        return Facts(
            started=times[0].timestamp() if times else None,
            active=times[-1].timestamp() if times else None,
            prompts=len(prompts),
            directory=_path(self._directory),
            moved_to=_path(self._notes.pop("moved_to", "")),
            branch=masked.name(self._branch),
            sources=_listed(list(map(masked.name, self._sources))),
            prs=_listed([masked.line(url, _KEPT) for url in self._prs]),
            first_prompt=_first_shown(prompts),
            last_prompt=_first_shown(reversed(prompts)),
            **{name: masked.line(note, _KEPT) for name, note in self._notes.items()},
        )


def _body(texts: list[str]) -> str:
    clean = list(map(masked.printable, texts))
    body = masking.mask(SEPARATOR.join(clean))  # one call is much quicker than many
    return body if body.count(SEPARATOR) == len(clean) - 1 else SEPARATOR.join(map(masking.mask, clean))


def _first_shown(prompts: Iterable[str]) -> str:
    return next(filter(None, (masked.line(prompt, _KEPT) for prompt in prompts)), "")


@functools.lru_cache(256)
def _path(folder: str) -> str:
    """As it is, so that it can be entered, unless it holds a secret."""
    shown = text.plain(folder)
    return (folder if (safe := masking.mask(shown)) == shown else safe)[:4096]


def _listed(items: list[str]) -> str:
    return "\n".join([item for item in dict.fromkeys(items) if item][:_MAX_LISTED])
