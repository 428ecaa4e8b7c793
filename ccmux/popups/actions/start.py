"""Starting sessions."""

from ccmux import config
from ccmux.agents import windows
from ccmux.errors import NotFound
from ccmux.popups.base import Action
from ccmux.popups.board import Board
from ccmux.sessions import names, projects
from ccmux.workflows import create


def create_session(board: Board) -> None:
    settings, row = config.load(), board.selected
    project: projects.Project | None
    try:
        project = projects.find(settings)
    except NotFound:
        project = projects.find(settings, str(board.session(row).repo)) if row and not row.host else None
    where = f"in {project.name} (or PROJECT:NAME)" if project else "as PROJECT:NAME"
    if not (answer := board.ask(f"Name of the new session {where}")):
        return
    elsewhere, _, name = answer.strip().rpartition(":")
    names.check(name)
    if elsewhere:
        project = projects.find(settings, elsewhere)
    elif not project:
        raise NotFound("you are not in a git repository", f"say where the session goes, as in ~/code/app:{name}")
    if (prompt := board.ask(f"First prompt for {name}, if any", board.drafts.get("", ""), lines=True)) is None:
        return
    board.drafts[""] = prompt
    board.say(f"Starting {name}…")
    session = create.create(settings, create.Request(name, project, prompt), board.reporter)
    board.drafts.pop("", None)
    if board.first_key and not board.reporter.has_notes:
        board.leave(windows.focus(windows.require(session)))
    board.done(f"Started {name}")


ACTIONS = (Action("ctrl+n", "new", create_session, needs_item=False, help="Start a session"),)
