import click

from ccmux.agents import notices, wait, windows
from ccmux.cli import options, output
from ccmux.errors import CcmuxError
from ccmux.sessions import lookup
from ccmux.system.tmux import Tmux


@click.command("next", epilog=options.examples("ccmux next"))
@click.option("--client", hidden=True)  # the menu has no terminal to print to
def command(client: str | None) -> None:
    """Go to the agent that has waited longest for you, other than the one you are looking at."""
    waiting = [(session, now) for session, now in wait.waiting() if now.window]
    here = lookup.window_tag() if len(waiting) > 1 else None
    for session, now in waiting:
        if now.window and session.id != here:
            attach = windows.focus(now.window, client)
            if attach and client:
                _tell(client, f"{session.name} is waiting in another tmux server")
            elif attach and output.has_terminal():
                output.hand_over(attach)
            elif not client:
                output.result(f"{session.name} is waiting ({now.detail})")
            return
    if not client:
        raise CcmuxError("no agent is waiting for you")
    _tell(client, "no agent is waiting for you")


def _tell(client: str, message: str) -> None:

    notices.tell_client(Tmux(), client, f"ccmux: {message}")
