"""The parts of a row that are in the agent's own words: its request, its tool call, its last message. All masked."""

import contextlib
import functools
import os
import re
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path

import msgspec

from ccmux.agents import requests, rows, status, unread
from ccmux.agents.rows import Request, Row
from ccmux.claude import folders, records
from ccmux.history import masked, reading
from ccmux.history.reading import Turn
from ccmux.sessions import store
from ccmux.sessions.lifecycle import State
from ccmux.sessions.record import Session

_CHUNK = 1 << 16
_PASTE_TAG = re.compile(r"</?pasted_content id=\"\w+\">\n?")
_MAX_READ = 64_000_000
_found: dict[tuple[str, str], Path] = {}


def row(session: Session, now: status.Status | None = None) -> Row:
    now = now or status.read(session)
    doing = message = request = None
    top = f"{session.worktree}/"
    if path := transcript(session, now):
        with contextlib.suppress(OSError):  # it was removed, or is a sandbox's link
            seen = os.lstat(path)
            doing, message = _latest(path, seen.st_size, seen.st_mtime_ns)
    if now.state is State.WAITING:
        held = requests.foremost(requests.held(session.files), now.window)
        request = held.shown if held else Request(f"{now.since:.3f}", "other", summary=now.detail)
        # In a narrow row, the worktree's path would be all that is seen of a file's.
        body = re.sub(rf"\AFile {re.escape(top)}", "File ", request.text) if request.format == "diff" else request.text
        request = msgspec.structs.replace(request, summary=request.summary.replace(top, ""), text=body)
    doing = doing.replace(top, "") if doing and now.state is State.WORKING else None
    return msgspec.structs.replace(rows.of(session, now), doing=doing, last_message=message, request=request)


def transcript(session: Session, now: status.Status) -> Path | None:
    key = (now.claude_dir, now.conversation)
    if now.claude_dir and not (key in _found and _found[key].exists()):
        if not (path := folders.transcript(now.conversation, Path(now.claude_dir))):
            return None
        _found[key] = path
    return _found.get(key)


def newest_first(path: Path) -> Iterator[Turn]:
    """Prompts and replies whole, and a line for each tool call."""
    for record in _records_backwards(path):
        for turn in reversed(list(reading.unmasked_turns(record, 0))):
            if turn.role in reading.SPOKEN:
                yield turn._replace(text=masked.whole(_PASTE_TAG.sub("", turn.text)).strip())
            elif turn.role == "tool":
                yield turn._replace(text=masked.line(turn.text.partition("\n\n")[0], 160))


@functools.lru_cache(1024)
def _latest(path: Path, *version: int) -> tuple[str | None, str | None]:
    """The last tool call of this turn, unless the agent has spoken since; and its last message."""
    call, is_this_turn = None, True
    for count, turn in enumerate(newest_first(path)):
        if turn.role == "assistant":
            return call, turn.text
        if turn.role == "tool" and is_this_turn:
            call = turn.text
        is_this_turn = False
        if count > 200:
            break
    return call, None


def _records_backwards(path: Path) -> Iterator[records.Record]:
    with folders.open_transcript(path) as file:
        yield from (one for one in map(records.parse, _lines_backwards(file)) if one and not one.is_sidechain)


def _lines_backwards(file: BufferedReader) -> Iterator[bytes]:
    end = file.seek(0, os.SEEK_END)
    floor, rest = max(0, end - _MAX_READ), b""
    while end > floor:
        start = file.seek(max(floor, end - max(_CHUNK, len(rest))))
        rest, *whole = (file.read(end - start) + rest).split(b"\n")
        yield from filter(None, reversed(whole))
        end = start
    yield rest


def mark_read(session_id: str, since: float) -> None:
    """The user has read the turn that ended then. If another has ended since, that one stays unread."""
    if (session := store.get(session_id)) and (now := status.read(session)).since == since:
        unread.clear(session.files, now.window)
