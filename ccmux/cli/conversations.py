"""From what the user typed to a conversation, and from there into it."""

import os
from collections.abc import Sequence

import click

from ccmux.agents.conversations import held_by, with_sessions
from ccmux.cli import filters, output
from ccmux.cli.shell import Shell
from ccmux.history import index, selection
from ccmux.history.conversations import Conversation, load
from ccmux.popups import overlay
from ccmux.reporter import Reporter
from ccmux.sessions import lookup
from ccmux.workflows.resume import Outcome


def everything() -> list[Conversation]:
    return with_sessions(load(Shell()))


def named(known: Sequence[Conversation], wanted: str, *, latest: bool = False) -> Conversation:
    """A session's name stands for its current conversation. On a terminal, a doubt is settled by asking."""
    if its := selection.of_session(known, wanted):
        session = lookup.find(wanted, closed=True)
        order = {name: position for position, name in enumerate(held_by(session))}
        if its := selection.of_session(its, session.label):
            return max(its, key=lambda each: (order.get(each.id, -1), each.active or 0))
    try:
        return selection.find(known, wanted, latest=latest)
    except selection.Ambiguous as error:
        if not output.has_terminal():
            raise
        from ccmux.popups.browse import Pick

        if picked := Pick(error.candidates).run():
            return picked
        raise click.Abort from None


def all_named(known: Sequence[Conversation], names: Sequence[str], *, latest: bool = False) -> list[Conversation]:
    """A `-` stands for the ids on stdin."""
    found = []
    for name in names:
        if name == "-":
            for word in filters.read_ids("-"):
                if selection.of_session(known, word):
                    found.append(named(known, word))
                elif selection.is_id_start(word):
                    found.append(selection.find_by_id(known, word))
        else:
            found.append(named(known, name, latest=latest))
    return list({each.key: each for each in found}.values())


def browse(arguments: Sequence[str], chosen: selection.Filters, *, copy: bool = False) -> None:
    """`arguments` are those that run the command again, in a popup."""
    if overlay.reopen(*arguments):
        return
    from ccmux.popups.browse import Browse

    if not index.is_built():  # now, on all cores and with a bar; the popup only catches up
        everything()
    if outcome := (screen := Browse(chosen, copy=copy)).run():
        go(outcome, screen.reporter)


def go(outcome: Outcome, reporter: Reporter) -> None:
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
