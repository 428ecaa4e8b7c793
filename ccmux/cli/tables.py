"""Tables of anyone's text, all alike."""

from collections.abc import Iterable, Sequence

from ccmux import text
from ccmux.cli import columns
from ccmux.cli.columns import Cell
from ccmux.display.columns import Column


def cell(content: str, style: str = "") -> Cell:
    return text.one_line(content), style


def show(titles: Sequence[Column], rows: Iterable[Sequence[str | Cell]]) -> None:
    """Print a table, one line a row. A column with nothing in it is left out."""
    cells = [[cell(item) if isinstance(item, str) else item for item in row] for row in rows]
    columns.write(columns.table(titles, cells, columns.screen_width()))
