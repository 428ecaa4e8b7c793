"""Choosing conversations: by filters, or by what the user calls one."""

import os
import re
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from ccmux import paths, text
from ccmux.errors import BadInput, NotFound
from ccmux.history.conversations import Conversation

_SORTS: dict[str, Callable[[Conversation], Any]] = {
    "active": lambda each: -(each.active or 0),
    "started": lambda each: -(each.started or 0),
    "msgs": lambda each: -each.prompts,
    "size": lambda each: -each.size,
    "cost": lambda each: -(each.cost or 0),
    "name": lambda each: each.title.casefold(),
    "dir": lambda each: each.directory.casefold(),
}
_MAX_CANDIDATES = 20


class Filters(NamedTuple):
    """All must hold."""

    query: Sequence[str] = ()
    hidden: bool = False  # also those with no prompt, and those that go on in another
    directory: str | None = None
    under: Sequence[str] = ()
    older: float | None = None  # seconds since it was last active
    newer: float | None = None
    named: bool | None = None
    source: str | None = None  # app or term
    ids: Sequence[str] | None = None  # or their starts, or the names of sessions
    sort: str = "active"
    reverse: bool = False
    limit: int | None = None

    @property
    def narrows(self) -> bool:
        """Whether any condition was given. An order and a limit are none."""
        return self._replace(hidden=False, sort="active", reverse=False, limit=None) != Filters()


class Ambiguous(BadInput):
    exit_code = 1

    def __init__(self, wanted: str, candidates: list[Conversation]) -> None:
        lines = [f"{each.short_id}  {text.one_line(each.title, 70)}" for each in candidates[:_MAX_CANDIDATES]]
        super().__init__(f"{len(candidates)} conversations fit {wanted}; give the id of one", "\n  ".join(lines))
        self.candidates = candidates


def matching(everything: Iterable[Conversation], filters: Filters) -> list[Conversation]:
    """In order, and cut to the limit."""
    found = list(everything)
    for test in _tests(filters):
        found = list(filter(test, found))
    found.sort(key=_SORTS[filters.sort])
    return (found[::-1] if filters.reverse else found)[: filters.limit]


def find(everything: Sequence[Conversation], wanted: str, *, latest: bool = False) -> Conversation:
    """By the start of its id, its whole title, or a part of that. `latest` settles a title that several share."""
    name = wanted.strip().casefold()
    if not name:
        raise BadInput("an empty name fits no conversation", "give its id or title; ccmux history list shows them")
    by_id = _by_id(everything, name)
    if len(by_id) == 1:
        return by_id[0]
    titled = [each for each in everything if each.title.casefold() == name]
    titled = titled or [each for each in everything if name in each.title.casefold() and not by_id]
    titled = [each for each in titled if not each.hidden] or titled if latest else titled
    if len(titled) == 1 or (latest and len({each.title.casefold() for each in titled}) == 1):
        return max(titled, key=lambda each: each.active or 0)
    if titled or by_id:
        raise Ambiguous(wanted, titled or by_id)
    raise NotFound(f"there is no conversation {wanted}", "see them all: ccmux history list --all")


def find_by_id(everything: Sequence[Conversation], start: str) -> Conversation:
    found = _by_id(everything, start.casefold())
    if not found:
        raise NotFound(f"no conversation's id starts with {start}", "see them all: ccmux history list --all")
    if len(found) > 1:
        raise Ambiguous(start, found)
    return found[0]


def terms(typed: str) -> list[str]:
    """Its words, and the phrases that are in double quotes. A quote that is not yet closed runs to the end."""
    found = re.findall(r'["“]([^"”]*+)(?:["”](?!\S)|\Z)|(\S+)', typed)
    return list(dict.fromkeys(filter(None, (" ".join((phrase or word).split()) for phrase, word in found))))


def as_typed(arguments: Iterable[str]) -> str:
    """With the quotes put back that the shell took off a phrase."""
    return " ".join(f'"{it}"' if len(it.split()) > 1 and not re.search('["“]', it) else it for it in arguments)


def piped_ids(lines: Iterable[str]) -> list[str]:
    """The first word of each line, so that the rows of a table can be piped."""
    return [word for line in lines for word in text.plain(line).split()[:1]]


def is_id_start(word: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-fA-F][0-9a-fA-F-]{3,35}", word))


def of_session(everything: Iterable[Conversation], name: str) -> list[Conversation]:
    return [each for each in everything if each.session and name in (each.session, each.session.partition(":")[2])]


def is_under(directory: str, folder: str) -> bool:
    return f"{directory}{os.sep}".startswith(os.path.join(folder, ""))


def spellings(folder: str) -> set[str]:
    """Claude Code records real paths, but those of a folder that is gone can't be resolved any more."""
    return {str(paths.expand(folder)), os.path.realpath(paths.expand(folder))}


def _by_id(everything: Sequence[Conversation], start: str) -> list[Conversation]:
    found = [each for each in everything if each.id.lower().startswith(start)]
    if len({each.id for each in found}) == 1:  # a sandbox can give a file the id of one of the user's own
        return [min(found, key=lambda each: (bool(each.sandbox), -(each.active or 0)))]
    return found


def _tests(filters: Filters) -> list[Callable[[Conversation], bool]]:
    tests: list[Callable[[Conversation], bool]] = []
    now = time.time()
    if not filters.hidden:
        tests.append(lambda each: not each.hidden)
    if words := terms(as_typed(filters.query).casefold()):
        tests.append(lambda each: all(map(each.words.casefold().__contains__, words)))
    if filters.directory is not None:
        exact = spellings(filters.directory)
        tests.append(lambda each: each.directory in exact)
    if above := [spellings(folder) for folder in filters.under]:
        tests.append(lambda each: all(any(is_under(each.directory, way) for way in ways) for ways in above))
    if (older := filters.older) is not None:
        tests.append(lambda each: not each.active or now - each.active >= older)
    if (newer := filters.newer) is not None:
        tests.append(lambda each: each.active is not None and now - each.active <= newer)
    if filters.named is not None:
        tests.append(lambda each: (each.title_source in ("user", "agent")) == filters.named)
    if filters.source:  # before it recorded an entrypoint, Claude Code ran in terminals only
        tests.append(lambda each: (each.source.partition(">")[0] or "term") == filters.source)
    if filters.ids is not None:
        names, starts = set(filters.ids), tuple(word.lower() for word in filters.ids if is_id_start(word))
        tests.append(lambda each: each.id.lower().startswith(starts) or each.session.partition(":")[2] in names)
    return tests
