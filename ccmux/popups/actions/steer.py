"""Going to an agent, and prompting it."""

from ccmux import config, text
from ccmux.agents import send, windows
from ccmux.agents.rows import Row
from ccmux.popups.base import Action
from ccmux.popups.board import Board
from ccmux.sessions.lifecycle import Phase
from ccmux.workflows import restore


def go_to(board: Board, row: Row) -> None:
    session = board.session(row)
    if not row.window and session.phase is Phase.OPEN:
        restore.restore(config.load(), session, board.reporter)
    board.leave(windows.focus(windows.require(session)))


def send_prompt(board: Board, rows: list[Row]) -> None:
    names, key = text.some([row.name for row in rows]), rows[0].key
    if prompt := board.ask(f"Send to {names}", board.drafts.get(key, ""), lines=True):
        board.drafts[key] = prompt
        board.say(f"Sending to {names}…")
        queued = board.each(rows, lambda row: send.send(board.session(row), prompt).queued)
        board.drafts.pop(key, None)
        board.say(f"{'Queued for' if all(queued) else 'Sent to'} {names}")


ACTIONS = (
    Action("enter", "go", go_to, help="Go to the window, bringing it back if it is gone"),
    Action("ctrl+s", "send", send_prompt, help="Send a prompt", many=True),
)
