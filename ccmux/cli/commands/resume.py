import sys
from pathlib import Path

import click

from ccmux import config
from ccmux.cli import browsing, conversations, options
from ccmux.cli.shell import Shell
from ccmux.errors import BadInput
from ccmux.history.selection import Filters
from ccmux.workflows import resume


@click.command(
    "resume",
    epilog=options.examples("ccmux resume 3f2a", "ccmux resume 'Login rewrite' --fork", "ccmux resume 3f2a --in ."),
)
@click.argument("conversation", required=False)
@click.option("--fork", "copy", is_flag=True, help="Go on in a copy. That of a session's gets a new session.")
@click.option(
    "--in",
    "folder",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    metavar="FOLDER",
    help="Resume it there, as when its own folder is gone.",
)
def command(conversation: str | None, copy: bool, folder: Path | None) -> None:
    """Go on with a conversation: in a new window inside tmux, else here. With none named, choose one.

    If it is open, go to its window. If it is a session's, bring that session back, under its guard.
    """
    if conversation is None:
        if folder:
            raise BadInput("--in needs a conversation", "name one; ccmux history list shows them")
        browsing.browse(sys.argv[1:], Filters(), copy=copy)
        return

    found = conversations.named(conversations.everything(), conversation, latest=True)
    browsing.go(resume.resume(config.load(), found, shell := Shell(), copy=copy, folder=folder), shell)
