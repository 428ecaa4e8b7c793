"""What a host does for another machine, other than running a command of the shell."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from ccmux import config
from ccmux.agents import costs, details, rows
from ccmux.cli import output, recovery
from ccmux.cli.shell import Shell
from ccmux.display import measures
from ccmux.hosts import messages
from ccmux.hosts.messages import Survey
from ccmux.reporter import Reporter
from ccmux.sessions import store
from ccmux.sessions.record import Session

_POLL_SECONDS = 0.3
_DETAILS_SECONDS = 3
_REST = 10  # after counting the changes, wait so many times as long as that took


def perform(operation: messages.Operation) -> Iterator[object]:
    """The values to reply with."""
    if isinstance(operation, Survey):
        yield from _survey(operation)
        return
    # A survey is made often, and needs none of these.
    from ccmux import doctor
    from ccmux.agents import project_commands
    from ccmux.hosts import repository, verbs, views
    from ccmux.runs import spec

    recovery.run()
    match operation:
        case messages.Verb():
            yield verbs.perform(operation, Shell())
        case messages.Check():
            yield doctor.examine(as_host=True)
        case messages.Keep():
            yield repository.keep(operation)
        case messages.Start():
            session = repository.start(config.load(), operation, shell := Shell())
            if session.run and not spec.is_trusted(session):
                shell.note(spec.NOT_TRUSTED)
            yield details.row(session)
        case messages.Test():
            yield repository.test(config.load(), operation, Reporter())
        case messages.Shell():
            project_commands.run_shell(verbs.session_of(operation.id))
        case messages.View():
            output.hand_over(views.command(config.load(), operation.name, Shell()))


def _survey(operation: Survey) -> Iterator[list[rows.Row] | None]:
    last = [details.row(session) for session in store.sessions(closed=operation.closed)]
    yield last
    if operation.details and not operation.follow:
        parts = _details(store.sessions(closed=operation.closed))[0]
        yield [rows.filled(row, *parts) for row in last]
    parts, counting, due = (), None, 0.0
    with ThreadPoolExecutor(1) as aside:
        while operation.follow:
            time.sleep(_POLL_SECONDS)
            sessions = store.sessions(closed=operation.closed)
            if counting and counting.done():
                (parts, due), counting = counting.result(), None
            if operation.details and not counting and time.monotonic() > due:
                counting = aside.submit(_details, sessions)
            now = [rows.filled(details.row(session), *parts) for session in sessions]
            yield now if now != last else None
            last = now


def _details(sessions: list[Session]) -> tuple[tuple[dict[str, measures.Fields], ...], float]:
    """And when to look again."""
    started = time.monotonic()
    parts = measures.changed(sessions), measures.spent(costs.at_once(sessions) if config.load().cost.enabled else None)
    return parts, time.monotonic() + max(_DETAILS_SECONDS, _REST * (time.monotonic() - started))
