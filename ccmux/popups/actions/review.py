"""Reviewing a session's work, and taking it back."""

import contextlib
from collections.abc import Sequence

from ccmux import config, isolation
from ccmux.agents import checkpointing
from ccmux.agents.rows import Row
from ccmux.display import attempts
from ccmux.errors import CcmuxError
from ccmux.hosts import messages, verbs, work
from ccmux.popups.actions import land
from ccmux.popups.base import Action
from ccmux.popups.board import Board, Note, Noter
from ccmux.sessions.record import Session
from ccmux.workflows import compare, review


def review_session(board: Board, row: Row) -> bool:
    """Whether it was merged from there."""
    if row.host:
        operation = messages.Command("diff", {"name": row.label, "interactive": True})
        wants_merge, said = board.show_there(row, operation) == messages.WANTS_MERGE, ""
    else:
        from ccmux.popups.review import ReviewScreen  # slow to load, and the first frame does without

        isolation.of(session := board.session(row)).collect(board.reporter)
        with contextlib.closing(review.Review(session)) as reviewed:
            reviewed.load(review.ALL)
            ending = board.show(lambda: ReviewScreen(board, reviewed, asks_to_merge=False))
        wants_merge, said = (ending.merge, ending.message) if ending else (False, "")
    if wants_merge:
        return land.merge_sessions(board, [row])
    board.done(said)
    return False


def compare_attempts(board: Board, rows: list[Row]) -> None:
    """Enter on one opens its diff, from which it can be merged."""
    settings, sessions = config.load(), [land.work_of(board, row) for row in rows]
    if len(sessions := sessions if rows[1:] else [*sessions, *work.other_attempts(settings, sessions[0])]) < 2:
        raise CcmuxError(f"{rows[0].name} is in no group of attempts", "mark the sessions to compare with Tab")
    board.say("Comparing…")
    ranked = compare.compare(settings, sessions, board.reporter)
    board.done("")
    table = [attempts.cells(one, settings.cost) for one in ranked]
    while (at := board.choose("Best first. Enter shows the diff, to read and merge", table)) is not None:
        chosen = ranked[at].session
        if not (row := next((row for row in board.load(None) if row.key == chosen.id), None)):
            raise CcmuxError(f"{chosen.name} has been closed")
        if review_session(board, row):
            return


def rewind_session(board: Board, row: Row) -> None:
    if not (points := board.do(row, verbs.rewind_points)):
        raise CcmuxError(f"{row.name} has no turns yet")
    at = board.choose(f"Rewind {row.name} to before", list(points.values()))
    if at is not None and (place := board.do(row, verbs.rewind_to, list(points)[at])):
        board.done(f"Rewound {row.name} {place}")


def failed_checkpoints(sessions: Sequence[Session]) -> dict[str, Note]:
    last = {session.id: one for session in sessions for one in checkpointing.store_of(session).read()[-1:]}
    return {
        key: Note("no checkpoint", f"Its last checkpoint failed: {one.problem}", "red")
        for key, one in last.items()
        if not one.tree
    }


ACTIONS = (
    Action("ctrl+d", "review", review_session, help="Read the diff, comment on lines, revert, merge"),
    Action("ctrl+r", "rewind", rewind_session, help="Go back to before a turn, or undo that"),
    Action("ctrl+v", "compare", compare_attempts, help="Test and rank the attempts", many=True, footer=False),
)
NOTERS: tuple[Noter, ...] = (failed_checkpoints,)
