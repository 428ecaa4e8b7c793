import click

from ccmux.agents import windows
from ccmux.cli import options, output
from ccmux.errors import CcmuxError
from ccmux.sessions import lookup


@click.command("attach", epilog=options.examples("ccmux attach fix-login"))
@options.session_name
def command(name: str | None) -> None:
    """Go to a session's window, attaching to tmux if you are outside it."""
    session = lookup.find(name)
    if attach := windows.focus(windows.require(session)):
        if not output.has_terminal():
            raise CcmuxError("there is no terminal to attach", f"print its screen instead: ccmux peek {session.name}")
        output.hand_over(attach)
