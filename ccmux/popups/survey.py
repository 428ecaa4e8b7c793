"""What the dashboard shows that takes time to find out. It fills in after the first frame, and is kept fresh."""

import functools
import math
import time
from collections.abc import Callable, Mapping, Sequence

from ccmux import config
from ccmux.agents import costs
from ccmux.agents.rows import Row
from ccmux.config_schema import Cost
from ccmux.display import measures
from ccmux.guard import denials
from ccmux.popups.board import Note, Noter
from ccmux.sessions import store
from ccmux.sessions.lifecycle import State
from ccmux.sessions.record import Session
from ccmux.worktrees.overlap import Finder, Overlap

MAX_DENIALS = 100

# After each look, wait so many times as long as it took: big repositories must not hog a core.
_REST, _QUIET_REST = 10, 300  # the second, while no agent has done anything
_SELECTED_SECONDS = 8


class Survey:
    def __init__(self, noters: Sequence[Noter]) -> None:
        self._noters = noters
        self.notes: list[Mapping[str, Note]] = []
        self.changes: dict[str, measures.Fields] = {}
        self.denials: dict[str, list[denials.Denial]] = {}
        self.costs: dict[str, measures.Fields] = {}
        self.pricing = Cost()
        self.overlaps: dict[str, list[Overlap]] = {}
        self._finder = Finder()
        self._parts = {self._look_into: 2, self._add_up_costs: 10, self._find_overlaps: 5, self._take_notes: 5}
        self._last: dict[object, tuple[float, float]] = {}  # when each part began, and how long it took
        self._stamps: dict[str, object] = {}  # each session's status when it was last looked into
        self._stirred_at = self._selected_at = 0.0

    def expire(self) -> None:
        self._last = {}

    def catch_up(self, found: Sequence[Row], selected: str | None, show: Callable[[], None]) -> None:
        """Run the parts that are due, and call `show` after each that has news. Those at work are looked into first."""
        stamps = {row.id: (row.status, row.since) for row in found if not row.host}
        active = {key for key, stamp in stamps.items() if stamp != self._stamps.get(key) or stamp[0] is State.WORKING}
        if active or stamps.keys() != self._stamps.keys():
            self._stirred_at = time.monotonic()
        if self._look_into not in self._last:
            self._stamps = dict(stamps)
        elif self._is_due("active", 2, _REST) and (active or time.monotonic() > self._selected_at + _SELECTED_SECONDS):
            self._stamps, self._selected_at = dict(stamps), time.monotonic()
            some = [session for key in {*active, selected or ""} if (session := store.get(key))]
            if self._run("active", lambda: self._look_into(some), show):
                self._stirred_at = time.monotonic()
        for part, seconds in self._parts.items():
            is_stirred = part != self._look_into and self._stirred_at > self._last.get(part, (0, 0))[0]
            if self._is_due(part, seconds, _REST if is_stirred else _QUIET_REST):
                self._run(part, functools.partial(part, store.opened()), show)

    def _is_due(self, part: object, seconds: float, rest: float) -> bool:
        started, took = self._last.get(part, (-math.inf, 0))
        return time.monotonic() >= started + took + max(seconds, rest * took)

    def _run(self, part: object, job: Callable[[], None], show: Callable[[], None]) -> bool:
        started, last, before = time.monotonic(), self._last, self._findings()
        try:
            job()
        finally:
            last[part] = (started, time.monotonic() - started)
        if has_news := self._findings() != before:
            show()
        return has_news

    def _findings(self) -> tuple[object, ...]:
        return self.notes, self.changes, self.denials, self.costs, self.overlaps

    def _take_notes(self, sessions: list[Session]) -> None:
        self.notes = [noter(sessions) for noter in self._noters]

    def _look_into(self, sessions: list[Session]) -> None:
        found = {session.id: denials.read(session.files.denials, limit=MAX_DENIALS) for session in sessions}
        self.denials = self.denials | {key: [one for one in its if one.action == "deny"] for key, its in found.items()}
        self.changes = self.changes | measures.changed(sessions)

    def _add_up_costs(self, sessions: list[Session]) -> None:
        self.pricing = config.load().cost
        self.costs = measures.spent(costs.at_once(sessions) if self.pricing.enabled else None)

    def _find_overlaps(self, sessions: list[Session]) -> None:
        counts = {key: fields.get("changes") for key, fields in self.changes.items()}
        changed = [one for one in sessions if (its := counts.get(one.id)) and (its.uncommitted or its.ahead)]
        found: dict[str, list[Overlap]] = {}
        for one in self._finder.find(changed).overlaps:
            if one.other and one.other.group and one.other.group == one.session.group:
                continue  # attempts are meant to, and only one will land
            found.setdefault(one.session.id, []).append(one)
            if one.other:
                found.setdefault(one.other.id, []).append(one._replace(session=one.other, other=one.session))
        self.overlaps = found
