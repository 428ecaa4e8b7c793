"""What the page shows."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ccmux import config
from ccmux.audit import posture
from ccmux.audit.report import Report
from ccmux.config_schema import Cost
from ccmux.errors import CcmuxError
from ccmux.history import conversations, database, money, search, spending
from ccmux.history.conversations import Conversation
from ccmux.sessions import lookup

_CONTEXTS = 20


class Snapshot:
    """The history as it was at the start, so that no request has to write a cache."""

    def __init__(self, everything: Sequence[Conversation], audit: Report) -> None:
        self._conversations, self._audit = everything, audit.narrowed()
        self._answers = {
            "audit": self._audit.as_json() | {"home": str(Path.home()), "taken": time.time()},
            "posture": posture.check(posture.projects(everything, lookup.sandbox_at)).as_json(),
            "cost": _cost(),
            "sessions": [
                conversations.as_json(each)
                | {"hidden": each.hidden, "first_prompt": each.first_prompt, "last_prompt": each.last_prompt}
                for each in everything
            ],
        }

    def answer(self, route: str, query: str) -> Any:
        """None for a route that does not exist."""
        if route == "search":
            return self._search(query)
        return self._contexts(query) if route == "contexts" else self._answers.get(route)

    def _search(self, words: str) -> dict[str, list[search.Hit]]:
        if not database.path().exists():
            raise CcmuxError("the history has changed", "start ccmux ui again")
        found = search.in_messages(search.query(words), self._conversations, 3) if words.strip() else {}
        return {name: hits for (_, name), hits in found.items()}

    def _contexts(self, fingerprint: str) -> list[str] | None:
        secret = next((each for each in self._audit.secrets if each.fingerprint == fingerprint), None)
        return [self._audit.context(secret, place) for place in secret.places[:_CONTEXTS]] if secret else None


def _cost() -> dict[str, Any]:
    try:
        settings = config.load().cost
    except CcmuxError:  # the posture says what is wrong
        settings = Cost()
    code, rate = money.currency(settings)
    spent = spending.by_time("%Y-%m-%d")
    days = {day: (its.usd or 0) * rate for day, its in spent.rows.items() if day != "undated"}
    return {
        "enabled": settings.enabled,
        "currency": code,
        "rate": rate,
        "days": days if settings.enabled else {},
        "unpriced": sorted(spent.total.unpriced),
    }
