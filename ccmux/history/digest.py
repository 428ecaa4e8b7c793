"""Reading a stretch of a transcript into what the index keeps. All text is masked here, before it leaves."""

import bisect
import functools
from datetime import UTC, datetime
from io import BufferedReader
from typing import NamedTuple

from ccmux import masking, text
from ccmux.claude import records
from ccmux.claude.records import Message, Progress, Record, Usage
from ccmux.history import ledger, transcripts
from ccmux.history.database import QUARTER, SEPARATOR
from ccmux.history.masked import cut, line, printable
from ccmux.history.prices import BAND

_EARLIEST, _LATEST = datetime(2000, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)
# For each type of record: the fact that it gives, and its field for that.
_NOTES = {
    "custom-title": ("user_title", "custom_title"),
    "agent-name": ("agent_title", "agent_name"),
    "ai-title": ("ai_title", "ai_title"),
    "summary": ("summary", "summary"),
    "continued-in": ("continued_in", "continued_in_session_id"),
    "relocated": ("moved_to", "relocated_cwd"),
    "pr-link": ("prs", "pr_url"),
}
_KEPT = 500  # characters of a title or a prompt
_MAX_LISTED = 50
_PRIME = 7640891576956012829  # the remainder of an id is its hash


class Piece(NamedTuple):
    """The lines of a file that start from `start` and before `end`."""

    file: transcripts.File
    start: int
    end: int
    is_first: bool  # `start` is known to be where a line starts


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


def read(piece: Piece) -> Digest | None:
    """None if the file can't be read."""
    try:
        with piece.file.open() as file:
            found, read_to = _records(file, piece)
            checksum = transcripts.checksum(file, read_to)
    except OSError:
        return None
    conversation = piece.file.conversation or next(
        (record.session_id for record in found if transcripts.is_id(record.session_id)), ""
    )
    roles, texts = _messages(found, piece.file.kind)
    body = _body(texts)
    prompts = [said for role, said in zip(roles, body.split(SEPARATOR), strict=False) if role == "u"]
    facts = _facts(found, prompts, piece.start == 0) if piece.file.kind == "main" else Facts()
    return Digest(
        read_to, checksum, conversation, facts, ledger.pack(_responses(found, conversation)), roles, body.encode()
    )


def _records(file: BufferedReader, piece: Piece) -> tuple[list[Record], int]:
    start = file.seek(piece.start - (not piece.is_first))
    if not piece.is_first:
        start += len(file.readline(piece.end - start))
    found, length = records.skim(file, piece.end - start)
    return found, start + length if length else 0


def _messages(found: list[Record], kind: str) -> tuple[str, list[str]]:
    roles, texts = [], []
    for record in found:
        message = record.message
        if type(message) is not Message or not (content := message.content):
            continue
        if record.type == "assistant":
            for block in content if type(content) is list else records.blocks(record):
                if block.text and block.type == "text":
                    roles.append("A" if record.is_sidechain else "a")
                    texts.append(block.text)
        elif type(content) is list and content[0].type == "tool_result":
            continue
        elif record.type == "user" and (prompt := records.prompt(record)):
            roles.append("U" if record.is_sidechain else "u")
            texts.append(prompt)
    return "".join(roles) if kind == "main" else "".join(roles).upper(), texts


def _body(texts: list[str]) -> str:
    clean = list(map(printable, texts))
    body = masking.mask(SEPARATOR.join(clean))  # one call is much quicker than many
    return body if body.count(SEPARATOR) == len(clean) - 1 else SEPARATOR.join(map(masking.mask, clean))


