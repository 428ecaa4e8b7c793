"""Tables, all alike. rich is imported late: that takes as long as some commands may take to run."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ccmux import text
from ccmux.cli.columns import fitted, has_colour, width

if TYPE_CHECKING:
    from rich.console import Console

_PIPE_WIDTH = 1000
_NARROWEST = 8
_GAP = "  "


class Column(NamedTuple):
    title: str
    right: bool = False
    shrink: bool = False  # it is cut short when the terminal is too narrow


class Cell(NamedTuple):
    content: str
    style: str


def console() -> "Console":
    """Strings are printed as they are, never read as markup. A pipe gets whole lines."""
    from rich.console import Console

    room = None if sys.stdout.isatty() else _PIPE_WIDTH
    return Console(markup=False, emoji=False, highlight=False, width=room, force_terminal=has_colour())


def cell(content: str, style: str = "") -> Cell:
    return Cell(text.one_line(content), style)


def show(columns: Sequence[Column], rows: Iterable[Sequence[str | Cell]]) -> None:
    """Print a table, one line a row. A column with nothing in it is left out."""
    from rich.segment import Segment, Segments
    from rich.style import Style

    cells = [[item if isinstance(item, Cell) else cell(item) for item in row] for row in rows]
    screen = console()
    widths = _widths(columns, cells, screen.width)
    segments = []
    for row in [[Cell(column.title, "bold") for column in columns], *cells]:
        shown = [(fitted(row[at].content, room, columns[at].right), row[at].style) for at, room in widths.items()]
        while shown and shown[-1][0].isspace():
            shown.pop()
        for at, (content, style) in enumerate(shown, 1):
            segments.append(Segment(content + _GAP if at < len(shown) else content.rstrip(), Style.parse(style)))
        segments.append(Segment.line())
    # Not rich's Table, which takes longer over 20 rows than git takes to report on them.
    screen.print(Segments(segments))


def _widths(columns: Sequence[Column], cells: Sequence[Sequence[Cell]], room: int) -> dict[int, int]:
    longest = [max(width(item.content) for item in column) for column in zip(*cells, strict=True)]
    widths = {at: max(length, len(columns[at].title)) for at, length in enumerate(longest) if length}

    def excess(lengths: Iterable[int]) -> int:
        return sum(length + len(_GAP) for length in lengths) - len(_GAP) - room

    # A column that can't be shown whole is left out, because half a figure reads as another figure.
    while len(widths) > 1 and excess(min(n, _NARROWEST) if columns[at].shrink else n for at, n in widths.items()) > 0:
        widths.popitem()
    shrinking = [at for at in widths if columns[at].shrink]
    for _ in range(excess(widths.values()) if shrinking else 0):
        widths[max(shrinking, key=widths.__getitem__)] -= 1
    return widths
