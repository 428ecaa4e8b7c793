import click

from ccmux.cli import options, output
from ccmux.errors import CcmuxError
from ccmux.sessions import lookup


@click.command("path", epilog=options.examples('cd "$(ccmux path fix-login)"'))
@options.session_name
@options.json_flag
def command(name: str | None, as_json: bool) -> None:
    """Print a session's worktree."""
    session = lookup.find(name, prefix=True)
    if not session.worktree.is_dir():
        raise CcmuxError(f"{session.name} has no worktree at {session.worktree}", "see its status: ccmux list")
    if as_json:
        output.result_json({"name": session.name, "project": session.project, "worktree": session.worktree})
    else:
        output.result(str(session.worktree))
