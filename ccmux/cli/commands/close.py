import click

from ccmux import config
from ccmux.agents import rows
from ccmux.cli import closing, options
from ccmux.cli.shell import Shell
from ccmux.display import wording
from ccmux.sessions import lookup
from ccmux.workflows import close


@click.command("close", epilog=options.examples("ccmux close fix-login", "ccmux close -f experiment"))
@options.session_name
@click.option("-f", "--force", is_flag=True, help="Close it despite uncommitted work, which is saved.")
@click.option("--no-handoff", is_flag=True, help="Write no handoff note.")
@options.json_flag
def command(name: str | None, force: bool, no_handoff: bool, as_json: bool) -> None:
    """End a session's processes and window, and remove its worktree. `ccmux reopen` undoes it.

    Everything that can't be rebuilt goes to the trash first, ignored files such as .env included. The branch is
    deleted only if its work is in its target.
    """
    settings, session, shell = config.load(), lookup.find(name), Shell()
    with closing.outliving(session):
        closed = close.close(settings, session, shell, force=force, handoff=not no_handoff)
        shell.done(wording.closed(closed))
        if as_json:
            shell.result_json(rows.as_json(rows.of(closed)))
