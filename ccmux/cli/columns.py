"""Colours and tables in the shell. rich's Table can't leave a column out, and would cut a figure in half."""

import functools
import os
import shutil
import sys
from collections.abc import Sequence

import click

from ccmux.display.columns import GAP, Column, fit, fitted, name_cut, width

Cell = tuple[str, str]  # a line of safe text, and its style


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
    return shutil.get_terminal_size((80 if sys.stdout.isatty() else in_a_pipe, 24)).columns


def table(columns: Sequence[Column], rows: Sequence[Sequence[Cell]], room: int) -> list[str]:
    """The heading, and a line for each row. A column with nothing in it is left out."""
    cells = list(zip(*rows, strict=True))
    laid_out = []
    wanted = [max(map(width, {content[: room + 1] for content, _ in its})) for its in cells]
    for at, length in fit(columns, wanted, room).items():
        column = columns[at]
        its = [(column.title, "bold"), *cells[at]]
        its = [(name_cut(content, length), style) for content, style in its] if column.is_name else its
        shown = [fitted(content, length, column.right, column.keep_end) for content, _ in its]
        laid_out.append(list(map(styled, shown, (style for _, style in its))) if has_colour() else shown)
    return [GAP.join(row).rstrip() for row in zip(*laid_out, strict=True)]


def write(lines: Sequence[str]) -> None:
    """For lines that were made of safe text and `styled`."""
    if lines:
        click.echo("\n".join(lines), color=True)
