"""A session's turns, with what each changed."""

from typing import NamedTuple

from ccmux import config
from ccmux.agents import checkpointing
from ccmux.checkpoints import turns
from ccmux.errors import CcmuxError
from ccmux.sessions.record import Session


class Listed(NamedTuple):
    turn: int
    prompt: str
    started: float
    ended: float | None
    files: list[str]
    too_large: list[str]
    calls: list[dict[str, object]]  # the checkpoints from just before a call that destroys files
    problem: str | None  # why its files are not known


def of(session: Session) -> list[Listed]:
    kept, settings, listed = checkpointing.store_of(session), config.load(), []
    line, too_large = turns.of(kept.read()), dict[str, list[str]]()
    for turn, prompt in zip(line, checkpointing.prompts(session, line), strict=True):
        calls: list[dict[str, object]] = [{"checkpoint": one.id, "call": one.label} for one in turn.calls if one.tree]
        one = Listed(turn.number, prompt, turn.start.at, turn.end and turn.end.at, [], [], calls, None)
        try:
            start, end = checkpointing.ends_of(settings, session, turn)
            if end.details not in too_large:
                too_large[end.details] = kept.details(end).too_large
            changed = [change.path for change in kept.changes(start, end)]
            listed.append(one._replace(files=changed, too_large=too_large[end.details]))
        except CcmuxError as error:
            listed.append(one._replace(problem=turn.start.problem or (turn.end and turn.end.problem) or error.problem))
    return listed
