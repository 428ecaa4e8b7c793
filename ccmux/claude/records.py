"""The records of a transcript, from Claude Code 1.0 on. Only the fields named here are decoded."""

import codecs
import contextlib
import os
import re
from collections.abc import Iterator
from datetime import datetime
from io import BufferedReader
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct

MAX_LINE = 40_000_000  # the API takes no request above 32 MB

Tokens = Annotated[int, Meta(ge=0, le=10**10)]
Time = Annotated[datetime, Meta(tz=True)]

_NULL = Raw(b"null")
_SURROGATES = rb"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f].."
# Claude Code's own tags have a hyphen or an underscore, which tells them from a prompt that starts with HTML.
_INJECTED = re.compile(r"<(?!pasted_content)[a-z]+[-_][\w-]+[\s>]|\[Request interrupted|Caveat: The messages below")
_MAX_BAD_FIELDS = 16
# Records that hold no prompt, answer or usage, known by their first inner object and the end of its key. They are most
# of the bytes. Written in any other way, they are decoded like the rest.
_BULK = (
    b'sage":{"role":"user","content":[{"tool_use_id":',
    b'sage":{"role":"user","content":[{"type":"tool_result",',
    b'data":{"type":"hook_progress",',
    b'data":{"type":"bash_progress",',
    b'ment":{"type":',
    b'shot":{"messageId":',
)
_QUEUED = b'ment":{"type":"queued_command"'
_BRACE = ord("{")  # found sooner than b"{"
_OPENING = 20


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    tool_use_id: str = ""
    is_error: bool | None = None
    # Most of a transcript's bytes, so they are decoded only on demand, by `value`.
    input: Raw = _NULL
    content: Raw = _NULL
    thinking: Raw = _NULL


class CacheWrites(Struct, gc=False):
    ephemeral_5m_input_tokens: Tokens = 0
    ephemeral_1h_input_tokens: Tokens = 0


class ServerTools(Struct, gc=False):
    web_search_requests: Tokens = 0


class Usage(Struct, gc=False):
    input_tokens: Tokens = 0
    cache_creation_input_tokens: Tokens | None = None
    cache_read_input_tokens: Tokens | None = None
    output_tokens: Tokens = 0
    cache_creation: CacheWrites | None = None
    server_tool_use: ServerTools | None = None
    iterations: "list[Usage] | None" = None
    speed: str | None = None
    inference_geo: str | None = None
    type: str = ""  # of an iteration, as is the model
    model: str | None = None


class Message(Struct, gc=False):
    model: str = ""
    id: str = ""
    content: str | list[Block] = ""
    usage: Usage | None = None


class Progress(Struct, gc=False):
    message: "Record | str | None" = None  # a subagent's record, of which this may be the only copy


class Origin(Struct, gc=False):
    kind: str = "human"


class Attachment(Struct, gc=False, rename="camel"):
    type: str = ""
    prompt: str | list[Block] = ""
    command_mode: str = "prompt"
    origin: Origin | None = None
    is_meta: bool = False


class Record(Struct, gc=False, rename="camel"):
    is_sidechain: bool = False
    type: str = ""
    message: Message | str | None = None
    request_id: str | None = None  # the API's
    request_ref: str = ""  # Claude Code's own
    requested_model: str = ""
    uuid: str = ""
    timestamp: Time | None = None
    entrypoint: str = ""
    cwd: str = ""
    session_id: str = ""
    git_branch: str | None = None
    data: Progress | str | None = None
    request_session_id: str = ""  # in a fork's copy of a response: the conversation that asked for it
    session_kind: str = ""
    is_meta: bool = False
    is_compact_summary: bool = False
    is_api_error_message: bool = False
    custom_title: str = ""
    agent_name: str = ""
    ai_title: str = ""
    summary: str = ""
    leaf_uuid: str = ""
    continued_in_session_id: str = ""
    relocated_cwd: str = ""
    pr_url: str = ""
    attachment: Attachment | None = None
    operation: str = ""  # on the queue of prompts, as is the content
    content: Raw = _NULL


_decoder = msgspec.json.Decoder(Record, strict=False)  # a gateway may give a count as "12" or 12.0


def lines(file: BufferedReader) -> Iterator[bytes]:
    """Each line from where the file stands. One that is too long comes in parts, none of which is a record."""
    while line := file.readline(MAX_LINE):
        yield line


def skim(file: BufferedReader, end: int) -> Iterator[tuple[int, Record]]:
    """The records that start before `end`, with their offsets, less most of the bulk. The file is left after the last.

    The first records are all given, and the last one, so that the times of both ends are known.
    """
    opening, bulk, position = _OPENING, b"", file.tell()
    decode, readline = _decoder.decode, file.readline
    while (offset := position) < end and (line := readline(MAX_LINE)):
        position += len(line)
        if line[-1] != 10 and len(line) < MAX_LINE:  # it has no newline, and may still be being written
            if whole := _mended(line.removeprefix(codecs.BOM_UTF8)):
                yield from ((offset, each) for each in (parse(bulk), whole) if each)
                return
            file.seek(-len(line), os.SEEK_CUR)
            break
        if opening:
            opening -= 1
        elif line.startswith(_BULK, key := line.find(_BRACE, 1) - 6) and not line.startswith(_QUEUED, key):
            bulk = line
            continue
        try:
            record = decode(line)
        except (ValueError, RecursionError):
            if not (mended := parse(line)):
                continue
            record = mended
        if record.cwd:
            bulk = b""
        yield offset, record
    if last := parse(bulk):
        yield offset, last


