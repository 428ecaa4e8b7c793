"""Closing sessions, and undoing that."""

from ccmux import config, text
from ccmux.agents.rows import Row
from ccmux.display import wording
from ccmux.popups.base import Action
from ccmux.popups.board import Board
from ccmux.workflows import close


def close_sessions(board: Board, rows: list[Row]) -> None:
    detail = "\n".join(f"{row.name} is {row.status}. To undo the close: ccmux reopen {row.name}" for row in rows)
    if board.confirm(f"Close {text.some([row.name for row in rows])}?", detail):
        board.done("\n".join(board.each(rows, lambda row: _close(board, row))))


def _close(board: Board, row: Row) -> str:
    session = board.session(row)
    board.say(f"Closing {row.name}…")
    try:
        return wording.closed(close.close(config.load(), session, board.reporter))
    except close.Unsaved as refusal:
        if not board.confirm(f"Close {row.name} anyway, and keep a copy?", refusal.problem):
            raise
    board.say(f"Closing {row.name}…")
    return wording.closed(close.close(config.load(), session, board.reporter, force=True))


ACTIONS = (Action("ctrl+x", "close", close_sessions, help="Close, keeping the work", many=True),)
