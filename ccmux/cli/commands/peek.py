import click

from ccmux.agents import windows
from ccmux.cli import options, output
from ccmux.sessions import lookup
from ccmux.system.tmux import Tmux


@click.command("peek", epilog=options.examples("ccmux peek fix-login", "ccmux peek fix-login -n 100"))
@options.session_name
@click.option("-n", "--lines", type=click.IntRange(1, 1_000_000), metavar="N", help="The last N lines, scrollback too.")
def command(name: str | None, lines: int | None) -> None:
    """Print what an agent's pane shows, as plain text."""
    window = windows.require(lookup.find(name))
    shown = Tmux(window.socket).screen(window.pane, history=lines or 0).split("\n")
    output.result("\n".join(shown[-(lines or 0) :]))
