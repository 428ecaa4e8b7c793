"""Tables of anyone's text, all alike. rich's Table can't leave a column out, and would cut a figure in half."""

from collections.abc import Iterable, Sequence

from ccmux import text
from ccmux.cli import output
from ccmux.display.columns import GAP, Column, fit, fitted, name_cut, width

Cell = tuple[str, str]  # a line of safe text, and its style


def cell(content: str, style: str = "") -> Cell:
    return text.one_line(content), style


def show(columns: Sequence[Column], rows: Iterable[Sequence[str | Cell]]) -> None:
    cells = [[cell(item) if isinstance(item, str) else item for item in row] for row in rows]
    output.result_styled(lines(columns, cells, output.screen_width()))


def lines(columns: Sequence[Column], rows: Sequence[Sequence[Cell]], room: int) -> list[str]:
    """The heading, and a line for each row. A column with nothing in it is left out."""
    cells = list(zip(*rows, strict=True))
    laid_out = []
    wanted = [max(map(width, {content[: room + 1] for content, _ in its})) for its in cells]
    for at, length in fit(columns, wanted, room).items():
        column = columns[at]
        its = [(column.title, "bold"), *cells[at]]
        its = [(name_cut(content, length), style) for content, style in its] if column.is_name else its
        shown = [fitted(content, length, column.right, column.keep_end) for content, _ in its]
        laid_out.append(list(map(output.styled, shown, (style for _, style in its))) if output.has_colour() else shown)
    return [GAP.join(row).rstrip() for row in zip(*laid_out, strict=True)]
