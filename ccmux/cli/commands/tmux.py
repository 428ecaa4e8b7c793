import click

from ccmux import config
from ccmux.agents import keys
from ccmux.cli import options, output
from ccmux.errors import BadInput, CcmuxError
from ccmux.system.tmux import Tmux


@click.group("tmux", epilog=options.examples("ccmux tmux setup"))
def command() -> None:
    """Set up the tmux keys."""


@command.command(epilog=options.examples("ccmux tmux setup", "ccmux tmux setup --undo"))
@click.option("--undo", is_flag=True, help="Free the key, and keep new sessions from binding it in this tmux server.")
def setup(undo: bool) -> None:
    """Bind prefix + g (tmux.key in the config) to the ccmux menu, in the running tmux server.

    If you or tmux have bound that key, a spare one is used. To have the menu in every server, add to ~/.tmux.conf:

    \b
      run-shell -b 'ccmux tmux setup'
    """
    tmux, key = Tmux(), config.load().tmux.key
    if not tmux.is_running():
        raise CcmuxError("no tmux server is running", "ccmux new starts one, and binds the key in it")
    if undo:
        keys.remove(tmux)
        output.say('The menu is unbound in this tmux server. For all of them: ccmux config set tmux.key ""')
    elif key:
        bound = keys.install(tmux, key)
        output.say(f"prefix + {key} is bound already, so " * (bound != key) + f"prefix + {bound} opens the ccmux menu.")
    else:
        raise BadInput("tmux.key is empty, so there is no key to bind", "choose one: ccmux config set tmux.key g")
