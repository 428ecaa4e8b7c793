"""The turns that led to where a session is now, as its log of checkpoints tells them."""

from collections.abc import Sequence
from typing import NamedTuple

from ccmux.checkpoints.store import Checkpoint, Kind, last_turn


class Turn(NamedTuple):
    number: int
    start: Checkpoint
    calls: list[Checkpoint]  # those with files that the one before lacks
    end: Checkpoint | None  # None while it is under way


def of(log: Sequence[Checkpoint]) -> list[Turn]:
    """Without those that a rewind took back."""
    places, line, at = {one.id: place for place, one in enumerate(log)}, [], last_turn(log)
    while at in places:
        line.append(places[at])
        at = log[places[at]].turn
    return [_turn(number, log, place) for number, place in enumerate(reversed(line), 1)]


def to_undo(log: Sequence[Checkpoint]) -> Checkpoint | None:
    """From before the newest step that has not been undone."""
    undone = {one.undoes for one in log}
    steps = (one for one in reversed(log) if one.kind is Kind.STEP and one.id not in undone)
    return next(steps, None)


def _turn(number: int, log: Sequence[Checkpoint], place: int) -> Turn:
    calls: list[Checkpoint] = []
    end = None
    for one in (log[later] for later in range(place + 1, len(log))):
        if one.kind is Kind.CALL:
            calls += [one] * (one.tree != (calls or [log[place]])[-1].tree)
        elif one.kind is Kind.END:  # a hook of the user's can make the agent go on, and so end twice
            end = one
        elif one.kind in (Kind.START, Kind.STEP, Kind.UNDO):
            end = end or one  # its window was killed, or the next prompt followed Esc at once
            break
    return Turn(number, log[place], calls, end)
