"""The table of conversations."""

import sys
from collections.abc import Sequence

from ccmux.cli import output, tables
from ccmux.display import labels
from ccmux.display.columns import Column
from ccmux.history.conversations import Conversation

_COLUMNS = (
    Column("ID"),
    Column("ACTIVE", right=True),
    Column("STATUS"),
    Column("SOURCE", optional=True),
    Column("TITLE", shrink=True),
    Column("DIRECTORY", shrink=True, keep_end=True),
    Column("MSGS", right=True, optional=True),
)
_PIPE_WIDTH = 130


def lines(found: Sequence[Conversation]) -> list[str]:
    """The heading, and a line for each conversation."""
    rows = [
        (
            (each.short_id, "yellow"),
            (labels.last_active(each), ""),
            (each.status, "green"),
            (each.source, ""),
            (each.title, labels.TITLE_STYLES.get(each.title_source or "", "")),
            (labels.folder(each.directory), "cyan"),
            (str(each.prompts), ""),
        )
        for each in found
    ]
    return tables.lines(_COLUMNS, rows, output.screen_width(_PIPE_WIDTH))


def show(found: Sequence[Conversation]) -> None:
    """The heading is for a terminal only, so that the rows can be piped."""
    if found:
        output.result_styled(lines(found)[0 if sys.stdout.isatty() else 1 :])
