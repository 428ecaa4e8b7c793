"""What comes before each command on sessions."""

from ccmux.cli.shell import Shell
from ccmux.sessions import store


def mend_what_kills_left() -> None:
    if store.unfinished():
        from ccmux.workflows import recover  # seldom needed, and `next` would load all the workflows for it

        recover.everything(shell := Shell())
        shell.flush()
