import click

from ccmux.agents import rows
from ccmux.cli import options
from ccmux.cli.shell import Shell
from ccmux.errors import BadInput
from ccmux.sessions import lookup
from ccmux.workflows import rename


@click.command("rename", epilog=options.examples("ccmux rename fix-flaky-login-test login", "ccmux rename login"))
@click.argument("names", nargs=-1, metavar="[NAME] NEW")
@options.json_flag
def command(names: tuple[str, ...], as_json: bool) -> None:
    """Rename a session and its window, and its branch if ccmux made that and it is not pushed.

    The worktree stays where it is, and the agent works on.
    """
    if len(names) not in (1, 2):
        raise BadInput("rename takes the session, and its new name", "see: ccmux rename --help")
    shell = Shell()
    before = lookup.to_change(names[0] if len(names) == 2 else None, shell)
    session = rename.rename(before, names[-1], shell)
    shell.done(f"Renamed {before.name} to {session.name}, on the branch {session.branch}")
    if as_json:
        shell.result_json(rows.as_json(rows.of(session)))
