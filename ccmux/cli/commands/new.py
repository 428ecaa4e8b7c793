from typing import Any

import click

from ccmux import config
from ccmux.cli import options, starting
from ccmux.cli.shell import Shell
from ccmux.workflows import create


@click.command(
    "new",
    cls=starting.WithClaudeArguments,
    epilog=options.examples(
        'ccmux new fix-login --prompt "Fix the login bug"',
        "ccmux new docs --base origin/main --detach -- --model sonnet",
    ),
)
@click.argument("name")
@starting.request_options
def command(name: str, detach: bool, as_json: bool, **asked: Any) -> None:
    """Start Claude Code in a new tmux window, on the branch ccmux/NAME in a worktree of its own, under the guard."""
    settings, shell = config.load(), Shell()
    session = create.create(settings, starting.request(settings, name, **asked), shell)
    starting.announce(session, shell, detach=detach, as_json=as_json)
