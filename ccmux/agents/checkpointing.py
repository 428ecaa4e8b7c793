"""A session's checkpoints, for a command. The launcher takes those of turns."""

import re
from collections.abc import Sequence
from typing import Any

from ccmux import isolation
from ccmux.agents import status
from ccmux.checkpoints import capture, request, turns
from ccmux.checkpoints.store import Checkpoint, Kind, Source, Store
from ccmux.claude import folders, truncation
from ccmux.config_schema import Config
from ccmux.errors import BadInput, CcmuxError, NotFound
from ccmux.sessions.record import UNATTENDED, Session
from ccmux.system import files, log
from ccmux.worktrees import linked

_MB = 10**6


def store_of(session: Session) -> Store:
    return Store(session.files.checkpoints)


def source_of(settings: Config, session: Session) -> Source:
    admin_dir = linked.validate(session)
    agent_git, agent_git_dir = isolation.of(session).agent_git(admin_dir)
    return Source(
        worktree=str(session.worktree),
        git_dir=str(session.git_dir),
        admin_dir=str(admin_dir),
        base=session.base,
        agent_git=agent_git,
        agent_git_dir=str(agent_git_dir),
        rebuildable=settings.close.rebuildable,
        also_rebuildable=settings.close.also_rebuildable,
        max_file=int(settings.checkpoints.max_file_mb * _MB),
        max_total=int(settings.checkpoints.max_total_mb * _MB),
    )


def take(settings: Config, session: Session, kind: Kind = Kind.LOOK, **fields: Any) -> Checkpoint:
    """Raises if it fails. `rewind --undo` goes back to a STEP, whose `label` is a noun, such as "sync with main"."""
    made = capture.take(store_of(session), source_of(settings, session), kind, **fields)
    if not made.tree:
        withdraw(session, made)
        raise CcmuxError(f"no checkpoint of {session.name} could be taken: {made.problem}", "mend that, and try again")
    return made


def withdraw(session: Session, step: Checkpoint) -> None:
    """The step changed nothing after all, so there is nothing to undo."""
    with (store := store_of(session)).locked():
        store.rewrite(one._replace(kind=Kind.LOOK) if one.id == step.id else one for one in store.read())


def tell_agent(session: Session, news: str) -> None:
    """It hears this with its next prompt, so telling it starts no turn."""
    with (store := store_of(session)).locked():
        if news not in (earlier := store.note.read_text() if store.note.exists() else ""):
            files.write(store.note, f"{earlier}{news}\n")


def find(session: Session, point: str) -> tuple[Checkpoint, int | None]:
    """By a turn's number, for its start, or by @ and its own. Empty is the last turn. Also gives the turn's number."""
    if not re.fullmatch("(@?[0-9]{1,9})?", point):
        raise BadInput(f"{point} is not the number of a turn", "put -- before paths; ccmux turns lists the turns")
    if not point.startswith("@"):
        found = turn(session, int(point) if point else None)
        return whole(session, found.start, f"turn {found.number}"), found.number
    if not (named := [one for one in store_of(session).read() if one.id == int(point[1:])]):
        raise NotFound(f"{session.name} has no checkpoint {point}", f"see: ccmux turns {session.name} --all")
    return whole(session, named[0], point), None


def turn(session: Session, number: int | None) -> turns.Turn:
    if not (line := turns.of(store_of(session).read())):
        raise NotFound(f"{session.name} has no turns yet", why_no_turns(session))
    if number is not None and not 1 <= number <= len(line):
        raise NotFound(
            f"{session.name} has no turn {number}: its last is {len(line)}", f"see: ccmux turns {session.name}"
        )
    return line[-1 if number is None else number - 1]


def why_no_turns(session: Session) -> str:
    if status.read(session).window and not (session.files.given / request.SOCKET).exists():
        return f"its window is from before an upgrade: kill that in tmux, and run: ccmux restore {session.name}"
    return "a turn begins with each prompt that its agent takes"


def whole(session: Session, checkpoint: Checkpoint, what: str) -> Checkpoint:
    if not checkpoint.tree:
        raise CcmuxError(
            f"there is no checkpoint for {what}: {checkpoint.problem}", f"see the others: ccmux turns {session.name} -a"
        )
    return checkpoint


def ends_of(settings: Config, session: Session, found: turns.Turn) -> tuple[Checkpoint, Checkpoint]:
    """A turn that is under way ends now."""
    start = whole(session, found.start, f"the start of turn {found.number}")
    end = found.end or (store_of(session).read()[-1] if session.is_closed else take(settings, session))
    return start, whole(session, end, f"the end of turn {found.number}")


def prompts(session: Session, line: Sequence[turns.Turn]) -> list[str]:
    """No hook tells which prompt a queued turn is for, so the transcript is asked."""
    unknown, found = [one.start for one in line if not one.start.label], dict[str, str]()
    for conversation in {start.conversation for start in unknown}:
        if transcript := folders.transcript(conversation, isolation.of(session).claude_dir):
            with log.suppress(OSError):
                found |= truncation.prompts(transcript, {start.prompt_id for start in unknown} - {""})
    said = (one.start.label or capture.as_label(found.get(one.start.prompt_id, "")) for one in line)
    return [_as_the_user_knows_it(session, one) for one in said]


def _as_the_user_knows_it(session: Session, prompt: str) -> str:
    if session.run and prompt.startswith(UNATTENDED):
        return capture.as_label(session.run.title or session.run.goal)
    return "(a background task ended)" if prompt.startswith("<task-notification>") else prompt
