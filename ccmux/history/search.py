"""Searching what was said. Only masked text is matched, so no search can spell out a secret."""

import collections
import functools
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ccmux import text
from ccmux.claude import records
from ccmux.errors import BadInput
from ccmux.history import conversations, index, masked, parallel, reading, selection
from ccmux.history.conversations import Conversation, Key
from ccmux.history.database import SEPARATOR
from ccmux.history.transcripts import File
from ccmux.reporter import Reporter

_BEFORE, _WIDTH = 40, 120
_ROLES = {"u": "user", "a": "assistant", "U": "task", "A": "subagent"}
_OUTPUT_BYTES = 1 << 20
_MAX_TERMS = 50


class Term(NamedTuple):
    """A word, a phrase or a regular expression. A conversation is found if it has every term of a query."""

    regex: re.Pattern[str]
    # Lower-case text that every match holds, for passing over the rest quickly: as it is, and as JSON would have it.
    needle: str = ""
    raw_needle: bytes = b""


class Hit(NamedTuple):
    role: str
    before: str
    match: str
    after: str
    file: str
    offset: int  # of its record in the file
    terms: int  # a bit for each term of the query that its message has


Query = Sequence[Term]


def query(typed: str) -> Query:
    if not (terms := selection.terms(text.plain(typed))):
        raise BadInput("there is nothing to search for", "give a word or a phrase")
    if len(terms) > _MAX_TERMS:
        raise BadInput(f"a search takes at most {_MAX_TERMS} words or phrases", "give fewer, or put them in quotes")
    return list(map(_phrase, terms))


def _phrase(words: str) -> Term:
    """Case is ignored, and any white space stands for any other."""
    parts = words.split()
    joined = " ".join(parts)
    # SQLite and bytes know the case of ASCII letters only.
    certain = "".join(c.lower() if c.isascii() or c.lower() == c.upper() else " " for c in joined)
    return Term(
        re.compile(r"\s+".join(map(re.escape, parts)), re.IGNORECASE),
        max(certain.split(), key=len, default="")[:100],
        max(re.findall("[a-z0-9_.-]+", certain), key=len, default="").encode(),
    )


def expression(source: str) -> Query:
    try:
        return [Term(re.compile(source, re.IGNORECASE | re.MULTILINE))]
    except (re.error, OverflowError, RecursionError) as error:
        raise BadInput(f"the regular expression is not valid: {error}", "correct it, or leave -E out") from None


def in_messages(wanted: Query, chosen: Iterable[Conversation], limit: int | None) -> dict[Key, list[Hit]]:
    """The first hit in each prompt and answer, subagents' too, as last indexed. At most `limit` a conversation."""
    keys = {conversation.key for conversation in chosen}
    return index.read_as_it_is(lambda db: _in_index(db, wanted, keys, limit))


def conversations_with(words: str) -> set[Key]:
    return set(index.read_as_it_is(lambda db: _in_index(db, query(words), None, 1)))


def in_everything(
    wanted: Query, chosen: Iterable[Conversation], limit: int | None, reporter: Reporter | None = None
) -> dict[Key, list[Hit]]:
    """As `in_messages`, with tool calls, their output and thinking too. These are in no index: it reads the files."""
    files = [file for its in conversations.files_of(chosen).values() for file in its]
    return in_files(wanted, files, limit, reporter)


def in_files(
    wanted: Query, files: Sequence[File], limit: int | None, reporter: Reporter | None = None
) -> dict[Key, list[Hit]]:
    files = [file for file in files if file.kind != "other" or file.path.endswith(".txt")]
    found: dict[Key, list[Hit]] = collections.defaultdict(list)
    work = functools.partial(_in_file, wanted=wanted, limit=limit)
    for file, hits in parallel.run(work, files, [file.size for file in files], "Searching", reporter):
        found[file.sandbox, file.conversation] += hits
    return {key: best for key, hits in found.items() if (best := _best(hits, wanted, limit))}


def messages(conversation: Conversation) -> list[tuple[str, str]]:
    """The role and text of each prompt and answer, as last indexed."""
    sql = "SELECT roles, body FROM texts JOIN files ON id = file WHERE path = ? ORDER BY texts.rowid"
    rows = index.read_as_it_is(lambda db: db.execute(sql, (conversation.path,)).fetchall())
    return [
        (_ROLES[role], said) for roles, body in rows for role, said in zip(roles, body.split(SEPARATOR), strict=False)
    ]


