"""Every session on one screen."""

import itertools
import re
import time
from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from ccmux import text
from ccmux.agents import rows, status
from ccmux.agents.rows import Row
from ccmux.claude import screen
from ccmux.display import measures, sessions, styles
from ccmux.popups import look
from ccmux.popups.actions import close, land, review, start, steer
from ccmux.popups.base import Action, Cell, Column
from ccmux.popups.board import Board, Note
from ccmux.popups.jobs import Latest
from ccmux.popups.survey import MAX_DENIALS, Survey
from ccmux.sessions.lifecycle import State
from ccmux.sessions.record import Session
from ccmux.system.tmux import Tmux
from ccmux.worktrees import diff

_DIFF_STYLES = (("diff ", "bold"), ("@@", "cyan"), ("+", "green"), ("-", "red"))
_DIFF_NOISE = re.compile(r"^index .*\n(--- .*\n\+\+\+ .*\n)?", re.MULTILINE)  # the line above names the file
_DIFF_BYTES = 200_000
_DIFF_SECONDS = 5


class Dashboard(Board):
    HEADING = "Sessions"
    COLUMNS = (
        Column("NAME", shrink=True),
        Column("STATUS", shrink=True),
        Column("CHANGES"),
        Column("OVERLAP"),
        Column("NOTE", shrink=True),
        Column("DENIED", right=True),
        Column("COST", right=True, optional=True),
    )
    ACTIONS = (
        *steer.ACTIONS,
        *start.ACTIONS,
        *review.ACTIONS,
        *land.ACTIONS,
        *close.ACTIONS,
        Action("tab", "mark", "toggle_mark", help="Mark rows, to send to, merge or close several", footer=False),
        Action("ctrl+p", "more", "pick_action", needs_item=False),
    )
    EMPTY = "No sessions. Press Ctrl-N to start one."
    REFRESH_SECONDS = 1
    # A pane is as wide as the terminal, so its preview can't go beside the list.
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow")]  # noqa: RUF012
    CSS = look.CSS + ".-narrow Table { height: auto; min-height: 2; max-height: 50%; }"

    def __init__(self, *, new: bool = False) -> None:
        super().__init__()
        self.first_key = "ctrl+n" if new else None
        self.preview_from_end = True
        self._survey, self._surveyor = Survey(land.NOTERS), Latest(self.guarded)
        self._diff: tuple[str, float, Text] | None = None
        self._several = False

    def load(self, limit: int | None) -> Sequence[Row]:
        found = [rows.filled(row, self._survey.changes, self._survey.costs) for row in rows.here()]
        self._several = len({row.project for row in found}) > 1
        if limit is None and not self._surveyor.busy:
            self._surveyor.submit(lambda: self._survey.catch_up(self.reload))
        return sorted(found, key=rows.urgency)[:limit]

    def identify(self, item: Row) -> str:
        return item.key

    def words(self, item: Row) -> str:
        return f"{item.project} {item.branch}"

    def cells(self, item: Row) -> Sequence[Cell]:
        key = item.key
        state = f"{item.status} {text.age(time.time() - item.since)}" if item.window else item.status
        overlap = Text()
        if overlaps := self._survey.overlaps.get(key):
            overlap = Text("conflict", "bold red") if any(one.conflicts for one in overlaps) else Text("shared")
        denied = len(self._survey.denials.get(key, ()))
        return (
            "▸ " * (key in self.marks) + sessions.name(item, with_project=self._several),
            Text.assemble((state, styles.STATES[item.status]), f" ({item.detail})" if item.detail else ""),
            sessions.changes(item),
            overlap,
            Text(" ").join(Text(note.cell, note.style) for note in self._notes_on(item) if note.cell),
            f"{denied or ''}{'+' * (denied == MAX_DENIALS)}",
            measures.cost(item, self._survey.pricing),
        )

    def preview(self, item: Row) -> RenderableType:
        if not self.preview_from_end:
            return self._diff_of(self.session(item))
        lines = [Text(f"{item.name} has no window.{' Enter brings it back.' * (item.status != State.QUEUED)}", "dim")]
        if window := status.read(self.session(item)).window:
            lines = _gist(Tmux(window.socket).screen(window.pane, colour=True))
        return Group(*lines, *self._remarks(item))

    def toggle_diff(self, item: Row) -> None:
        self.preview_from_end, self._diff = not self.preview_from_end, None

    def done(self, headline: str) -> None:
        self._survey.expire()
        super().done(headline)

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
        if item.status in (State.WAITING, State.FAILED):
            remarks.append((f"{item.status.capitalize()}: {item.detail}", styles.STATES[item.status]))
        return [Text(text.one_line(remark), style, no_wrap=True, overflow="ellipsis") for remark, style in remarks]

    def _diff_of(self, session: Session) -> Text:

        if (kept := self._diff) and kept[0] == session.id and time.monotonic() < kept[1]:
            return kept[2]
        patch, shown = diff.text(session, limit=_DIFF_BYTES), Text(overflow="fold")
        lines = _DIFF_NOISE.sub("", text.plain(patch)).splitlines(keepends=True)
        for style, alike in itertools.groupby(lines, _diff_style):
            shown.append("".join(alike), style)
        if not patch:
            shown.append(f"{session.name} has changed nothing.", "dim")
        elif len(patch.encode()) >= _DIFF_BYTES:
            shown.append(f"\n… see the rest with: ccmux diff {session.name}", "bold")
        self._diff = (session.id, time.monotonic() + _DIFF_SECONDS, shown)
        return shown


def _gist(pane: str) -> list[Text]:
    """Without the blank lines and the empty input box, which would push the agent's words out of a small preview."""
    lines = [line for line in Text.from_ansi(screen.without_empty_box(pane)).split() if line.plain.strip()]
    for line in lines:
        line.rstrip()
        line.no_wrap, line.overflow = True, "ellipsis" if any(map(str.isalnum, line.plain)) else "crop"
    return lines


def _diff_style(line: str) -> str:
    return next((style for start, style in _DIFF_STYLES if line.startswith(start)), "")
