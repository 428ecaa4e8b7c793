"""Fitting text into columns."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

GAP = "  "
NARROWEST = 8


class Column(NamedTuple):
    title: str
    right: bool = False
    shrink: bool = False  # it is cut short when the terminal is too narrow
    keep_end: bool = False  # and then it loses its start, as suits a path
    is_name: bool = False  # or its middle: an attempt's number and a host are at the end
    optional: bool = False  # it is the first to be left out
    width: int = 0  # in a popup: what it takes whatever its cells hold, so that nothing moves as they fill


def fit(columns: Sequence[Column], wanted: Sequence[int], room: int, comfortable: int = NARROWEST) -> dict[int, int]:
    """The width of each column that is shown. Optional ones go before any other is cut to less than `comfortable`."""
    widths = {at: max(length, len(columns[at].title)) for at, length in enumerate(wanted) if length}

    def excess(most: int) -> int:
        lengths = (min(length, most) if columns[at].shrink else length for at, length in widths.items())
        return sum(length + len(GAP) for length in lengths) - len(GAP) - room

    # A column that can't be shown whole is left out, because half a figure reads as another figure.
    while len(widths) > 1 and excess(comfortable if any(columns[at].optional for at in widths) else NARROWEST) > 0:
        del widths[max(widths, key=lambda at: (columns[at].optional, at))]
    shrinking = [at for at in reversed(widths) if columns[at].shrink]
    widths = {at: min(length, room) for at, length in widths.items()}
    for _ in range(excess(room) if shrinking else 0):
        widths[max(shrinking, key=widths.__getitem__)] -= 1
    return widths


@functools.lru_cache(1024)
def fitted(content: str, room: int, right: bool = False, keep_end: bool = False) -> str:
    """Padded, or cut short, to exactly that many columns."""
    content = cut(content, room, keep_end)
    padding = " " * (room - width(content))
    return padding + content if right else content + padding


def cut(content: str, room: int, keep_end: bool = False) -> str:
    """To at most that many columns."""
    if width(content) <= room:
        return content
    if room < 1:
        return ""
    content = content[-room:] if keep_end else content[:room]
    used = width(content) + 1
    while used > room:
        used -= width(content[0] if keep_end else content[-1])
        content = content[1:] if keep_end else content[:-1]
    return f"…{content}" if keep_end else f"{content}…"


def name_cut(name: str, room: int) -> str:
    if width(name) <= room:
        return name
    end = cut(name, room // 3 + 2, keep_end=True)[1:]
    return cut(name, room - width(end)) + end


def width(content: str) -> int:
    if content.isascii():
        return len(content)
    from rich.cells import cell_len

    return cell_len(content)
