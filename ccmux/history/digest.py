"""Reading a stretch of a transcript into what the index keeps. All text is masked here, before it leaves."""

import bisect
import collections
import functools
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from ccmux import masking, text
from ccmux.claude import records
from ccmux.claude.records import Message, Progress, Record, Usage
from ccmux.history import ledger, prices, transcripts
from ccmux.history.database import QUARTER, SEPARATOR
from ccmux.history.masked import line, printable
from ccmux.history.prices import BAND, FAST, REGIONAL, VERTEX

_EPOCH, _EARLIEST, _LATEST = (datetime(year, 1, 1, tzinfo=UTC) for year in (1970, 2000, 2200))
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
_PRIME = 7640891576956012829  # the remainder of an id is its hash


# With the model, the time, the conversation that asked, and the model that it asked for. Not the record, which would
# keep its whole line in memory.
_Seen = tuple[Usage, str, datetime | None, str, str]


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
    is_main, responses = piece.file.kind == "main", ledger.pack(_batch(reader.responses, reader.conversation))
    said = reader.said if piece.with_text else []
    roles, offsets = "".join(role for role, _, _ in said), " ".join(str(offset) for _, _, offset in said)
    texts = roles if is_main else roles.upper(), _body([each for _, each, _ in said]).encode(), offsets
    return Digest(read_to, checksum, reader.conversation, reader.facts() if is_main else Facts(), responses, *texts)


class _Reader:
    """Takes what it needs from each record as it comes. Keeping the records for later passes is slower."""

    def __init__(self, piece: Piece) -> None:
        self.conversation = piece.file.conversation
        self.said: list[tuple[str, str, int]] = []  # the role, the text and the offset
        self._with_text = piece.with_text
        self._queue = records.Queue()
        self.responses: dict[str, _Seen] = {}
        self._at_the_top = piece.start == 0
        self._times: list[datetime] = []
        self._sources: dict[str, None] = {}
        self._directory = self._branch = ""
        self._notes: dict[str, str] = {}
        self._prs: dict[str, None] = {}
        self._summaries: dict[str, str] = {}  # by the record that each was written after

    def take(self, found: Iterable[tuple[int, Record]]) -> None:
        times, sources, responses, summaries = self._times, self._sources, self.responses, self._summaries
        with_text = self._with_text
        for offset, record in found:
            kind, message, time = record.type, record.message, record.timestamp
            if time:
                times.append(time)
            if record.cwd:
                self._directory = self._directory or record.cwd
            self._branch = record.git_branch or self._branch
            sources[record.entrypoint] = None
            if record.session_kind == "bg":
                sources["bg"] = None
            if not self.conversation and transcripts.is_id(record.session_id):
                self.conversation = record.session_id
            if summaries and record.uuid in summaries:
                self._notes["summary"] = summaries[record.uuid]
            if kind == "assistant" and type(message) is Message:
                for block in records.blocks(record) if with_text else ():
                    if block.text and block.type == "text":
                        self.said.append(("A" if record.is_sidechain else "a", block.text, offset))
            elif kind == "progress" and type(data := record.data) is Progress and type(data.message) is Record:
                record = data.message
                message, time = record.message if record.type == "assistant" else None, record.timestamp or time
            else:
                self._take_other(self._queue.follow(record), offset)
                continue
            if type(message) is Message and (usage := message.usage):
                name = message.id or record.uuid or f"{self.conversation} {time}"
                # Anthropic's ids are unique, but a gateway may give every response the same one.
                if len(name) < 28 or name[:5] != "msg_0" or (record.request_ref and not record.request_id):
                    asked = record.request_ref or record.request_id
                    name = f"{name} {asked or (usage.input_tokens, usage.cache_read_input_tokens)}"
                # One response is a record for each block. Their counts of output grow, so the highest is the true one.
                if not (seen := responses.get(name)) or usage.output_tokens >= seen[0].output_tokens:
                    asker = record.request_session_id or record.session_id
                    responses[name] = usage, message.model, time, asker, record.requested_model

    def _take_other(self, record: Record, offset: int) -> None:
        if record.type in ("user", "attachment"):
            self._at_the_top = False
            if prompt := records.prompt(record):
                self.said.append(("U" if record.is_sidechain else "u", prompt, offset))
        elif record.type == "pr-link":
            self._prs[record.pr_url] = None
        elif record.type in _NOTES:
            fact, field = _NOTES[record.type]
            if not (note := printable(getattr(record, field)).strip()):
                return
            # Up to Claude Code 2.1, a transcript can open with the summaries of other conversations.
            if fact == "summary" and self._at_the_top and not self.responses and record.leaf_uuid:
                self._summaries[record.leaf_uuid] = note
            else:
                self._notes[fact] = note

    def facts(self) -> Facts:
        prompts = [printable(said) for role, said, _ in self.said if role == "u"]
        times = sorted(self._times)  # they nearly are, so it is quick
        times = times[bisect.bisect(times, _EARLIEST) : bisect.bisect(times, _LATEST)]
        return Facts(
            started=times[0].timestamp() if times else None,
            active=times[-1].timestamp() if times else None,
            prompts=len(prompts),
            directory=_path(self._directory),
            moved_to=_path(self._notes.pop("moved_to", "")),
            branch=_name(self._branch),
            sources=_listed(list(map(_name, self._sources))),
            prs=_listed([line(url, _KEPT) for url in self._prs]),
            first_prompt=line(next(filter(str.strip, prompts), ""), _KEPT),
            last_prompt=line(next(filter(str.strip, reversed(prompts)), ""), _KEPT),
            **{name: line(note, _KEPT) for name, note in self._notes.items()},
        )


