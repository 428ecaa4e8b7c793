"""Landing sessions' work."""

from collections.abc import Sequence

from ccmux import config, text
from ccmux.agents import status
from ccmux.agents.rows import Row
from ccmux.display import wording
from ccmux.errors import CcmuxError
from ccmux.popups.base import Action
from ccmux.popups.board import Board, Note, Noter
from ccmux.popups.merge_dialog import MergeDialog
from ccmux.sessions import projects
from ccmux.workflows import merge, setbacks
from ccmux.workflows.candidates import Candidate
from ccmux.workflows.merge_queue import Edit, Options, Outcome


def merge_sessions(board: Board, rows: list[Row], *, close_others: bool = False) -> None:
    settings, sessions = config.load(), [board.session(row) for row in rows]
    usual = projects.options(settings, sessions[0].repo).merge
    names, targets = text.some([row.name for row in rows]), {row.target for row in rows}
    closing = "its group" if close_others else "it" if len(rows) == 1 else "them"
    question = f"Merge {names} into {(len(targets) == 1 and rows[0].target) or 'their targets'}, and close {closing}?"
    if not (choice := board.show(lambda: MergeDialog(question, usual))):
        return
    by_id = {row.id: row for row in rows}

    def watch(one: Candidate, stage: str) -> None:
        board.note(by_id[one.record.id], Note(stage, style="cyan"))

    board.say(f"Merging {names}…")
    options = Options(choice[0], edit=_editor(board) if choice[1] else None, watch=watch)
    try:
        outcomes = merge.merge(settings, sessions, board.reporter, options)
    finally:
        for row in rows:
            board.note(row, None)
    merged = [one for one in outcomes if one.result == "merged"]
    try:
        closed = board.each(merged, lambda one: one.name * merge.close_after(settings, one, board.reporter))
        closed += [one.name for one in merge.close_others(settings, outcomes, board.reporter)] if close_others else []
        board.done(headline := wording.merged(merged, list(filter(None, closed))))
    except CcmuxError as error:
        raise CcmuxError("\n".join([str(error), *(one.error.problem for one in outcomes if one.error)])) from None
    _tell_failures(board, outcomes, headline)


def _editor(board: Board) -> Edit:
    def edit(question: str, message: str) -> str:
        if not (edited := (board.ask(question, message.strip(), lines=True) or "").strip()):
            raise CcmuxError("the message was cancelled, so no commit was made")
        return edited

    return edit


def _tell_failures(board: Board, outcomes: Sequence[Outcome], headline: str) -> None:
    lines, has_failed = [headline], False
    for error, outcome in {one.error: one for one in outcomes if one.error}.items():
        session = outcome.session
        can_mend = session and status.read(session).interactive
        if session and can_mend and isinstance(error, setbacks.Setback):
            if setbacks.hand_to_agent(session, error, board.reporter):
                lines.append(f"The agent of {session.name} has {error.what}.")
                continue
            error = CcmuxError(error.problem)  # the rest has been shown
        lines.append(str(error))
        has_failed = True
    said = "\n".join(filter(None, lines))
    if has_failed:
        raise CcmuxError(said)
    if len(lines) > 1:
        board.done(said)


ACTIONS = (Action("ctrl+g", "merge", merge_sessions, help="Test, merge into the target, and close", many=True),)
NOTERS: tuple[Noter, ...] = ()