def _facts(found: list[Record], prompts: list[str], from_the_top: bool) -> Facts:
    notes: dict[str, str] = {}
    prs = []
    for record in [record for record in found if record.type in _NOTES]:
        fact, field = _NOTES[record.type]
        if fact == "prs":
            prs.append(record.pr_url)
        elif (fact != "summary" or not from_the_top or _is_own(found, record)) and (
            note := printable(getattr(record, field)).strip()
        ):
            notes[fact] = note
    times = sorted([record.timestamp for record in found if record.timestamp])  # they nearly are, so it is quick
    times = times[bisect.bisect(times, _EARLIEST) : bisect.bisect(times, _LATEST)]
    sources = dict.fromkeys([record.entrypoint for record in found])
    if "bg" in [record.session_kind for record in found]:
        sources["bg"] = None
    return Facts(
        started=times[0].timestamp() if times else None,
        active=times[-1].timestamp() if times else None,
        prompts=len(prompts),
        directory=_path(next((record.cwd for record in found if record.cwd), "")),
        moved_to=_path(notes.pop("moved_to", "")),
        branch=_name(next((record.git_branch for record in reversed(found) if record.git_branch), "")),
        sources=_listed(list(map(_name, sources))),
        prs=_listed([line(url, _KEPT) for url in dict.fromkeys(prs)]),
        first_prompt=cut(next(filter(str.strip, prompts), ""), _KEPT),
        last_prompt=cut(next(filter(str.strip, reversed(prompts)), ""), _KEPT),
        **{name: line(note, _KEPT) for name, note in notes.items()},
    )


def _is_own(found: list[Record], summary: Record) -> bool:
    """Up to Claude Code 2.1, a transcript can open with the summaries of other conversations."""
    first = next(record for record in found if record.message or record is summary)
    return first is not summary or not summary.leaf_uuid or any(record.uuid == summary.leaf_uuid for record in found)


def _responses(found: list[Record], conversation: str) -> ledger.Batch:
    """One response is a record for each of its blocks. Their counts of output grow, so the highest is the true one."""
    best: dict[str, tuple[Usage, str, Record]] = {}
    for outer in found:
        if outer.type == "assistant":
            message = outer.message
        elif outer.type == "progress" and type(data := outer.data) is Progress and type(data.message) is Record:
            message = data.message.message if data.message.type == "assistant" else None
            outer.timestamp = data.message.timestamp or outer.timestamp
        else:
            continue
        if type(message) is not Message or not (usage := message.usage):
            continue
        name = message.id or outer.uuid or f"{conversation} {outer.timestamp}"
        if name not in best or usage.output_tokens >= best[name][0].output_tokens:
            best[name] = usage, message.model, outer
        if usage.iterations:  # the other kinds of iteration repeat what the usage says
            advice = (step for step in usage.iterations if step.type == "advisor_message")
            for number, step in enumerate(advice):
                best[f"{name} advice {number}"] = step, step.model or "", outer
    batch: ledger.Batch = {}
    for name, (usage, model, record) in best.items():
        written, cache_read = usage.cache_creation_input_tokens or 0, usage.cache_read_input_tokens or 0
        for_an_hour = 0
        if split := usage.cache_creation:
            for_an_hour = split.ephemeral_1h_input_tokens
            written = written - for_an_hour if written > for_an_hour else split.ephemeral_5m_input_tokens
        if not (usage.output_tokens or usage.input_tokens or cache_read or written or for_an_hour):
            continue  # an API error, in the guise of a response
        time = record.timestamp
        quarter = int(time.timestamp()) // QUARTER if time and _EARLIEST < time < _LATEST else 0
        prompt = usage.input_tokens + cache_read + written + for_an_hour
        searches = usage.server_tool_use.web_search_requests if usage.server_tool_use else 0
        batch[int.from_bytes(name.encode()) % _PRIME] = (
            (record.request_session_id or record.session_id or conversation) == conversation,
            (quarter, _name(model) or "unknown", 1 if usage.speed == "fast" else 0, prompt and (prompt - 1) // BAND),
            (usage.input_tokens, usage.output_tokens, cache_read, written, for_an_hour, searches),
        )
    return batch


@functools.lru_cache(256)
def _name(name: str) -> str:
    return line(name, 200)


@functools.lru_cache(256)
def _path(folder: str) -> str:
    """As it is, so that it can be entered, unless it holds a secret."""
    shown = text.plain(folder)
    return (folder if (masked := masking.mask(shown)) == shown else masked)[:4096]


def _listed(items: list[str]) -> str:
    return "\n".join([item for item in dict.fromkeys(items) if item][:_MAX_LISTED])
