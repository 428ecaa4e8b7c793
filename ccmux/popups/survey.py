"""What the dashboard shows that takes time to find out. It fills in after the first frame, and is kept fresh."""

import time
from collections.abc import Callable, Mapping, Sequence

from ccmux import config
from ccmux.agents import costs
from ccmux.config_schema import Cost
from ccmux.display import measures
from ccmux.guard import denials
from ccmux.popups.board import Note, Noter
from ccmux.sessions import store
from ccmux.sessions.record import Session
from ccmux.worktrees.overlap import Finder, Overlap

MAX_DENIALS = 100

_REST = 10  # after each look, wait so many times as long as it took: big repositories must not hog a core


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
        self._parts = {self._read_denials: 2, self._count_changes: 2, self._add_up_costs: 10, self._find_overlaps: 5}
        self._parts[self._take_notes] = 5
        self._due: dict[object, float] = {}

    def expire(self) -> None:
        self._due = {}

    def catch_up(self, show: Callable[[], None]) -> None:
        """Run the parts that are due, and call `show` after each."""
        for part, seconds in self._parts.items():
            if (started := time.monotonic()) >= self._due.get(part, 0):
                due = self._due
                try:
                    part(store.opened())
                finally:
                    due[part] = time.monotonic() + max(seconds, _REST * (time.monotonic() - started))
                show()

    def _take_notes(self, sessions: list[Session]) -> None:
        self.notes = [noter(sessions) for noter in self._noters]

    def _read_denials(self, sessions: list[Session]) -> None:
        found = {session.id: denials.read(session.files.denials, limit=MAX_DENIALS) for session in sessions}
        self.denials = {key: [one for one in its if one.action == "deny"] for key, its in found.items()}

    def _count_changes(self, sessions: list[Session]) -> None:
        self.changes = measures.changed(sessions)

    def _add_up_costs(self, sessions: list[Session]) -> None:
        self.pricing = config.load().cost
        self.costs = measures.spent(costs.at_once(sessions) if self.pricing.enabled else None)

    def _find_overlaps(self, sessions: list[Session]) -> None:
        counts = {key: fields.get("changes") for key, fields in self.changes.items()}
        changed = [one for one in sessions if (its := counts.get(one.id)) and (its.uncommitted or its.ahead)]
        found: dict[str, list[Overlap]] = {}
        for one in self._finder.find(changed).overlaps:
            found.setdefault(one.session.id, []).append(one)
            if one.other:
                found.setdefault(one.other.id, []).append(one._replace(session=one.other, other=one.session))
        self.overlaps = found
