"""The reporter of a command."""

import contextlib
import json
import os
import sys
import time
from typing import Any

import click

from ccmux.cli import output
from ccmux.reporter import Reporter

_QUIET_SECONDS = 0.3


class Shell(Reporter):
    """Notes go under the next headline, or else come as warnings when the command ends."""

    def __init__(self, yes: bool = False) -> None:
        super().__init__()
        self._yes, self._started, self._showing = yes, 0.0, contextlib.ExitStack()
        self._bar: Any = None
        (context := click.get_current_context()).call_on_close(self.flush)
        self._caller = context.find_object(Reporter)  # on another machine
        self.can_ask = self._caller.can_ask if self._caller else output.has_terminal()

    def progress(self, line: str) -> None:
        _say(line)

    def advance(self, label: str, done: int, total: int) -> None:
        """A bar shows on a terminal, and only once the work has proved slow."""
        self._started = self._started if done else time.monotonic()
        if not self._bar and done < total and sys.stderr.isatty() and time.monotonic() - self._started > _QUIET_SECONDS:
            bar = click.progressbar(length=total, label=label, file=sys.stderr, fill_char="█", empty_char="·", width=30)
            self._bar = self._showing.enter_context(bar)
        if self._bar:
            self._bar.update(done - self._bar.pos)
        if done >= total:
            self._bar = None
            self._showing.close()

    def confirm(self, question: str, detail: str = "") -> bool:
        self.flush()
        if self._caller and not self._yes:
            return self._caller.confirm(question, detail)
        if detail:
            output.warn(detail)
        return output.confirm(question, self._yes)

    def offer(self, question: str, detail: str = "") -> bool | None:
        if self._caller:
            return self._caller.offer(question, detail)
        if not (sys.stdin.isatty() and sys.stderr.isatty()):
            return None
        if detail:
            output.warn(detail)
        return output.confirm(question, yes=False)

    def done(self, headline: str, *, err: bool = True) -> None:
        for line in (headline, *(f"  {note}" for note in self.take_notes())):
            _say(line, err=err)

    def result_json(self, value: object) -> None:
        _say(json.dumps(value, indent=2), err=False)

    def flush(self) -> None:
        self._showing.close()
        for note in self.take_notes():
            _say(f"ccmux: {note}")


def _say(line: str, *, err: bool = True) -> None:
    """Our terminal, or whoever reads us, may have gone with a session that we closed."""
    try:
        (output.say if err else output.result)(line)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2 if err else 1)  # else Python fails on the unsent line as it exits
