"""Browsing conversations, and going into the one that the user chose."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ccmux.cli import conversations, output
from ccmux.history import index, selection
from ccmux.popups import overlay
from ccmux.reporter import Reporter

if TYPE_CHECKING:  # a plain `audit` should not load the workflows
    from ccmux.workflows.resume import Outcome


def browse(arguments: Sequence[str], chosen: selection.Filters, *, copy: bool = False) -> None:
    """`arguments` are those that run the command again, in a popup."""
    if overlay.reopen(*arguments):
        return
    from ccmux.popups.browse import Browse

    if not index.is_built():  # now, on all cores and with a bar; the popup only catches up
        conversations.everything()
    if outcome := (screen := Browse(chosen, copy=copy)).run():
        go(outcome, screen.reporter)


def go(outcome: "Outcome", reporter: Reporter) -> None:
    for note in reporter.take_notes():
        output.warn(note)
    if outcome.message:
        output.say(outcome.message)
    if outcome.launch:
        os.chdir(outcome.launch.folder)
        os.environ.clear()
        os.environ.update(outcome.launch.env)
        output.hand_over(outcome.launch.command)
    if outcome.attach and output.has_terminal():
        output.hand_over(outcome.attach)
