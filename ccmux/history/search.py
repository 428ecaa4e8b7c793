"""Searching what was said. Only masked text is matched, so no search can spell out a secret."""

import functools
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ccmux import text
from ccmux.claude import records
from ccmux.errors import BadInput
from ccmux.history import conversations, index, masked, parallel, reading
from ccmux.history.conversations import Conversation, Key
from ccmux.history.database import SEPARATOR
from ccmux.history.transcripts import File
from ccmux.reporter import Reporter

_BEFORE, _WIDTH = 40, 120
_ROLES = {"u": "user", "a": "assistant", "U": "task", "A": "subagent"}
_OUTPUT_BYTES = 1 << 20


class Pattern(NamedTuple):
    regex: re.Pattern[str]
    # Lower-case text that every match holds, for passing over the rest quickly: as it is, and as JSON would have it.
    needle: str = ""
    raw_needle: bytes = b""


class Hit(NamedTuple):
    role: str
    before: str
    match: str
    after: str


def phrase(words: str) -> Pattern:
    """Case is ignored, and any white space stands for any other."""
    parts = text.plain(words).split()
    if not parts:
        raise BadInput("there is nothing to search for", "give a word or a phrase")
    joined = " ".join(parts)
    # SQLite and bytes know the case of ASCII letters only.
    certain = "".join(c.lower() if c.isascii() or c.lower() == c.upper() else " " for c in joined)
    return Pattern(
        re.compile(r"\s+".join(map(re.escape, parts)), re.IGNORECASE),
        max(certain.split(), key=len, default="")[:100],
        max(re.findall("[a-z0-9_.-]+", certain), key=len, default="").encode(),
    )


def expression(source: str) -> Pattern:
    try:
        return Pattern(re.compile(source, re.IGNORECASE | re.MULTILINE))
    except (re.error, OverflowError, RecursionError) as error:
        raise BadInput(f"the regular expression is not valid: {error}", "correct it, or leave -E out") from None


def in_messages(pattern: Pattern, chosen: Iterable[Conversation], limit: int | None) -> dict[Key, list[Hit]]:
    """The first hit in each prompt and answer, subagents' too, as last indexed. At most `limit` a conversation."""
    keys = {conversation.key for conversation in chosen}
    return index.read_as_it_is(lambda db: _in_index(db, pattern, keys, limit))


def conversations_with(words: str) -> set[Key]:
    return set(index.read_as_it_is(lambda db: _in_index(db, phrase(words), None, 1)))


def in_everything(
    pattern: Pattern, chosen: Iterable[Conversation], limit: int | None, reporter: Reporter | None = None
) -> dict[Key, list[Hit]]:
    """As `in_messages`, with tool calls, their output and thinking too. These are in no index: it reads the files."""
    files = [file for its in conversations.files_of(chosen).values() for file in its]
    files = [file for file in files if file.kind != "other" or file.path.endswith(".txt")]
    found: dict[Key, list[Hit]] = {}
    work = functools.partial(_in_file, pattern=pattern, limit=limit)
    for file, hits in parallel.run(work, files, [file.size for file in files], "Searching", reporter):
        if hits:
            key = file.sandbox, file.conversation
            found[key] = [*found.get(key, ()), *hits][:limit]
    return found


def messages(conversation: Conversation) -> list[tuple[str, str]]:
    """The role and text of each prompt and answer, as last indexed."""
    query = "SELECT roles, body FROM texts JOIN files ON id = file WHERE path = ? ORDER BY texts.rowid"
    rows = index.read_as_it_is(lambda db: db.execute(query, (conversation.path,)).fetchall())
    return [
        (_ROLES[role], said) for roles, body in rows for role, said in zip(roles, body.split(SEPARATOR), strict=False)
    ]


def hit_in(role: str, said: str, pattern: Pattern) -> Hit | None:
    if not (match := pattern.regex.search(said)):
        return None
    start = max(0, match.start() - _BEFORE)
    end = min(match.end(), start + _WIDTH)
    parts = (said[start : match.start()], said[match.start() : end], said[end : start + _WIDTH])
    before, found, after = (re.sub(r"\s+", " ", part) for part in parts)
    return Hit(role, "…" * (start > 0) + before, found, after + "…" * (start + _WIDTH < len(said)))


def _in_index(
    db: sqlite3.Connection, pattern: Pattern, keys: set[Key] | None, limit: int | None
) -> dict[Key, list[Hit]]:
    found: dict[Key, list[Hit]] = {}
    needle = pattern.needle.encode()
    rows = db.execute(
        "SELECT sandbox, conversation, texts.rowid FROM texts CROSS JOIN files ON id = file WHERE body LIKE ? "
        "ORDER BY kind != 'main', texts.rowid",
        (f"%{pattern.needle.replace('%', '_')}%",),
    )
    for sandbox, conversation, row in rows.fetchall():
        key = sandbox, conversation
        hits = found.get(key, [])
        if len(hits) == limit or (keys is not None and key not in keys):
            continue
        roles, body = db.execute("SELECT roles, CAST(body AS BLOB) FROM texts WHERE rowid = ?", (row,)).fetchone()
        for role, said in zip(roles, body.split(SEPARATOR.encode()), strict=False):
            if needle in said.lower() and (hit := hit_in(_ROLES[role], said.decode(errors="replace"), pattern)):
                hits.append(hit)
                found[key] = hits
                if len(hits) == limit:
                    break
    return found


def _in_file(file: File, pattern: Pattern, limit: int | None) -> Sequence[Hit]:

    hits = []
    try:
        for role, said in _candidates(file, pattern.raw_needle):
            shown = masked.printable(said)
            if pattern.regex.search(shown) and (hit := hit_in(role, masked.whole(shown), pattern)):
                hits.append(hit)
                if len(hits) == limit:
                    break
    except OSError:
        return []
    return hits


def _candidates(file: File, needle: bytes) -> Iterator[tuple[str, str]]:

    with file.open() as opened:
        if file.kind == "other":
            earlier = b""
            while part := opened.read(_OUTPUT_BYTES) + opened.readline(_OUTPUT_BYTES):
                # A private key is known by its first line, so one that the last part cut short is taken again.
                part, (_, begin, key) = earlier + part, part[-32768:].rpartition(b"-----BEGIN")
                earlier = begin + key if begin and b"-----END" not in key else b""
                if needle in part.lower():
                    yield "output", part.decode(errors="replace")
            return
        for line in records.lines(opened):
            if (needle in line.lower() or b"\\u001b" in line) and (record := records.parse(line)):
                inner = record.is_sidechain or file.kind == "subagent"
                for role, said, _ in reading.unmasked_turns(record):
                    yield {"user": "task", "assistant": "subagent"}.get(role, role) if inner else role, said
