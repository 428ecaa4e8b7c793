"""Landing a session's work."""

from ccmux import config
from ccmux.agents.rows import Row
from ccmux.display import wording
from ccmux.popups.base import Action
from ccmux.popups.board import Board, Noter
from ccmux.workflows import merge


def merge_session(board: Board, row: Row) -> None:
    session = board.session(row)
    if not board.confirm(f"Merge {row.name} into {row.target or 'its target'}, and close it?"):
        return
    board.say(f"Merging {row.name}…")
    try:
        merged = merge.merge(config.load(), session, board.reporter)
    except merge.Conflict as conflict:
        if not (row.interactive and merge.hand_to_agent(session, conflict, board.reporter)):
            raise
        board.say(f"The agent of {row.name} has the conflict. Merge again when it is done.")
    else:
        merge.close_after(config.load(), session, merged, board.reporter)
        board.done(wording.merged(session, merged))


ACTIONS = (Action("ctrl+g", "merge", merge_session, help="Merge into the target, and close"),)
NOTERS: tuple[Noter, ...] = ()
