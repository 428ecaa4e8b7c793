"""What /session/* does. Unlike at the command line, the server's working directory never picks a project."""

from msgspec import Struct

from ccmux import text
from ccmux.agents import details, rows
from ccmux.config_schema import Config, Llm
from ccmux.errors import BadInput, NotFound
from ccmux.server.log import ServerReporter
from ccmux.sessions import names, projects, store
from ccmux.workflows import close as closing
from ccmux.workflows import create


class New(Struct):
    name: str
    project: str | None = None
    llm: Llm | None = None


class Close(Struct):
    name: str
    project: str | None = None


def sessions() -> list[dict[str, object]]:
    return [rows.as_json(details.row(session)) for session in store.sessions()]


def new(settings: Config, asked: New) -> None:
    names.check(asked.name)
    key = asked.project or settings.default_project
    if not key:
        raise BadInput("there is no defaultProject", "name a project in the request")
    if key not in settings.projects:  # never a path: the token is not a key to every repository on the machine
        raise BadInput(f"there is no project {text.one_line(key, 80)}", "register it there: ccmux init")
    create.create(settings, create.Request(asked.name, projects.find(settings, key), llm=asked.llm), ServerReporter())


def close(settings: Config, asked: Close) -> None:
    """Never by force."""
    names.check(asked.name.rpartition(":")[2])
    matches = [
        session
        for session in store.sessions()
        if asked.name in (session.name, session.label) and asked.project in (None, session.project)
    ]
    if not matches:
        raise NotFound(f"there is no session {text.one_line(asked.name, 200)}")
    if len(matches) > 1:
        labels = " or ".join(session.label for session in matches)
        raise BadInput(f"several projects have a session {asked.name}", f"say which: {labels}")
    closing.close(settings, matches[0], ServerReporter())
