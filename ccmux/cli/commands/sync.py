import click

from ccmux import config
from ccmux.cli import merges, options, output
from ccmux.cli.shell import Shell
from ccmux.sessions import lookup, store
from ccmux.workflows import sync


@click.command("sync", epilog=options.examples("ccmux sync fix-login docs", "ccmux sync --all"))
@options.session_names
@click.option("-a", "--all", "everyone", is_flag=True, help="Every open session that has a target.")
@click.option("-y", "--yes", is_flag=True, help="Hand a conflict to the agent without asking.")
@options.json_flag
def command(names: tuple[str, ...], everyone: bool, yes: bool, as_json: bool) -> int:
    """Bring sessions up to date with their targets. `ccmux rewind NAME --undo` takes it back.

    A branch that was never pushed is rebased; any other gets a merge commit. Uncommitted work stays. A working agent
    is skipped, and on a conflict nothing changes.
    """
    options.one_of({"--all": everyone, "NAME": names})
    settings, shell, outcomes = config.load(), Shell(yes), []
    if everyone:
        sessions = [session for session in store.opened() if session.target]
    else:
        sessions = [lookup.to_change(name, shell) for name in names or [None]]
    for outcome in sync.sync(settings, sessions, shell):
        outcomes.append(outcome)
        for note in shell.take_notes():
            output.say(note)
    if as_json:
        output.result_json([one.as_json() for one in outcomes])
    elif not outcomes:
        output.say("There is no session to sync.")
    return merges.tell_failures(outcomes, shell, yes)
