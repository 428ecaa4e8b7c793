"""Tables, all alike. Apart from output.py because rich takes as long to import as some commands may take to run."""

import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ccmux import text

_PIPE_WIDTH = 1000
_NARROWEST = 8


class Column(NamedTuple):
    title: str
    right: bool = False
    shrink: bool = False  # it is cut short when the terminal is too narrow


def console() -> Console:
    """Strings are printed as they are, never read as markup. A pipe gets whole lines."""
    return Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else _PIPE_WIDTH)


def cell(content: str, style: str = "") -> Text:
    return Text(text.one_line(content), style=style)


def show(columns: Sequence[Column], rows: Iterable[Sequence[str | Text]]) -> None:
    """Print a table, one line a row. A column with nothing in it is left out."""
    cells = [[item if isinstance(item, Text) else cell(item) for item in row] for row in rows]
    used = [index for index in range(len(columns)) if any(row[index] for row in cells)]
    widths = {index: max(len(columns[index].title), *(row[index].cell_len for row in cells)) for index in used}
    screen = console()
    for _ in range(sum(widths.values()) + 2 * (len(used) - 1) - screen.width):
        widest = max((index for index in used if columns[index].shrink), key=widths.__getitem__, default=None)
        if widest is None or widths[widest] <= _NARROWEST:
            break
        widths[widest] -= 1
    table = Table(box=None, pad_edge=False, header_style="bold")
    for index in used:
        column = columns[index]
        table.add_column(column.title, justify="right" if column.right else "left", width=widths[index], no_wrap=True)
    for row in cells:
        table.add_row(*(row[index] for index in used))
    screen.print(table)