def _body(texts: list[str]) -> str:
    clean = list(map(printable, texts))
    body = masking.mask(SEPARATOR.join(clean))  # one call is much quicker than many
    return body if body.count(SEPARATOR) == len(clean) - 1 else SEPARATOR.join(map(masking.mask, clean))


def _batch(responses: dict[str, _Seen], conversation: str) -> ledger.Batch:
    for name, (usage, _, time, asker, requested) in [item for item in responses.items() if item[1][0].iterations]:
        advice = (step for step in usage.iterations or () if step.type == "advisor_message")  # others repeat the usage
        for number, step in enumerate(advice):
            responses[f"{name} advice {number}"] = step, step.model or "", time, asker, requested
    batch: ledger.Batch = collections.defaultdict(list)
    for name, (usage, model, time, asker, requested) in responses.items():
        written, cache_read = usage.cache_creation_input_tokens or 0, usage.cache_read_input_tokens or 0
        fresh, output, for_an_hour = usage.input_tokens, usage.output_tokens, 0
        if split := usage.cache_creation:
            for_an_hour = split.ephemeral_1h_input_tokens
            written = written - for_an_hour if written > for_an_hour else split.ephemeral_5m_input_tokens
        prompt = fresh + cache_read + written + for_an_hour
        if not (prompt or output):
            continue  # an API error, in the guise of a response
        quarter = 0
        if time and _EARLIEST < time < _LATEST:
            since = time - _EPOCH  # several times as quick as time.timestamp()
            quarter = (since.days * 86400 + since.seconds) // QUARTER
        searches = usage.server_tool_use.web_search_requests if usage.server_tool_use else 0
        # Past spending is stored under these keys, so a copy would count twice if they were ever made in another way.
        key, is_own = int.from_bytes(name.encode()) % _PRIME, asker == conversation or not asker
        mode = FAST * (usage.speed == "fast") | REGIONAL * (usage.inference_geo == "us")
        mode |= (requested and prices.place(requested)) or VERTEX * (name[:9] == "msg_vrtx_")
        group = quarter, _name(model) or "unknown", mode, prompt and (prompt - 1) // BAND
        batch[group].append((key, is_own, fresh, output, cache_read, written, for_an_hour, searches))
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
