"""Every session on one screen."""

import itertools
import re
import time
from collections.abc import Sequence
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.text import Text

from ccmux import config, text
from ccmux.agents import send, status, windows
from ccmux.agents.status import Status
from ccmux.claude import screen
from ccmux.display import styles, wording
from ccmux.errors import NotFound
from ccmux.popups import look
from ccmux.popups.base import Action, Cell, Column, Popup
from ccmux.popups.jobs import Latest
from ccmux.popups.survey import MAX_DENIALS, Survey
from ccmux.sessions import names, projects, store
from ccmux.sessions.lifecycle import Phase, State
from ccmux.sessions.record import Session
from ccmux.system.tmux import Tmux
from ccmux.workflows import close, create, merge, restore
from ccmux.worktrees import diff

_DIFF_STYLES = (("diff ", "bold"), ("@@", "cyan"), ("+", "green"), ("-", "red"))
_DIFF_NOISE = re.compile(r"^index .*\n(--- .*\n\+\+\+ .*\n)?", re.MULTILINE)  # the line above names the file
_DIFF_BYTES = 200_000
_DIFF_SECONDS = 5


class Entry(NamedTuple):
    session: Session
    now: Status
    name: str


class Dashboard(Popup[Entry, list[str] | None]):
    """Its result is the command that attaches to the chosen window, if we are outside that window's tmux."""

    HEADING = "Sessions"
    COLUMNS = (
        Column("NAME", shrink=True),
        Column("STATUS", shrink=True),
        Column("CHANGES"),
        Column("OVERLAP"),
        Column("DENIED", right=True),
        Column("COST", right=True, optional=True),
    )
    ACTIONS = (
        Action("enter", "go", "go_to"),
        Action("ctrl+s", "send", "send_prompt"),
        Action("ctrl+n", "new", "create_session", needs_item=False),
        Action("ctrl+d", "diff", "toggle_diff", needs_item=False),
        Action("ctrl+g", "merge", "merge_session"),
        Action("ctrl+x", "close", "close_session"),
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
        self._survey, self._surveyor = Survey(), Latest(self.guarded)
        self._diff: tuple[str, float, Text] | None = None
        self._unsent: dict[str, str] = {}

    def load(self, limit: int | None) -> Sequence[Entry]:
        sessions = store.sessions()
        several = len({session.project for session in sessions}) > 1
        entries = [Entry(one, status.read(one), one.label if several else one.name) for one in sessions]
        if limit is None and not self._surveyor.busy:
            self._surveyor.submit(lambda: self._survey.catch_up(self.reload))
        return sorted(entries, key=_urgency)[:limit]

    def identify(self, item: Entry) -> str:
        return item.session.id

    def words(self, item: Entry) -> str:
        return f"{item.session.project} {item.session.branch}"

    def cells(self, item: Entry) -> Sequence[Cell]:
        key, now = item.session.id, item.now
        state = f"{now.state} {text.age(time.time() - now.since)}" if now.window else now.state
        overlap = Text()
        if overlaps := self._survey.overlaps.get(key):
            overlap = Text("conflict", "bold red") if any(one.conflicts for one in overlaps) else Text("shared")
        denied = len(self._survey.denials.get(key, ()))
        return (
            item.name,
            Text.assemble((state, styles.STATES[now.state]), f" ({now.detail})" if now.detail else ""),
            wording.changes(self._survey.changes[key], brief=True) if key in self._survey.changes else "",
            overlap,
            f"{denied or ''}{'+' * (denied == MAX_DENIALS)}",
            self._survey.costs.get(key, ""),
        )

    def preview(self, item: Entry) -> RenderableType:
        if not self.preview_from_end:
            return self._diff_of(item.session)
        lines = [
            Text(f"{item.name} has no window.{' Enter brings it back.' * (item.session.phase is Phase.OPEN)}", "dim")
        ]
        if window := item.now.window:
            lines = _gist(Tmux(window.socket).screen(window.pane, colour=True))
        return Group(*lines, *self._remarks(item))

    def go_to(self, item: Entry) -> None:
        if not item.now.window and item.session.phase is Phase.OPEN:
            restore.restore(config.load(), item.session, self.reporter)
        self.leave(windows.focus(windows.require(item.session)))

    def send_prompt(self, item: Entry) -> None:

        key = item.session.id
        if prompt := self.ask(f"Send to {item.name}", self._unsent.get(key, "")):
            self._unsent[key] = prompt  # offered again if this fails
            self.say(f"Sending to {item.name}…")
            queued = send.send(item.session, prompt).queued
            del self._unsent[key]
            self.say(f"{'Queued for' if queued else 'Sent to'} {item.name}")

    def create_session(self) -> None:

        settings = config.load()
        project: projects.Project | None
        try:
            project = projects.find(settings)
        except NotFound:
            project = projects.find(settings, str(self.selected.session.repo)) if self.selected else None
        where = f"in {project.name} (or PROJECT:NAME)" if project else "as PROJECT:NAME"
        if not (answer := self.ask(f"Name of the new session {where}")):
            return
        elsewhere, _, name = answer.strip().rpartition(":")
        names.check(name)
        if elsewhere:
            project = projects.find(settings, elsewhere)
        elif not project:
            raise NotFound("you are not in a git repository", f"say where the session goes, as in ~/code/app:{name}")
        if (prompt := self.ask(f"First prompt for {name}, if any", self._unsent.get("", ""))) is None:
            return
        self._unsent[""] = prompt
        self.say(f"Starting {name}…")
        session = create.create(settings, create.Request(name, project, prompt), self.reporter)
        del self._unsent[""]
        if self.first_key and not self.reporter.has_notes:
            self.leave(windows.focus(windows.require(session)))
        self.done(f"Started {name}")

    def toggle_diff(self) -> None:
        self.preview_from_end, self._diff = not self.preview_from_end, None

    def merge_session(self, item: Entry) -> None:

        if not self.confirm(f"Merge {item.name} into {item.session.target or 'its target'}, and close it?"):
            return
        self.say(f"Merging {item.name}…")
        try:
            merged = merge.merge(config.load(), item.session, self.reporter)
        except merge.Conflict as conflict:
            if not (item.now.interactive and merge.hand_to_agent(item.session, conflict, self.reporter)):
                raise
            self.say(f"The agent of {item.name} has the conflict. Merge again when it is done.")
        else:
            merge.close_after(config.load(), item.session, merged, self.reporter)
            self.done(wording.merged(item.session, merged))

    def close_session(self, item: Entry) -> None:

        undo = f"ccmux reopen {item.name}"
        if not self.confirm(f"Close {item.name}?", f"Its status is {item.now.state}. To undo the close: {undo}"):
            return
        self.say(f"Closing {item.name}…")
        try:
            closed = close.close(config.load(), item.session, self.reporter)
        except close.Unsaved as refusal:
            if not self.confirm(f"Close {item.name} anyway, and keep a copy?", refusal.problem):
                raise
            closed = close.close(config.load(), item.session, self.reporter, force=True)
        self.done(wording.closed(closed))

    def done(self, headline: str) -> None:
        self._survey.expire()
        super().done(headline)

    def _remarks(self, item: Entry) -> list[Text]:
        """What a narrow table has no room for."""
        key, remarks = item.session.id, []
        for one in self._survey.overlaps.get(key, [])[:2]:
            verb, style = ("Conflicts", "red") if one.conflicts else ("Shares files", "")
            remarks.append((f"{verb} with {one.other_name}: {text.some(one.conflicts or one.files)}", style))
        for denial in self._survey.denials.get(key, [])[-1:]:
            remarks.append((f"Denied ({denial.rule}): {denial.tool} {denial.call}", "red"))
        if item.now.state in (State.WAITING, State.FAILED):
            remarks.append((f"{item.now.state.capitalize()}: {item.now.detail}", styles.STATES[item.now.state]))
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


def _urgency(entry: Entry) -> tuple[int, float]:
    """Those that need the user come first, longest first. The rest keep their places as they work and rest."""
    if entry.now.state in (State.WAITING, State.FAILED) and entry.now.window:
        return int(entry.now.state is State.FAILED), entry.now.since
    return 2 if entry.now.window else 3, entry.session.created_at


def _gist(pane: str) -> list[Text]:
    """Without the blank lines and the empty input box, which would push the agent's words out of a small preview."""
    lines = [line for line in Text.from_ansi(screen.without_empty_box(pane)).split() if line.plain.strip()]
    for line in lines:
        line.rstrip()
        line.no_wrap, line.overflow = True, "ellipsis" if any(map(str.isalnum, line.plain)) else "crop"
    return lines


def _diff_style(line: str) -> str:
    return next((style for start, style in _DIFF_STYLES if line.startswith(start)), "")
