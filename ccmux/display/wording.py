"""What is said of a session."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ccmux import text

if TYPE_CHECKING:  # `close` should not load the queue
    from ccmux.workflows.merge_queue import Outcome


def merged(outcomes: Sequence["Outcome"], closed: Sequence[str]) -> str:
    """A sentence for each target, and one for the names of those that were closed."""
    parts = []
    for target, last in {one.target: one for one in outcomes}.items():
        merged = text.some([one.name for one in outcomes if one.target == target], 10)
        parts.append(f"Merged {merged} into {target}, now at {(last.commit or '')[:7]}.")
    if closed:
        which = _which_closed([one.name for one in outcomes], closed)
        parts.append(f"Closed {which}; to undo: ccmux reopen {closed[0] if len(closed) == 1 else 'NAME'}")
    return " ".join(parts)


def _which_closed(landed: Sequence[str], closed: Sequence[str]) -> str:
    if not set(landed) <= set(closed):
        return text.some(closed, 10)
    pronoun = "them" if len(landed) > 1 else "it"
    others = [name for name in closed if name not in landed]
    return f"{pronoun} and {text.some(others, 10)}" if others else pronoun


def closed(name: str, *, can_reopen: bool) -> str:
    return f"Closed {name}" + f"; to undo that: ccmux reopen {name}" * can_reopen
