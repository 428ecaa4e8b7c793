"""Going to an agent, prompting it, and working in its worktree."""

from ccmux import config, isolation, text
from ccmux.agents import project_commands, rows, windows
from ccmux.agents.rows import Row
from ccmux.hosts import messages, ssh, survey, verbs, views
from ccmux.popups.base import Action
from ccmux.popups.board import Board
from ccmux.sessions import store
from ccmux.sessions.lifecycle import Phase, State
from ccmux.system import editor
from ccmux.workflows import restore
from ccmux.worktrees import linked


def go_to(board: Board, row: Row) -> None:
    if row.host:
        board.leave(views.show(row))
        return
    session = board.session(row)
    if not row.window and session.phase is Phase.OPEN:
        restore.restore(config.load(), session, board.reporter)
    board.leave(windows.focus(windows.require(session)))


def send_prompt(board: Board, chosen: list[Row]) -> None:
    names, key = text.some([row.name for row in chosen]), chosen[0].key
    if prompt := board.ask(f"Send to {names}", board.drafts.get(key, ""), lines=True):
        board.drafts[key] = prompt
        board.say(f"Sending to {names}…")
        queued = board.each(chosen, lambda row: board.do(row, verbs.send_prompt, prompt))
        board.drafts.pop(key, None)
        board.say(f"{'Queued for' if all(queued) else 'Sent to'} {names}")


def forward_port(board: Board, row: Row) -> None:
    ports = row.serving or [row.port]
    at = board.choose("Forward", [[str(port)] for port in ports]) if ports[1:] else 0
    if at is not None:
        board.say(f"http://localhost:{ssh.forward(survey.host_of(row), ports[at])} leads to {row.host}:{ports[at]}")


def open_shell(board: Board, row: Row) -> None:
    if row.host:
        board.show_there(row, messages.Shell(row.id))
    else:
        board.suspended(lambda: project_commands.run_shell(board.session(row)))
    board.done("")


def open_editor(board: Board, row: Row) -> None:
    linked.validate(session := board.session(row))
    board.suspended(lambda: editor.edit(session.worktree, folder=isolation.of(session).safe_folder))
    board.done("")


def reopen_session(board: Board) -> None:
    with survey.meanwhile(ssh.configured(), messages.Survey(closed=True)) as reports:
        known = [rows.of(session) for session in store.sessions(closed=True) if session.phase is Phase.CLOSED]
    known += [row for report in reports for row in report.rows if row.status is State.CLOSED]
    if not (closed := sorted(known, key=lambda row: -row.since)):
        board.say("No session has been closed.")
        return
    choices = [(row.address, row.project, f"closed {text.since(row.since)} ago") for row in closed]
    if (at := board.choose("Reopen", choices)) is not None:
        board.say(f"Reopening {(row := closed[at]).name}…")
        board.select_new(board.do(row, verbs.reopen_session))
        board.done(f"Reopened {row.address}")


ACTIONS = (
    Action("enter", "go", go_to, help="Go to the window, bringing it back if it is gone"),
    Action("ctrl+s", "send", send_prompt, help="Send a prompt", many=True),
    Action("ctrl+t", "shell", open_shell, help="Open a shell in the worktree", footer=False),
    Action("ctrl+e", "edit", open_editor, help="Open the worktree in your editor", footer=False),
    Action("", "forward", forward_port, help="Forward a port of its host to here", when=lambda row: row.host),
    Action("ctrl+z", "reopen", reopen_session, needs_item=False, help="Bring back a closed session", footer=False),
)
