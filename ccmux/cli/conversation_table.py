"""The table of conversations. It does without rich, which would take a second over a thousand rows."""

import functools
import os
import shutil
import sys
from collections.abc import Sequence

import click

from ccmux import text
from ccmux.history import labels
from ccmux.history.conversations import Conversation

_HEADINGS = ("ID", "ACTIVE", "STATUS", "SOURCE", "TITLE", "DIRECTORY", "MSGS")
_ACTIVE, _STATUS, _TITLE, _DIRECTORY, _MSGS = 1, 2, 4, 5, 6
_PIPE_WIDTH = 130
_LEAST_SPARE = 20
_TITLE_STYLES = {"user": "1", "agent": "1", "prompt": "2"}


@functools.cache
def _has_colour() -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return sys.stdout.isatty() or os.environ.get("CLICOLOR_FORCE", "0") not in ("", "0")


def styled(content: str, code: str) -> str:
    return f"\x1b[{code}m{content}\x1b[0m" if code and content and _has_colour() else content


def write(lines: Sequence[str]) -> None:
    """For lines that were made of safe text and `styled`."""
    if lines:
        click.echo("\n".join(lines), color=True)


def lines(found: Sequence[Conversation]) -> tuple[str, list[str]]:
    """The heading, and a line for each conversation."""
    rows = [
        (
            each.short_id,
            labels.last_active(each),
            each.status,
            each.source,
            each.title,
            labels.folder(each.directory),
            str(each.prompts),
        )
        for each in found
    ]
    widths = _widths(rows)
    table = []
    for each, row in zip(found, rows, strict=True):
        codes = {0: "33", _STATUS: "32", _TITLE: _TITLE_STYLES.get(each.title_source or "", ""), _DIRECTORY: "36"}
        cells = [_fitted(row[at], at, width) for at, width in widths.items()]
        if _has_colour():
            cells = [styled(cell, codes.get(at, "")) for at, cell in zip(widths, cells, strict=True)]
        table.append("  ".join(cells))
    return styled("  ".join(_fitted(_HEADINGS[at], at, width) for at, width in widths.items()), "1"), table


def _widths(rows: Sequence[Sequence[str]]) -> dict[int, int]:
    """Of the columns that hold anything. The title and the directory share what the others leave."""
    longest = [max(map(len, column)) for column in zip(*rows, strict=True)]
    widths = {at: max(width, len(_HEADINGS[at])) for at, width in enumerate(longest) if width or at == _TITLE}
    screen = shutil.get_terminal_size().columns if sys.stdout.isatty() else _PIPE_WIDTH
    if rows:
        fixed = sum(width + 2 for at, width in widths.items() if at not in (_TITLE, _DIRECTORY)) + 2
        spare = max(screen - fixed, _LEAST_SPARE)
        widths[_DIRECTORY] = min(widths[_DIRECTORY], max(spare * 45 // 100, spare - widths[_TITLE]))
        widths[_TITLE] = min(max(_cells(row[_TITLE][:spare]) for row in rows) or 5, spare - widths[_DIRECTORY])
    return widths


@functools.lru_cache(1024)
def _fitted(content: str, column: int, width: int) -> str:
    if _cells(content) > width:
        keep_end = column == _DIRECTORY
        content = content[-width:] if keep_end else content[:width]
        while _cells(content) >= width:
            content = content[1:] if keep_end else content[:-1]
        content = f"…{content}" if keep_end else f"{content}…"
    padding = " " * (width - _cells(content))
    return padding + content if column in (_ACTIVE, _MSGS) else content + padding


def _cells(content: str) -> int:
    if content.isascii():
        return len(content)
    from rich.cells import cell_len

    return cell_len(content)


def show(found: Sequence[Conversation], footer: str = "") -> None:
    """The heading and the footer are for a terminal only, so that the rows can be piped."""
    heading, rows = lines(found)
    framed = [heading, *rows, *filter(None, [styled(text.plain(footer), "2")])]
    write(framed if sys.stdout.isatty() and rows else rows)
