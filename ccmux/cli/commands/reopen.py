import click

from ccmux import config
from ccmux.cli import new_session, options
from ccmux.cli.shell import Shell
from ccmux.sessions import ending
from ccmux.workflows import reopen


@click.command("reopen", epilog=options.examples("ccmux reopen fix-login", "ccmux reopen fix-login --as fix-login-old"))
@click.argument("name")
@click.option("--as", "new_name", metavar="NAME", help="Give it another name, if a newer session has its own.")
@options.detach_flag
@options.json_flag
def command(name: str, new_name: str | None, detach: bool, as_json: bool) -> None:
    """Undo a close: bring back the worktree as it was, and resume the conversation.

    Of several closed sessions with that name, it takes the one that was closed last. `ccmux trash` has the others.
    """
    reopened = reopen.reopen(config.load(), ending.find(name), shell := Shell(), name=new_name)
    new_session.announce(reopened, shell, detach=detach, as_json=as_json)
