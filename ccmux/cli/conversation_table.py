"""The table of conversations."""

import shutil
import sys
from collections.abc import Sequence

from ccmux import text
from ccmux.cli import columns
from ccmux.cli.columns import styled
from ccmux.history import labels
from ccmux.history.conversations import Conversation

_HEADINGS = ("ID", "ACTIVE", "STATUS", "SOURCE", "TITLE", "DIRECTORY", "MSGS")
_ACTIVE, _STATUS, _TITLE, _DIRECTORY, _MSGS = 1, 2, 4, 5, 6
_PIPE_WIDTH = 130
_LEAST_SPARE = 20
_TITLE_STYLES = {"user": "1", "agent": "1", "prompt": "2"}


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
        if columns.has_colour():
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
        widths[_TITLE] = min(max(columns.width(row[_TITLE][:spare]) for row in rows) or 5, spare - widths[_DIRECTORY])
    return widths


def _fitted(content: str, column: int, room: int) -> str:
    return columns.fitted(content, room, column in (_ACTIVE, _MSGS), column == _DIRECTORY)


def show(found: Sequence[Conversation], footer: str = "") -> None:
    """The heading and the footer are for a terminal only, so that the rows can be piped."""
    heading, rows = lines(found)
    framed = [heading, *rows, *filter(None, [styled(text.plain(footer), "2")])]
    columns.write(framed if sys.stdout.isatty() and rows else rows)
