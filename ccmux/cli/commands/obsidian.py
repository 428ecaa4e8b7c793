import click

from ccmux import config, text
from ccmux.cli import options, output
from ccmux.cli.shell import Shell
from ccmux.integrations import obsidian


@click.group("obsidian", epilog=options.examples("ccmux obsidian sync"))
def command() -> None:
    """Write notes to Obsidian. It is off until you set obsidian.enabled."""


@command.command(epilog=options.examples("ccmux obsidian sync", "ccmux obsidian sync --all"))
@click.option("-a", "--all", "everything", is_flag=True, help="Include sessions that were closed over a week ago.")
@options.json_flag
def sync(everything: bool, as_json: bool) -> None:
    """Write a note for each session, and send any handoff that Obsidian missed."""
    synced = obsidian.sync(config.load(), Shell(), everything=everything)
    if as_json:
        output.result_json(vars(synced))
    else:
        notes, handoffs = text.count(len(synced.sessions), "session note"), text.count(len(synced.handoffs), "handoff")
        output.say(f"Wrote {notes} and {handoffs}")
