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
        names = [one.name for one in outcomes]
        are_all = set(names) <= set(closed)
        others = [name for name in closed if name not in names or not are_all]
        which = " and ".join([*["them" if names[1:] else "it"] * are_all, *[text.some(others, 10)] * bool(others)])
        parts.append(f"Closed {which}; to undo: ccmux reopen {closed[0] if len(closed) == 1 else 'NAME'}")
    return " ".join(parts)


def closed(name: str, *, can_reopen: bool) -> str:
    return f"Closed {name}" + f"; to undo that: ccmux reopen {name}" * can_reopen