def parse(line: bytes) -> Record | None:
    try:
        return _decoder.decode(line)
    except (ValueError, RecursionError):
        pass
    # What is appended after a torn write lands on the same line.
    for start in dict.fromkeys((line.find(b"{"), line.rfind(b'{"parentUuid"'), line.rfind(b'{"type"'))):
        if start >= 0 and (record := _mended(line[start:])):
            return record
    return None


def _mended(line: bytes) -> Record | None:
    """Without the lone surrogates, bytes that aren't UTF-8 and fields of another type that made the line fail."""
    if b"\\ud" in line or b"\\uD" in line:
        line = re.sub(_SURROGATES, lambda match: match[1] or b"\\ufffd", line)
    if not line.isascii():
        parts = codecs.iterdecode((line[at : at + 65536] for at in range(0, len(line), 65536)), "utf-8", "replace")
        line = b"".join(part.encode() for part in parts)  # in parts, since one emoji makes a string four times as large
    with contextlib.suppress(ValueError, LookupError, RecursionError):
        for _ in range(_MAX_BAD_FIELDS):
            try:
                return _decoder.decode(line)
            except msgspec.ValidationError as error:
                line = _without(line, str(error).partition(" - at `$")[2])
    return None


def _without(line: bytes, path: str) -> bytes:
    """`path` is as msgspec reports it: `.message.content[0]`."""
    *parents, last = (int(step) if step.isdigit() else step for step in re.findall(r"\w+", path))
    holder = document = msgspec.json.decode(line)
    for step in parents:
        holder = holder[step]
    del holder[last]
    return msgspec.json.encode(document)


def value(raw: Raw) -> Any:
    try:
        return msgspec.json.decode(bytes(raw).decode(errors="replace"))
    except (ValueError, RecursionError):
        return None


def blocks(record: Record) -> list[Block]:
    if record.type in ("user", "assistant") and isinstance(record.message, Message):
        content = record.message.content
    elif (queued := record.attachment) and queued.type == "queued_command":  # it joined a turn that was running
        is_typed = queued.command_mode == "prompt" and (queued.origin or Origin()).kind == "human"
        content = queued.prompt if is_typed and not queued.is_meta else []
    else:
        return []
    return [Block("text", content)] if isinstance(content, str) else content


def prompt(record: Record) -> str:
    """What a person typed or, in a sidechain, the task that a subagent was given. Empty for other records."""
    if record.is_meta or record.is_compact_summary or record.type == "assistant":
        return ""
    texts = []
    for block in blocks(record):
        if block.type == "tool_result":
            return ""
        if block.type == "text" and (typed := _typed(block.text)):
            texts.append(typed)
    return "\n".join(texts)


class Queue:
    """Early versions of 2.1 record a prompt that joins a running turn only as it enters the queue and is removed."""

    def __init__(self) -> None:
        self.waiting: list[str] = []
        self._removed: list[str] = []

    def follow(self, record: Record) -> Record:
        """A removal becomes the prompt that it stands for. Where an attachment has it too, only the first is one."""
        if record.type == "attachment" and (typed := prompt(record)):
            self.waiting = [each for each in self.waiting if each != typed]
            if typed in self._removed:
                self._removed.remove(typed)
                return Record()
        elif record.operation == "enqueue":
            if isinstance(content := value(record.content), str) and (typed := _typed(content)):
                self.waiting.append(typed)
        elif record.operation == "remove" and self.waiting and not value(record.content):
            self._removed.append(self.waiting.pop(0))
            return Record(type="user", message=Message(content=self._removed[-1]), timestamp=record.timestamp)
        elif record.operation:
            self.waiting = self.waiting[1:] if record.operation == "dequeue" else []
        return record


def _typed(text: str) -> str:
    text = text.strip()
    if text.startswith("<system-reminder>"):
        text = text.rpartition("</system-reminder>")[2].lstrip()
    if text.startswith("<command-") and (name := _inside("command-name", text)):
        return f"{name} {_inside('command-args', text)}".rstrip()
    if text.startswith("<bash-input>"):
        return f"! {_inside('bash-input', text)}"
    return "" if _INJECTED.match(text) else text


def _inside(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def title_line(conversation: str, title: str) -> bytes:
    """Appended to a transcript, it renames the conversation."""
    return msgspec.json.encode({"type": "custom-title", "customTitle": title, "sessionId": conversation}) + b"\n"
