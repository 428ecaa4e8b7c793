"""What the page shows."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ccmux import config
from ccmux.audit import posture
from ccmux.audit.report import Report
from ccmux.claude import folders
from ccmux.config_schema import Cost
from ccmux.errors import BadInput, CcmuxError, NotFound
from ccmux.history import conversations, database, index, money, search, selection, spending
from ccmux.history.conversations import Conversation
from ccmux.sessions import lookup
from ccmux.system.loose_json import Json
from ccmux.web import paging, transcript

_MAX_SEARCH = 500  # characters; escaped, they fit the 8 kB of a request's first line
_HITS = 3

Query = Mapping[str, str]


class Snapshot:
    """The history as it was at the start, so that no request has to write a cache. Transcripts are read afresh."""

    def __init__(self, everything: Sequence[Conversation], audit: Report) -> None:
        self._conversations, self._audit = everything, audit.narrowed()
        self._files = conversations.files_of(everything)
        self._owners = {file.path: (each, file) for each in everything for file in self._files[each.key]}
        spent = spending.by_conversation(lambda spender: f"{spender.sandbox}/{spender.id}").rows
        scope = {
            "home": str(Path.home()),
            "folder": str(folders.config_dir() / "projects"),
            "taken": time.time(),
            "dismissed": len(audit.findings) - len(self._audit.findings),
            "max_search": _MAX_SEARCH,
        }
        self._answers = {
            "audit": self._audit.as_json() | scope,
            "posture": posture.check(posture.projects(everything, lookup.sandbox_at)).as_json(),
            "cost": _cost(),
            "sessions": [
                conversations.as_json(each)
                | {"hidden": each.hidden, "partial": bool(spent.get("/".join(each.key), spending.Sum()).unpriced)}
                for each in everything
            ],
        }

    def answer(self, route: str, query: Query, is_awaited: Callable[[], bool]) -> Any:
        """None for a route that does not exist."""
        if route == "search":
            return self._search(query.get("q", ""), bool(query.get("tools")), is_awaited)
        if route == "conversation":
            return self._conversation(query)
        return self._contexts(query) if route == "contexts" else self._answers.get(route)

    def _search(self, typed: str, tools: bool, is_awaited: Callable[[], bool]) -> Json:
        """The hits by transcript. One that matches only by its title, folder or branch has none."""
        if len(typed) > _MAX_SEARCH:
            raise BadInput(f"a search takes at most {_MAX_SEARCH} characters", "give a few words of it")
        wanted = search.query(typed)
        is_indexed = database.path().exists() and index.is_built()  # `redact` deletes the index
        hits = search.in_messages(wanted, self._conversations, _HITS) if is_indexed and not tools else {}
        for files in self._files.values() if tools or not is_indexed else ():
            if is_awaited():  # else the next key has started another search
                hits |= search.in_files(wanted, files, _HITS)
        named = selection.matching(self._conversations, selection.Filters(selection.terms(typed), hidden=True))
        found: dict[str, list[Json]] = {each.path: [] for each in named}
        for each in self._conversations:
            if each.key in hits:
                found[each.path] = [hit._asdict() for hit in hits[each.key]]
        return {"found": found, "indexed": is_indexed}

    def _contexts(self, query: Query) -> list[str] | None:
        secret = next((each for each in self._audit.secrets if each.fingerprint == query.get("q")), None)
        places = secret.places[: _number(query, "show") or 20] if secret else []
        return [self._audit.context(secret, place) for place in places] if secret else None

    def _conversation(self, query: Query) -> Json:
        """Only a file that was found at the start is ever opened."""
        owner, file = self._owners.get(query.get("file", ""), (None, None))
        if not owner or not file:
            if not any(each.id == query.get("id") for each in self._conversations):
                raise NotFound("there is no such conversation", "if it is newer than this page, start ccmux ui again")
            owner = selection.find_by_id(self._conversations, query["id"])
            file = owner.file
        shown = owner.file if file.kind == "other" else file
        target, line = _number(query, "at"), _number(query, "line")
        try:
            with shown.open() as opened:
                if file.kind == "other":  # saved output, which its call's result names
                    target = paging.offset_of_text(opened, os.fsencode(Path(file.path).name))
                elif line:
                    target = paging.offset_of_line(opened, line)
                mark = "" if file.kind == "other" else query.get("mark", "")
                place = transcript.Place(_number(query, "from") or 0, _number(query, "before"), target, mark)
                page = transcript.page(opened, place)
        except OSError as error:
            raise NotFound(f"can't read {shown.path}: {error.strerror}", "start ccmux ui again") from None
        subagents = [each.path for each in self._files[owner.key] if each.kind == "subagent"]
        return page | {"path": owner.path, "file": shown.path, "subagents": subagents}


def _number(query: Query, name: str) -> int | None:
    if not (given := query.get(name)):
        return None
    if not (given.isascii() and given.isdigit() and len(given) < 16):
        raise BadInput(f"{name} must be a whole number", "correct the address")
    return int(given)


def _cost() -> Json:
    try:
        settings = config.load().cost
    except CcmuxError:  # the posture says what is wrong
        settings = Cost()
    code, rate = money.currency(settings)
    spent = spending.by_time("%Y-%m-%d")
    days = [{"day": day, "cost": its.usd, "partial": bool(its.unpriced)} for day, its in spent.rows.items()]
    return {
        "enabled": settings.enabled,
        "currency": code,
        "rate": rate,
        "days": days if settings.enabled else [],
        "unpriced": sorted(spent.total.unpriced),
    }
