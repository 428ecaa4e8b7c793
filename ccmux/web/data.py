"""What the page shows."""

import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec

from ccmux import config
from ccmux.agents.conversations import with_sessions
from ccmux.audit import posture
from ccmux.claude import folders
from ccmux.config_schema import Cost
from ccmux.errors import BadInput, CcmuxError, NotFound
from ccmux.history import conversations, index, money, search, selection, spending
from ccmux.reporter import Reporter
from ccmux.sessions import lookup
from ccmux.system.loose_json import Json
from ccmux.web import paging, transcript
from ccmux.workflows import audit

_MAX_SEARCH = 500  # characters; escaped, they fit the 8 kB of a request's first line
_HITS = 3

Query = Mapping[str, str]


class Snapshot:
    """The conversations and the findings, as they were when the page was last loaded. Transcripts are read afresh."""

    def __init__(self, reporter: Reporter | None = None) -> None:
        found = audit.make(reporter=reporter)
        self._taken, self._audit = time.time(), found.narrowed()
        self._dismissed = len(found.findings) - len(self._audit.findings)
        self._conversations = with_sessions(conversations.load(reporter))
        self._files = conversations.files_of(self._conversations)
        self._owners = {file.path: (each, file) for each in self._conversations for file in self._files[each.key]}

    def lists(self) -> Json:
        spent = spending.by_conversation(lambda spender: f"{spender.sandbox}/{spender.id}").rows
        scope = {
            "home": str(Path.home()),
            "folder": str(folders.config_dir() / "projects"),
            "taken": self._taken,
            "dismissed": self._dismissed,
            "max_search": _MAX_SEARCH,
        }
        return {
            "audit": self._audit.as_json() | scope,
            "posture": posture.check(posture.projects(self._conversations, lookup.sandbox_at)).as_json(),
            "cost": _cost(),
            "conversations": [
                conversations.as_json(each)
                | {"hidden": each.hidden, "partial": bool(spent.get("/".join(each.key), spending.Sum()).unpriced)}
                for each in self._conversations
            ],
        }

    def search(self, query: Query, is_awaited: Callable[[], bool]) -> Json:
        """The hits by transcript. One that matches only by its title, folder or branch has none."""
        if len(typed := query.get("q", "")) > _MAX_SEARCH:
            raise BadInput(f"a search takes at most {_MAX_SEARCH} characters", "give a few words of it")
        wanted, hits = search.query(typed), {}
        if not query.get("tools"):
            index.update()  # `redact` deletes it
            hits = search.in_messages(wanted, self._conversations, _HITS)
        for files in self._files.values() if query.get("tools") else ():
            if is_awaited():  # else the next key has started another search
                hits |= search.in_files(wanted, files, _HITS)
        named = selection.matching(self._conversations, selection.Filters(selection.terms(typed), hidden=True))
        return {each.path: [] for each in named} | {
            each.path: [hit._asdict() for hit in hits[each.key]] for each in self._conversations if each.key in hits
        }

    def secret(self, query: Query) -> Json:
        """With the text around each of the places that are shown."""
        if not (secret := next((each for each in self._audit.secrets if each.fingerprint == query.get("id")), None)):
            raise NotFound("there is no such secret", "it may have been dismissed or redacted")
        places = secret.places[: _number(query, "show") or 20]
        return {"secret": msgspec.to_builtins(secret), "contexts": [self._audit.context(secret, it) for it in places]}

    def conversation(self, query: Query) -> Json:
        """Only a file that was found among the conversations is ever opened."""
        owner, file = self._owners.get(query.get("file", ""), (None, None))
        if not owner or not file:
            if not any(each.id == query.get("id") for each in self._conversations):
                raise NotFound("there is no such conversation", "if it is newer than this page, reload the page")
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
            raise NotFound(f"can't read {shown.path}: {error.strerror}", "reload the page") from None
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
