"""What a screen or a landing does to a session. Each verb is written once, and `run` calls it where the session is.

A verb takes the session, a reporter, and arguments that JSON can carry. What it returns must fit its annotation.
"""

import contextlib
from collections.abc import Callable, Sequence
from typing import Concatenate, ParamSpec, TypeVar, cast, get_type_hints

from ccmux import config, text
from ccmux.agents import answer, checkpointing, details, rows, send
from ccmux.agents.rows import Row
from ccmux.checkpoints import turns
from ccmux.errors import CcmuxError, NotFound
from ccmux.hosts import calls, idempotency, repository, survey
from ccmux.hosts.messages import Verb
from ccmux.reporter import Reporter
from ccmux.sessions import store
from ccmux.sessions.record import Session
from ccmux.workflows import candidates, close, fork, merge_errors, rename, reopen, rewind, sync, turn_list
from ccmux.workflows.merge_queue import Outcome

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Function = Callable[Concatenate[Session, Reporter, Arguments], Result]
Verbs = list[Callable[..., object]]

_SHOWN_LINES = 6


def run(
    row: Row, reporter: Reporter, verb: Function[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    if not row.host:
        return verb(session_of(row.id), reporter, *args, **kwargs)
    host, operation = survey.host_of(row), Verb(verb.__name__, row.id, args, kwargs)
    with idempotency.token_for([host.name, repr(operation)], is_needed=verb not in _REPEATABLE) as token:
        result = calls.value(host, operation, get_type_hints(verb)["return"], reporter, token)
    return cast(Result, survey.add(host, result) if isinstance(result, Row) else result)


def perform(operation: Verb, reporter: Reporter) -> object:
    """The host's side of `run`."""
    verb = next((verb for verb in _VERBS if verb.__name__ == operation.name), None)
    if not verb:
        raise CcmuxError(f"this ccmux has no {operation.name}", "install the same on both machines")
    return verb(session_of(operation.id), reporter, *operation.args, **operation.kwargs)


def session_of(key: str) -> Session:
    if not (session := store.get(key)):
        raise NotFound("that session is gone")
    return session


def mark_read(session: Session, reporter: Reporter, since: float) -> None:
    details.mark_read(session.id, since)


def answer_request(session: Session, reporter: Reporter, words: Sequence[str], request_id: str) -> None:
    answer.answer(session, words, request_id)


def send_prompt(session: Session, reporter: Reporter, prompt: str) -> bool:
    """Whether it was queued."""
    return send.send(session, prompt).queued


def fork_session(session: Session, reporter: Reporter, name: str, prompt: str) -> Row:
    return rows.of(fork.fork(config.load(), session, name, reporter, prompt=prompt))


def rename_session(session: Session, reporter: Reporter, name: str) -> Row:
    return rows.of(rename.rename(session, name, reporter))


def close_session(session: Session, reporter: Reporter, *, force: bool = False) -> bool:
    """Whether it can be reopened."""
    try:
        return close.close(config.load(), session, reporter, force=force).has_started
    except close.Unsaved as refusal:
        if not reporter.confirm(f"Close {session.name} anyway, and keep a copy?", refusal.problem):
            raise
    return close.close(config.load(), store.fresh(session), reporter, force=True).has_started


def reopen_session(session: Session, reporter: Reporter) -> Row:
    return rows.of(reopen.reopen(config.load(), session, reporter))


def rewind_points(session: Session, reporter: Reporter) -> dict[str, tuple[str, str, str]]:
    """Newest first, each with three cells that describe it. The empty point is the undo."""
    rewind.require_rest(session)
    points = {}
    for one in reversed(turn_list.of(session)):
        points[str(one.turn)] = (f"Turn {one.turn}", one.prompt, one.problem or text.some(one.files))
        points |= {f"@{call['checkpoint']}": ("", f"just before: {call['call']}", "") for call in one.calls}
    if step := turns.to_undo(checkpointing.store_of(session).read()):
        points[""] = ("Undo", f"the {step.label}", "")
    return points


def rewind_to(session: Session, reporter: Reporter, point: str) -> str | None:
    """Where it went, unless the user declined."""
    with contextlib.suppress(rewind.Declined):
        if point:
            return rewind.rewind(config.load(), session, reporter, point).place
        return rewind.undo(config.load(), session, reporter).place
    return None


def sync_sessions(session: Session, reporter: Reporter, others: Sequence[str]) -> None:
    """With others of the same machine, by id, so that parents go before children."""
    offer_failures(list(sync.sync(config.load(), [session, *map(session_of, others)], reporter)), reporter)


def offer_failures(outcomes: Sequence[Outcome], reporter: Reporter) -> None:
    """Offer each agent what it can mend, and raise the rest together."""
    left = []
    for error, session in {one.error: one.session for one in outcomes if one.error}.items():
        if isinstance(error, merge_errors.TestsFailed):  # the room is small, and it is the end of the output that tells
            error.fix = "\n".join(error.fix.split("\n")[-_SHOWN_LINES:]).lstrip()
        if not (session and isinstance(error, merge_errors.Fixable) and candidates.takes_prompts(session)):
            left.append(str(error))
        elif merge_errors.hand_to_agent(session, error, reporter):
            reporter.note(f"The agent of {session.name} has {error.what}.")
        else:
            left.append(error.problem)  # the rest has been shown
    if left:
        raise CcmuxError("\n".join(left))


# These need no token against being done twice.
_REPEATABLE: Verbs = [mark_read, rewind_points, repository.offer_work, repository.record_landing]
_VERBS: Verbs = [
    *(answer_request, send_prompt, fork_session, rename_session, close_session, reopen_session),
    *(rewind_to, sync_sessions, *_REPEATABLE),
]
