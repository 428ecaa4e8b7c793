"""Every session on one screen."""

import time
from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from ccmux import text
from ccmux.agents import details, rows, status
from ccmux.agents.rows import Row
from ccmux.display import measures, sessions, styles
from ccmux.hosts import verbs
from ccmux.popups import previews, theme
from ccmux.popups.actions import answer, close, land, review, start, steer
from ccmux.popups.base import Action, Cell, Column
from ccmux.popups.board import Board, Note
from ccmux.popups.jobs import Latest
from ccmux.popups.survey import MAX_DENIALS, Survey
from ccmux.popups.widgets import markdown
from ccmux.sessions.lifecycle import State

_READ_SECONDS = 1  # a reply that the cursor only passes over stays unread


class Dashboard(Board):
    HEADING = "Sessions"
    COLUMNS = (
        Column("NAME", shrink=True, is_name=True),
        Column("STATUS", width=12),
        Column("DOING", shrink=True, width=1000),
        Column("CHANGES", width=11),
        Column("COST", right=True, optional=True, width=8),
    )
    ACTIONS = (
        *answer.ACTIONS,
        *steer.ACTIONS,
        *start.ACTIONS,
        *review.ACTIONS,
        *land.ACTIONS,
        *close.ACTIONS,
        Action("tab", "mark", "toggle_mark", help="Mark rows, to send to, merge or close several", footer=False),
        Action("ctrl+p", "more", "pick_action", needs_item=False),
    )
    EMPTY = "No sessions. Press Ctrl-N to start one."
    # A pane is as wide as the terminal, so its preview can't go beside the list.
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow")]  # noqa: RUF012
    CSS = theme.CSS + ".-narrow Table { height: auto; min-height: 2; max-height: 45%; }"

    def __init__(self, *, new: bool = False, current: str | None = None) -> None:
        super().__init__()
        self.first_key, self.first_item = "ctrl+n" if new else None, current
        self._survey, self._surveyor = Survey((*land.NOTERS, *review.NOTERS)), Latest(self.guarded)
        self._reading: tuple[Row, float] | None = None  # the unread reply in the preview, and since when
        self._opened = time.monotonic()
        self._reply: tuple[object, RenderableType] = (None, "")

    def gather(self) -> list[Row]:
        return [rows.filled(row, self._survey.changes, self._survey.costs) for row in super().gather()]

    def load(self, limit: int | None) -> Sequence[Row]:
        found, selected = super().load(limit), self.selected
        if limit is None and not self._surveyor.busy:
            self._surveyor.submit(lambda: self._survey.catch_up(found, selected.key if selected else None, self.reload))
        return found

    def cells(self, item: Row) -> Sequence[Cell]:
        word, style = sessions.state(item)
        flags = [Text(note.cell, note.style) for note in self._notes_on(item) if note.cell]
        if overlaps := self._survey.overlaps.get(item.key):
            flags.append(Text("conflict", "bold red") if any(one.conflicts for one in overlaps) else Text("shared"))
        if denied := len(self._survey.denials.get(item.key, ())):
            flags.append(Text(f"{denied}{'+' * (denied == MAX_DENIALS)} denied", "red"))
        summary = [Text(said)] if (said := sessions.summary(item)) else []
        return (
            "▸ " * (item.key in self.marks) + sessions.name(item, with_project=self.several),
            Text(f"{word} {_age(item.since)}".strip() if item.window else word, style),
            Text(" · ").join(summary + flags if answer.can_be_answered(item) else flags + summary),
            sessions.changes(item),
            measures.cost(item, self._survey.pricing),
        )

    def hints(self, offered: Sequence[Action]) -> list[tuple[str, str]]:
        row = self.selected
        if not (row and row.request and answer.can_be_answered(row)):
            return super().hints(offered)
        digits = [(f"1-{len(row.request.options)}", "choose")] if row.request.kind == "question" else []
        return digits + super().hints(
            [one for one in offered if one in answer.ACTIONS or one.key in ("enter", "ctrl+p")]
        )

    def preview(self, item: Row) -> RenderableType:
        self.preview_from_end = False
        if item.request and answer.can_be_answered(item):
            return previews.request(item.request)
        remarks = self._remarks(item)
        if item.host or (item.last_message and (item.status is State.IDLE or not item.window)):
            if self._reply[0] != (item.last_message, remarks):  # the same object is not laid out again
                self._reply = (item.last_message, remarks), Group(*remarks, markdown(item.last_message or ""))
            return self._reply[1]
        self.preview_from_end = True
        now = status.read(session := self.session(item))
        if item.interactive and item.status is State.WORKING and (transcript := details.transcript(session, now)):
            return Group(*previews.turn(transcript), *remarks)
        return Group(*(previews.pane(now.window) if now.window else ()), *remarks)

    def previewed(self, item: Row) -> None:
        super().previewed(item)
        if not (self._reading and self._reading[0].key == item.key and item.unread):
            self._finish_reading()
            self._reading = (item, time.monotonic()) if item.unread else None

    def is_stale(self) -> bool:
        self._finish_reading()
        return super().is_stale()

    def done(self, headline: str) -> None:
        self._survey.expire()
        super().done(headline)

    def _finish_reading(self) -> None:
        """A dashboard that was left open reads nothing: it takes a key since the turn ended to show that someone is."""
        if not self._reading or time.monotonic() - self._reading[1] < _READ_SECONDS:
            return
        row, present = self._reading[0], max(self._opened, self.keyboard.pressed_at)
        if time.monotonic() - present < time.time() - row.since:
            self._reading = None
            self.run_worker(lambda: self.guarded(lambda: self.do(row, verbs.mark_read, row.since)), thread=True)

    def _notes_on(self, item: Row) -> list[Note]:
        return [notes[item.key] for notes in (self.notes, *self._survey.notes) if item.key in notes]

    def _remarks(self, item: Row) -> list[Text]:
        """What a narrow table has no room for."""
        key, remarks = item.key, [(note.line, note.style) for note in self._notes_on(item) if note.line]
        for one in self._survey.overlaps.get(key, [])[:2]:
            verb, style = ("Conflicts", "red") if one.conflicts else ("Shares files", "")
            remarks.append((f"{verb} with {one.other_name}: {text.some(one.conflicts or one.files)}", style))
        for denial in self._survey.denials.get(key, [])[-1:]:
            remarks.append((f"Denied ({denial.rule}): {denial.tool} {denial.call}", "red"))
        if item.serving:
            remarks.append((f"Serving on {', '.join(sessions.addresses(item))}", "cyan"))
        if item.status in (State.WAITING, State.FAILED, State.UNREACHABLE):
            how = ". Enter goes to the window." * (item.status is State.WAITING)
            remarks.append((f"{item.status.capitalize()}: {item.detail}{how}", styles.STATES[item.status]))
        elif not item.window and item.status is not State.STARTING:
            how = " Enter brings it back." * (item.status is not State.QUEUED)
            remarks.append((f"{item.name} has no window.{how}", "dim"))
        return [Text(text.one_line(remark), style, no_wrap=True, overflow="ellipsis") for remark, style in remarks]


def _age(since: float) -> str:
    """Seconds would have the screen drawn again and again."""
    return text.age(passed) if (passed := time.time() - since) >= 60 else ""
