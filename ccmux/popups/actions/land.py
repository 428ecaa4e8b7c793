"""Landing sessions' work: merging, syncing, comparing and pull requests."""

import functools
import math
import threading
import time
from collections.abc import Sequence

from ccmux import config, text
from ccmux.agents.rows import Row
from ccmux.display import pulls, wording
from ccmux.errors import CcmuxError
from ccmux.hosts import survey, verbs, work
from ccmux.integrations.pulls import Pull
from ccmux.popups.base import Action
from ccmux.popups.board import Board, Note, Noter
from ccmux.popups.merge_dialog import MergeDialog
from ccmux.sessions import projects
from ccmux.sessions.record import Session
from ccmux.workflows import candidates, merge, pull_requests, pull_status
from ccmux.workflows.candidates import Candidate, Edit, Options

_PULL_SECONDS = 60


def merge_sessions(board: Board, rows: list[Row]) -> bool:
    """Whether any was merged."""
    settings, sessions = config.load(), [work_of(board, row) for row in rows]
    rivals = functools.partial(work.other_attempts, settings)
    usual = projects.options(settings, candidates.record_of(sessions[0]).repo).merge
    names, targets = text.some([row.name for row in rows]), {row.target for row in rows}
    closing = "it" if len(rows) == 1 else "them"
    question = f"Merge {names} into {(len(targets) == 1 and rows[0].target) or 'their targets'}, and close {closing}?"
    others = sorted({other.name for one in sessions for other in rivals(one)} - {row.address for row in rows})
    if not (choice := board.show(lambda: MergeDialog(question, usual, others))):
        return False
    by_id = {row.key: row for row in rows}

    def watch(one: Candidate, stage: str) -> None:
        board.note(by_id[(one.remote or one.record).id], Note(stage, style="cyan"))

    board.say(f"Merging {names}…")
    options = Options(choice.how, edit=_editor(board) if choice.edit else None, watch=watch)
    try:
        outcomes = merge.merge(settings, sessions, board.reporter, options)
    finally:
        for row in rows:
            board.note(row, None)
    merged = [one for one in outcomes if one.result == "merged"]
    try:
        closed = board.each(merged, lambda one: one.name * merge.close_after(settings, one, board.reporter))
        if choice.close_others:
            closed += [one.name for one in merge.close_others(settings, outcomes, rivals, board.reporter)]
    except CcmuxError as error:
        raise CcmuxError("\n".join([str(error), *(one.error.problem for one in outcomes if one.error)])) from None
    headline = "\n  ".join([wording.merged(merged, list(filter(None, closed))), *board.reporter.take_notes()])
    board.say(headline)
    try:
        verbs.offer_failures(outcomes, board.reporter)
    except CcmuxError as error:
        raise CcmuxError(f"{headline}\n{error}".strip()) from None
    board.done(headline)
    return bool(merged)


def work_of(board: Board, row: Row) -> candidates.Work:
    return work.RemoteSession(config.load(), row) if row.host else board.session(row)


def _editor(board: Board) -> Edit:
    def edit(question: str, message: str) -> str:
        if not (edited := (board.ask(question, message.strip(), lines=True) or "").strip()):
            raise CcmuxError("the message was cancelled, so no commit was made")
        return edited

    return edit


def sync_sessions(board: Board, rows: list[Row]) -> None:
    def sync_on(host: str | None) -> None:
        first, *others = (row for row in rows if row.host == host)
        if host:
            work.send_targets(config.load(), survey.host_of(first), board.reporter)
        board.do(first, verbs.sync_sessions, [row.id for row in others])

    board.say(f"Syncing {text.some([row.name for row in rows])}…")
    board.each(dict.fromkeys(row.host for row in rows), sync_on)
    board.done("\n".join(board.reporter.take_notes()))


def pull_request(board: Board, row: Row) -> None:
    session = work_of(board, row)
    if pull := _PULLS.known.get(session.id):
        choices = [("push", "its new commits"), ("fix", "show failing checks and open comments, for the agent")]
        choice = board.choose(pulls.sentence(pull), choices)
    else:
        choice = 0 if board.confirm(f"Push {row.name}, and open a pull request?") else None
    if choice == 0:
        board.say(f"Pushing {row.name}…")
        opened = pull_requests.open_for(session, board.reporter, Options(), pull_requests.Proposal())
        _PULLS.due = 0
        board.done(f"{pulls.pushed(opened)}: {opened.url}")
    elif choice == 1:
        board.say("Asking GitHub…")
        if not (prompt := pull_status.fix_prompt(candidates.record_of(session), board.reporter)):
            board.done("No check fails, and no comment is open.")
        elif board.confirm(f"Send this to the agent of {row.name}?", prompt):
            candidates.send_to(session, prompt, board.reporter)
            board.done(f"The agent of {row.name} has it. When it is done, push with Ctrl-O.")
        else:
            board.done("")


class _Pulls:
    """gh is asked in a thread of its own, so the notes are those of its last answer."""

    def __init__(self) -> None:
        self.known: dict[str, Pull] = {}
        self.due = -math.inf
        self._asking = threading.Lock()

    def notes(self, sessions: Sequence[Session]) -> dict[str, Note]:
        if time.monotonic() >= self.due and not self._asking.locked():
            self.due = time.monotonic() + _PULL_SECONDS
            threading.Thread(target=self._ask, args=(sessions,), daemon=True).start()
        badges = {key: (pulls.badge(pull), pull) for key, pull in self.known.items()}
        return {
            key: Note(cell, f"{pulls.sentence(pull)}: {pull.url}", style)
            for key, ((cell, style), pull) in badges.items()
        }

    def _ask(self, sessions: Sequence[Session]) -> None:
        with self._asking:
            self.known = pull_status.as_far_as_known([*sessions, *work.records(config.load())])


_PULLS = _Pulls()

ACTIONS = (
    Action("ctrl+g", "merge", merge_sessions, help="Test, merge into the target, and close", many=True),
    Action("ctrl+l", "sync", sync_sessions, help="Bring up to date with the target", many=True, footer=False),
    Action("ctrl+o", "pull request", pull_request, help="Open one, push to it, or have it fixed", footer=False),
)
NOTERS: tuple[Noter, ...] = (_PULLS.notes,)
