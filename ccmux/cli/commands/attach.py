import click

from ccmux import config
from ccmux.agents import status, windows
from ccmux.cli import options, output
from ccmux.cli.shell import Shell
from ccmux.errors import CcmuxError
from ccmux.sessions import lookup
from ccmux.sessions.lifecycle import Phase
from ccmux.sessions.record import Session


@click.command("attach", epilog=options.examples("ccmux attach fix-login"))
@options.session_name
@options.yes_flag
def command(name: str | None, yes: bool) -> None:
    """Go to a session's window, attaching to tmux if you are outside it.

    A session whose window is gone is brought back. If it is closed, you are asked whether to reopen it.
    """
    session = lookup.find(name, closed=True, prefix=True)
    if not status.read(session).window:
        session = _bring_back(session, yes)
    if attach := windows.focus(windows.require(session)):
        if not output.has_terminal():
            raise CcmuxError("there is no terminal to attach", f"print its screen instead: ccmux peek {session.name}")
        output.hand_over(attach)


def _bring_back(session: Session, yes: bool) -> Session:
    from ccmux.workflows import reopen, restore  # slow to load, and most sessions have a window

    shell = Shell(yes)
    if session.phase is Phase.OPEN:
        restore.restore(config.load(), session, shell)
        shell.done(f"Restored {session.name}")
    elif session.phase is Phase.CLOSED:
        output.require_yes(f"{session.name} is closed. Reopen it?", yes)
        session = reopen.reopen(config.load(), session, shell)
        shell.done(f"Reopened {session.name}")
    return session
