"""Closing sessions, and undoing that."""

from ccmux import text
from ccmux.agents.rows import Row
from ccmux.display import wording
from ccmux.hosts import verbs
from ccmux.popups.base import Action
from ccmux.popups.board import Board


def close_sessions(board: Board, rows: list[Row]) -> None:
    def close(row: Row) -> str:
        board.say(f"Closing {row.address}…")
        return wording.closed(row.address, can_reopen=board.do(row, verbs.close_session))

    detail = "\n".join(f"{row.address} is {row.status}. To undo the close: ccmux reopen {row.address}" for row in rows)
    if board.confirm(f"Close {text.some([row.address for row in rows])}?", detail):
        board.done("\n".join(board.each(rows, close)))


ACTIONS = (Action("ctrl+x", "close", close_sessions, help="Close, keeping the work", many=True),)
