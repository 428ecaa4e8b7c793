import signal

import click

from ccmux import config
from ccmux.cli import options, output
from ccmux.sessions import close, lookup


@click.command("close", epilog=options.examples("ccmux close fix-login"))
@options.session_name
def command(name: str | None) -> None:
    """End a session's window and processes, and remove its worktree. Uncommitted work is refused."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # we may be running in the window that goes
    session = close.close(config.load(), lookup.find(name), output.say)
    output.say(f"Closed {session.name}; its commits are on {session.branch}")
