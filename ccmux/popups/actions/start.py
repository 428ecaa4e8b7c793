"""Starting sessions, copying and renaming them."""

import contextlib
import json
from collections.abc import Callable, Mapping, Sequence

from rich.text import Text

from ccmux import config, text
from ccmux.agents import rows
from ccmux.agents.rows import Row
from ccmux.config_schema import Config
from ccmux.errors import BadInput, CcmuxError, NotFound
from ccmux.hosts import starting, verbs
from ccmux.popups.actions import steer
from ccmux.popups.base import Action
from ccmux.popups.board import Board
from ccmux.popups.form import PROMPT, Entry, Form
from ccmux.sessions import names, projects, store
from ccmux.sessions.projects import Project
from ccmux.system import log
from ccmux.system.git import Git
from ccmux.workflows import create, fork
from ccmux.worktrees import branches


def create_session(board: Board) -> None:
    opened_for_this, board.first_key = board.first_key, None
    settings = config.load()
    here = _project(board, settings)
    origin, account, bases = None, "", []
    if here:
        with contextlib.suppress(CcmuxError):  # the start will say what is wrong
            origin = branches.fresh(git := Git(here.repo), create.free_name(settings, here, "task"), None)
            account = branches.account(git, origin, None, origin.target)
            bases = git.run("for-each-ref", "--format=%(refname:strip=2)", "refs/heads", "refs/remotes").split("\n")
    entries = (
        Entry("Name", lambda prompt: names.suggest(prompt) if prompt.strip() else "made from the prompt"),
        Entry("Base", lambda _: (origin and origin.target) or "the current branch", bases),
        Entry("Attempts", lambda _: "1"),
        Entry(
            "Project",
            lambda _: here.name if here else "its name or path",
            sorted({*settings.projects, *(one.project for one in store.claimed())}),
        ),
        *[Entry("Host", lambda _: "this machine", [*settings.hosts, starting.AUTO])] * bool(settings.hosts),
    )
    made = _until_started(board, "New session", entries, account, lambda typed: _start(board, here, typed))
    notes = board.reporter.take_notes()
    if made and opened_for_this and set(notes) <= {account}:  # else there is something to read first
        steer.go_to(board, made[0])
    elif made:
        _announce(board, made, notes)


def fork_session(board: Board, row: Row) -> None:
    def start(typed: Mapping[str, str]) -> list[Row]:
        return [board.do(row, verbs.fork_session, typed["Name"], typed[PROMPT])]

    entries = [Entry("Name", lambda prompt: fork.name_for(row.name, prompt))]
    remark = "It gets a copy of the conversation, the commits and the uncommitted work."
    if made := _until_started(board, f"Fork of {row.label}", entries, remark, start):
        _announce(board, made, board.reporter.take_notes())


def rename_session(board: Board, row: Row) -> None:
    key = f"rename {row.key}"
    name = (board.ask(f"Rename {row.name} to", board.drafts.pop(key, row.name)) or "").strip()
    if name and name != row.name:
        board.drafts[key] = name
        board.say(f"Renaming {row.name}…")
        branch = board.do(row, verbs.rename_session, name).branch
        board.drafts.pop(key, None)
        board.done(f"Renamed {row.name} to {name}, on the branch {branch}")


def _project(board: Board, settings: Config) -> Project | None:
    """The one that we are in, or the default, or else that of the selected row."""
    with contextlib.suppress(NotFound):
        return projects.find(settings)
    return projects.of(board.session(row)) if (row := board.selected) and not row.host else None


def _start(board: Board, here: Project | None, typed: Mapping[str, str]) -> list[Row]:
    settings, count = config.load(), typed["Attempts"] or "1"
    if not (typed[PROMPT].strip() or typed["Name"]):
        raise BadInput("a session needs a prompt or a name")
    if count not in [str(number + 1) for number in range(create.MAX_ATTEMPTS)]:
        raise BadInput(f"Attempts takes a number from 1 to {create.MAX_ATTEMPTS}")
    if not (project := projects.find(settings, typed["Project"]) if typed["Project"] else here):
        raise NotFound("you are not in a git repository", "fill in Project, as in ~/code/app")
    request = create.Request(typed["Name"], project, typed[PROMPT], base=typed["Base"] or None)
    if host := typed.get("Host"):
        return starting.attempts(settings, request, int(count), host, board.reporter)
    return list(map(rows.of, create.attempts(settings, request, int(count), board.reporter)))


def _until_started(
    board: Board, title: str, entries: Sequence[Entry], remark: str, start: Callable[[Mapping[str, str]], list[Row]]
) -> list[Row]:
    """After an error the form comes back as it was filled in. So it does the next time, after Esc."""
    typed, said = json.loads(board.drafts.pop(title, "{}")), Text(text.plain(remark), "dim")

    def form() -> Form:
        return Form(title, entries, typed, said)

    while filled := board.show(form):
        typed = filled.typed
        if not filled.accepted:
            board.drafts[title] = json.dumps(typed)
            break
        board.say("Starting…")
        try:
            return start(typed)
        except (CcmuxError, OSError) as error:
            log.failure(error)
            board.reporter.take_notes()
            board.say("")
            said = Text(text.plain(str(error)), "bold red")
        except Exception:
            board.drafts[title] = json.dumps(typed)
            raise
    return []


def _announce(board: Board, made: list[Row], notes: list[str]) -> None:
    board.select_new(made[0])
    board.done("\n  ".join([f"Started {text.some([one.address for one in made])}", *notes]))


ACTIONS = (
    Action("ctrl+n", "new", create_session, needs_item=False, help="Start a session, or several attempts"),
    Action("ctrl+f", "fork", fork_session, help="Copy the conversation and the work to a new session", footer=False),
    Action("f2", "rename", rename_session, help="Rename the session, its window and its branch", footer=False),
)
