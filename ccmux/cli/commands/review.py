import os

import click

from ccmux import paths
from ccmux.cli import browsing, conversations, options
from ccmux.cli.shell import Shell
from ccmux.workflows import resume


@click.command("review", epilog=options.examples("ccmux review .", "ccmux review fix-login the token handling"))
@click.argument("conversation", metavar="CONVERSATION|FOLDER")
@click.argument("focus", nargs=-1)
def command(conversation: str, focus: tuple[str, ...]) -> None:
    """Start Claude Code's /security-review in a folder, or in that of a conversation."""
    is_folder = os.path.isdir(conversation)
    target = (
        paths.expand(conversation)
        if is_folder
        else conversations.named(conversations.everything(), conversation, latest=True)
    )
    browsing.go(resume.review(target, " ".join(focus)), Shell())
