"""Closing sessions, and undoing that."""

from ccmux import config, text
from ccmux.agents.rows import Row
from ccmux.display import wording
from ccmux.hosts import calls
from ccmux.popups.base import Action
from ccmux.popups.board import Board
from ccmux.workflows import close


def close_sessions(board: Board, rows: list[Row]) -> None:
    detail = "\n".join(f"{row.name} is {row.status}. To undo the close: ccmux reopen {row.name}" for row in rows)
    if board.confirm(f"Close {text.some([row.name for row in rows])}?", detail):
        board.done("\n".join(board.each(rows, lambda row: _close(board, row))))


def _close(board: Board, row: Row) -> str:
    def attempt(*, force: bool) -> str:
        board.say(f"Closing {row.name}…")
        if row.host:
            return board.run_there(row, "close", names=[row.label], force=force)
        return wording.closed(close.close(config.load(), board.session(row), board.reporter, force=force))

    try:
        return attempt(force=False)
    except (close.Unsaved, calls.Refused) as refusal:
        if isinstance(refusal, calls.Refused) and "close anyway" not in refusal.fix:
            raise
        if not board.confirm(f"Close {row.name} anyway, and keep a copy?", refusal.problem):
            raise
    return attempt(force=True)


ACTIONS = (Action("ctrl+x", "close", close_sessions, help="Close, keeping the work", many=True),)
