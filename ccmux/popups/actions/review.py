"""Reviewing a session's work, and taking it back."""

import contextlib
import json
from collections.abc import Sequence

from ccmux import config, isolation, text
from ccmux.agents import checkpointing
from ccmux.agents.rows import Row
from ccmux.checkpoints import turns
from ccmux.errors import CcmuxError
from ccmux.hosts import calls, messages
from ccmux.popups.actions import land
from ccmux.popups.base import Action
from ccmux.popups.board import Board, Note, Noter
from ccmux.sessions.record import Session
from ccmux.workflows import review, rewind, turn_list


def review_session(board: Board, row: Row) -> None:
    if row.host:
        wish = messages.Command("diff", {"name": row.label, "interactive": True})
        wants_merge, said = board.show_there(row, wish) == messages.WANTS_MERGE, ""
    else:
        from ccmux.popups.review import ReviewScreen  # slow to load, and the first frame does without

        isolation.of(session := board.session(row)).collect(board.reporter)
        with contextlib.closing(review.Review(session)) as work:
            work.load(review.ALL)
            ending = board.show(lambda: ReviewScreen(board, work, asks_to_merge=False))
        wants_merge, said = (ending.merge, ending.message) if ending else (False, "")
    if wants_merge:
        land.merge_sessions(board, [row])
    else:
        board.done(said)


def rewind_session(board: Board, row: Row) -> None:
    if row.host:
        given = board.run_there(row, "turns", name=row.label, as_json=True)
        listed = calls.checked(board.host(row), lambda: [turn_list.Listed(**one) for one in json.loads(given)])
        undone: str | None = "last rewind, revert or sync"
    else:
        rewind.require_rest(session := board.session(row))
        listed, step = turn_list.of(session), turns.to_undo(checkpointing.store_of(session).read())
        undone = step.label if step else None
    choices = {}
    for one in reversed(listed):
        choices[str(one.turn)] = (f"Turn {one.turn}", one.prompt, one.problem or text.some(one.files))
        choices |= {f"@{call['checkpoint']}": ("", f"just before: {call['call']}", "") for call in one.calls}
    if undone:
        choices[""] = ("Undo", f"the {undone}", "")
    if not choices:
        raise CcmuxError(f"{row.name} has no turns yet")
    if (at := board.choose(f"Rewind {row.name} to before", list(choices.values()))) is None:
        return
    settings, point = config.load(), list(choices)[at]
    if row.host:
        board.done(board.run_there(row, "rewind", name=row.label, turn=point, undo=not point, paths=[]))
        return
    with contextlib.suppress(rewind.Declined):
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
