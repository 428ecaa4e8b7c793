"""Reviewing a session's work, and taking it back."""

import contextlib
from collections.abc import Sequence

from ccmux import config, isolation, text
from ccmux.agents import checkpointing
from ccmux.agents.rows import Row
from ccmux.checkpoints import turns
from ccmux.errors import CcmuxError
from ccmux.popups.actions import land
from ccmux.popups.base import Action
from ccmux.popups.board import Board, Note, Noter
from ccmux.popups.review import ReviewScreen
from ccmux.sessions.record import Session
from ccmux.workflows import review, rewind, turn_list


def review_session(board: Board, row: Row) -> None:
    isolation.of(session := board.session(row)).collect(board.reporter)
    with contextlib.closing(review.Review(session)) as work:
        work.load(review.ALL)
        ending = board.show(lambda: ReviewScreen(board, work, asks_to_merge=False))
    if ending and ending.merge:
        merging = next(action for action in land.ACTIONS if action.key == "ctrl+g")
        assert callable(merging.method)
        merging.method(board, [row] if merging.many else row)
    else:
        board.done(ending.message if ending else "")


def rewind_session(board: Board, row: Row) -> None:
    rewind.require_rest(session := board.session(row))
    choices = {}
    for one in reversed(turn_list.of(session)):
        choices[str(one.turn)] = (f"Turn {one.turn}", one.prompt, one.problem or text.some(one.files))
        choices |= {f"@{call['checkpoint']}": ("", f"just before: {call['call']}", "") for call in one.calls}
    if step := turns.to_undo(checkpointing.store_of(session).read()):
        choices[""] = ("Undo", f"the {step.label}", "")
    if not choices:
        raise CcmuxError(f"{row.name} has no turns yet")
    if (at := board.choose(f"Rewind {row.name} to before", list(choices.values()))) is None:
        return
    with contextlib.suppress(rewind.Declined):
        settings, point = config.load(), list(choices)[at]
        done = (
            rewind.rewind(settings, session, board.reporter, point)
            if point
            else rewind.undo(settings, session, board.reporter)
        )
        board.done(f"Rewound {row.name} {done.place}")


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
)
NOTERS: tuple[Noter, ...] = (failed_checkpoints,)
