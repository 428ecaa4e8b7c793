"""The command line as a tree, for tests that go through all of it."""

import click

from ccmux.cli.main import ccmux


def every_command(group=ccmux, path=()):
    """Each command and subcommand, by the words that call it."""
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if not command.hidden:
            yield " ".join((*path, name)), command
            if isinstance(command, click.Group):
                yield from every_command(command, (*path, name))


def parse(words, command=ccmux):
    """Raise click's own error if the words are not a valid command line. Nothing is run."""
    if isinstance(command, click.Group) and words and not words[0].startswith("-"):
        _, subcommand, rest = command.resolve_command(click.Context(command), list(words))
        return parse(rest, subcommand)
    return command.make_context(command.name, list(words))
