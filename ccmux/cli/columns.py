"""Colouring text and laying it out in columns.

rich renders the styles and measures the text. Its Console and Table would take half the time that a listing may take.
"""

import functools
import os
import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import click

GAP = "  "

_NARROWEST = 8

Cell = tuple[str, str]  # a line of safe text, and its style


class Column(NamedTuple):
    title: str
    right: bool = False
    shrink: bool = False  # it is cut short when the terminal is too narrow
    keep_end: bool = False  # and then it loses its start, as suits a path
    optional: bool = False  # it is the first to be left out


@functools.cache
def has_colour() -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return sys.stdout.isatty() or os.environ.get("CLICOLOR_FORCE", "0") not in ("", "0")


def styled(content: str, style: str) -> str:
    """The style is words such as `bold red`. Padding at the end is left outside it, so that it can be stripped."""
    if not (style and has_colour() and (shown := content.rstrip(" "))):
        return content
    from rich.style import Style

    return Style.parse(style).render(shown) + content[len(shown) :]


def screen_width(in_a_pipe: int = 1000) -> int:
    if not sys.stdout.isatty():
        return in_a_pipe
    import shutil

    return shutil.get_terminal_size().columns


def table(columns: Sequence[Column], rows: Sequence[Sequence[Cell]], room: int) -> list[str]:
    """The heading, and a line for each row. A column with nothing in it is left out."""
    cells = list(zip(*rows, strict=True))
    laid_out = []
    for at, length in _widths(columns, cells, room).items():
        column = columns[at]
        its = [(column.title, "bold"), *cells[at]]
        shown = [fitted(content, length, column.right, column.keep_end) for content, _ in its]
        laid_out.append(list(map(styled, shown, (style for _, style in its))) if has_colour() else shown)
    return [GAP.join(row).rstrip() for row in zip(*laid_out, strict=True)]


def write(lines: Sequence[str]) -> None:
    """For lines that were made of safe text and `styled`."""
    if lines:
        click.echo("\n".join(lines), color=True)


def _widths(columns: Sequence[Column], cells: Sequence[Sequence[Cell]], room: int) -> dict[int, int]:
    widths = {}
    for at, its in enumerate(cells):
        most = room if columns[at].shrink else None
        if longest := max(map(width, {content[:most] for content, _ in its})):
            widths[at] = max(longest, len(columns[at].title))

    def excess(lengths: Iterable[int]) -> int:
        return sum(length + len(GAP) for length in lengths) - len(GAP) - room

    # A column that can't be shown whole is left out, because half a figure reads as another figure.
    while len(widths) > 1 and excess(min(n, _NARROWEST) if columns[at].shrink else n for at, n in widths.items()) > 0:
        del widths[max(widths, key=lambda at: (columns[at].optional, at))]
    shrinking = [at for at in reversed(widths) if columns[at].shrink]
    for _ in range(excess(widths.values()) if shrinking else 0):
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


def width(content: str) -> int:
    if content.isascii():
        return len(content)
    from rich.cells import cell_len

    return cell_len(content)
