"""The bar that shows while transcripts are read."""

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import Any

import click

from ccmux.history.parallel import Progress

_QUIET_SECONDS = 0.3


@contextlib.contextmanager
def progress_bar(label: str = "Indexing conversations") -> Iterator[Progress]:
    """It shows on a terminal, and only once the work has proved slow."""
    started = time.monotonic()
    with contextlib.ExitStack() as stack:
        bar: Any = None

        def advance(done: int, total: int) -> None:
            nonlocal bar
            if not bar and done < total and sys.stderr.isatty() and time.monotonic() - started > _QUIET_SECONDS:
                bar = stack.enter_context(
                    click.progressbar(
                        length=total, label=label, file=sys.stderr, fill_char="█", empty_char="·", width=30
                    )
                )
            if bar:
                bar.update(done - bar.pos)

        yield advance
