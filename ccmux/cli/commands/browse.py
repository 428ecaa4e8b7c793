import sys

import click

from ccmux.cli import browsing, options
from ccmux.cli.filters import filter_options, query_words
from ccmux.history.selection import Filters


@click.command("browse", epilog=options.examples("ccmux browse", "ccmux browse login --here"))
@query_words
@filter_options
def command(filters: Filters) -> None:
    """Search all conversations as you type, read them, and resume, fork, rename or delete one."""
    browsing.browse(sys.argv[1:], filters)