def _hits(said: Iterable[tuple[str, str, str, int]], wanted: Query, limit: int | None) -> Iterator[Hit]:
    """From the role, masked text, file and offset of messages: at most `limit` that have the same terms."""
    counts: collections.Counter[int] = collections.Counter()
    for role, shown, file, offset in said:
        matches = {1 << at: match for at, term in enumerate(wanted) if (match := term.regex.search(shown))}
        if not matches or counts[terms := sum(matches)] == limit:
            continue
        match = max(matches.values(), key=lambda match: len(match[0]))  # the longest is likely the most telling
        start = max(0, match.start() - _BEFORE)
        end = min(match.end(), start + _WIDTH)
        parts = (shown[start : match.start()], shown[match.start() : end], shown[end : start + _WIDTH])
        before, found, after = (re.sub(r"\s+", " ", part) for part in parts)
        before, after = "…" * (start > 0) + before, after + "…" * (start + _WIDTH < len(shown))
        yield Hit(role, before, found, after, file, offset, terms)
        counts[terms] += 1
        if len(matches) == len(wanted) and counts[terms] == limit:
            return


def _best(hits: list[Hit], wanted: Query, limit: int | None) -> list[Hit]:
    """The messages that have every term. If the terms are spread over several, those that show one first come first."""
    every, seen, first, others = (1 << len(wanted)) - 1, 0, list[Hit](), list[Hit]()
    for hit in [hit for hit in hits if hit.terms == every] or hits:
        (first if hit.terms & ~seen else others).append(hit)
        seen |= hit.terms
    return [*first, *others][:limit] if seen == every else []


def _in_index(db: sqlite3.Connection, wanted: Query, keys: set[Key] | None, limit: int | None) -> dict[Key, list[Hit]]:
    rows: dict[Key, set[tuple[bool, int, str]]] = collections.defaultdict(set)
    sql = "SELECT sandbox, conversation, kind != 'main', texts.rowid, path FROM texts CROSS JOIN files ON id = file "
    for term in sorted(wanted, key=lambda term: -len(term.needle)):
        found = db.execute(f"{sql} WHERE body LIKE ?", (f"%{term.needle.replace('%', '_')}%",)).fetchall()
        for row in found:
            rows[row[:2]].add(row[2:])
        keys = {row[:2] for row in found if keys is None or row[:2] in keys}
    needles = [term.needle.encode() for term in wanted]

    def candidates(key: Key) -> Iterator[tuple[str, str, str, int]]:
        for _, row, path in sorted(rows[key]):
            sql = "SELECT roles, CAST(body AS BLOB), offsets FROM texts WHERE rowid = ?"
            roles, body, offsets = db.execute(sql, (row,)).fetchone()
            for role, said, offset in zip(roles, body.split(SEPARATOR.encode()), offsets.split(), strict=False):
                if any(map(said.lower().__contains__, needles)):
                    yield _ROLES[role], said.decode(errors="replace"), path, int(offset)

    each = ((key, list(_hits(candidates(key), wanted, limit))) for key in keys or ())
    return {key: best for key, hits in each if (best := _best(hits, wanted, limit))}


def _in_file(file: File, wanted: Query, limit: int | None) -> Sequence[Hit]:
    def candidates() -> Iterator[tuple[str, str, str, int]]:
        for role, said, offset in _unmasked(file, [term.raw_needle for term in wanted]):
            shown = masked.printable(said)
            if any(term.regex.search(shown) for term in wanted):
                yield role, masked.whole(shown), file.path, offset

    try:
        return list(_hits(candidates(), wanted, limit))
    except OSError:
        return []


def _unmasked(file: File, needles: list[bytes]) -> Iterator[tuple[str, str, int]]:
    with file.open() as opened:
        if file.kind == "other":
            earlier = b""
            while part := opened.read(_OUTPUT_BYTES) + opened.readline(_OUTPUT_BYTES):
                # A private key is known by its first line, so one that the last part cut short is taken again.
                part, (_, begin, key) = earlier + part, part[-32768:].rpartition(b"-----BEGIN")
                earlier = begin + key if begin and b"-----END" not in key else b""
                if any(map(part.lower().__contains__, needles)):
                    yield "output", part.decode(errors="replace"), opened.tell() - len(part)
            return
        queue, needles = records.Queue(), [*needles, b"\\u001b", b'"queue-operation"']
        for line in records.lines(opened):
            if any(map(line.lower().__contains__, needles)) and (record := records.parse(line)):
                roles = {"user": "task", "assistant": "subagent"} if record.is_sidechain or file.kind != "main" else {}
                for role, said, _, offset in reading.unmasked_turns(queue.follow(record), opened.tell() - len(line)):
                    yield roles.get(role, role), said, offset
