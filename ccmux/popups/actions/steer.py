"""Going to an agent, prompting it, and working in its worktree."""

import subprocess
import time

from ccmux import config, isolation, text
from ccmux.agents import rows, send, start, windows
from ccmux.agents.rows import Row
from ccmux.popups.base import Action
from ccmux.popups.board import Board
from ccmux.sessions import store
from ccmux.sessions.lifecycle import Phase
from ccmux.system import editor
from ccmux.workflows import reopen, restore
from ccmux.worktrees import linked


def go_to(board: Board, row: Row) -> None:
    session = board.session(row)
    if not row.window and session.phase is Phase.OPEN:
        restore.restore(config.load(), session, board.reporter)
    board.leave(windows.focus(windows.require(session)))


def send_prompt(board: Board, chosen: list[Row]) -> None:
    names, key = text.some([row.name for row in chosen]), chosen[0].key
    if prompt := board.ask(f"Send to {names}", board.drafts.get(key, ""), lines=True):
        board.drafts[key] = prompt
        board.say(f"Sending to {names}…")
        queued = board.each(chosen, lambda row: send.send(board.session(row), prompt).queued)
        board.drafts.pop(key, None)
        board.say(f"{'Queued for' if all(queued) else 'Sent to'} {names}")


def open_shell(board: Board, row: Row) -> None:
    linked.validate(session := board.session(row))
    greeting = 'echo "The worktree of $CCMUX_SESSION. Exit to go back."; exec "${SHELL:-/bin/sh}"'
    command, env = start.shell_command(session, greeting), start.environment(session)
    board.suspended(lambda: subprocess.call(command, cwd=session.worktree, env=env))
    board.done("")


def open_editor(board: Board, row: Row) -> None:
    linked.validate(session := board.session(row))
    board.suspended(lambda: editor.edit(session.worktree, folder=isolation.of(session).safe_folder))
    board.done("")


def reopen_session(board: Board) -> None:
    closed = [session for session in store.sessions(closed=True) if session.phase is Phase.CLOSED]
    if not closed:
        board.say("No session has been closed.")
        return
    closed.sort(key=lambda session: -(session.closed_at or 0))
    choices = [(one.name, one.project, f"closed {text.age(time.time() - (one.closed_at or 0))} ago") for one in closed]
    if (at := board.choose("Reopen", choices)) is not None:
        board.say(f"Reopening {closed[at].name}…")
        session = reopen.reopen(config.load(), closed[at], board.reporter)
        board.select(rows.of(session).key)
        board.done(f"Reopened {session.name}")


ACTIONS = (
    Action("enter", "go", go_to, help="Go to the window, bringing it back if it is gone"),
    Action("ctrl+s", "send", send_prompt, help="Send a prompt", many=True),
    Action("ctrl+t", "shell", open_shell, help="Open a shell in the worktree", footer=False),
    Action("ctrl+e", "edit", open_editor, help="Open the worktree in your editor", footer=False),
    Action("ctrl+z", "reopen", reopen_session, needs_item=False, help="Bring back a closed session", footer=False),
)
