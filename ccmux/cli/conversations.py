"""From what the user typed to a conversation."""

from collections.abc import Sequence

import click

from ccmux.agents.conversations import held_by, with_sessions
from ccmux.cli import filters, output
from ccmux.cli.shell import Shell
from ccmux.history import selection
from ccmux.history.conversations import Conversation, load
from ccmux.sessions import lookup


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
