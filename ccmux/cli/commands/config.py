import json
import sys

import click

from ccmux import config
from ccmux.cli import drafts, options, output
from ccmux.system import editor


@click.group("config", epilog=options.examples("ccmux config show", "ccmux config set worktreeBase ~/wt"))
def command() -> None:
    """Show or change ~/.ccmux/config.json. Keys are dotted, as in n8n.servePort."""


@command.command(epilog=options.examples("ccmux config show"))
@options.json_flag
def show(as_json: bool) -> None:
    """Print every key as JSON, defaults included and secrets masked."""
    output.result_json(config.get_key(config.load(), ""))


@command.command(epilog=options.examples("ccmux config get n8n.servePort"))
@click.argument("key")
@click.option("--reveal", is_flag=True, help="Print a secret as it is.")
@options.json_flag
def get(key: str, reveal: bool, as_json: bool) -> None:
    """Print the value of one key."""
    value = config.get_key(config.load(), key, reveal=reveal)
    if isinstance(value, str) and not as_json:
        output.result(value)
    else:
        output.result_json(value)


@command.command(
    "set",
    epilog=options.examples(
        "ccmux config set cost.budgetUSD 20",
        """ccmux config set projects.app.setup '["npm ci", "npm run build"]'""",
    ),
)
@click.argument("key")
@click.argument("value")
def set_(key: str, value: str) -> None:
    """Set a key. VALUE is text or JSON; null removes the key, and - reads a secret from stdin."""
    config.set_key(key, sys.stdin.read().strip() if value == "-" else value)


@command.command(epilog=options.examples("EDITOR=nano ccmux config edit"))
def edit() -> None:
    """Open the file in your editor. It is saved only once it is valid."""
    path = config.path()
    content = path.read_bytes() if path.exists() else json.dumps({"version": 1}, indent=2).encode() + b"\n"
    with drafts.kept_on_failure("config-*.json", content, "your edit is in") as draft:
        while True:
            editor.edit(draft)
            try:
                return config.save_edit(content, draft.read_bytes())
            except config.ConfigError as error:
                if not (output.has_terminal() and output.confirm(f"{error.problem}\nEdit it again?", yes=False)):
                    raise config.ConfigError(error.problem, "nothing was saved") from None
