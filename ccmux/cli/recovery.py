"""Before each command on sessions: finishing or undoing what a killed process left."""

import click

from ccmux import state
from ccmux.cli import output
from ccmux.cli.shell import Shell
from ccmux.sessions import store

_EXPIRING = ("new", "auto", "restore", "close", "merge")  # not those that only read, or that must be quick


def run() -> None:
    before, unfinished = state.inode(), store.unfinished()
    if state.inode() != before and store.sessions(closed=True):
        output.warn("state.db was missing or damaged, and is now rebuilt from what each session keeps")
    if unfinished:
        from ccmux.workflows import recover  # seldom needed, and `next` would load all the workflows for it

        recover.everything(shell := Shell())
        shell.flush()
    if click.get_current_context().invoked_subcommand in _EXPIRING:
        from ccmux.workflows import expire

        expire.transcripts()
