import re
from collections.abc import Sequence

import click

from ccmux import config, text
from ccmux.cli import options, parsing
from ccmux.cli.shell import Shell
from ccmux.errors import BadInput, NotFound
from ccmux.sessions import lookup
from ccmux.workflows import rewind


@click.command(
    "rewind",
    cls=parsing.WithPaths,
    epilog=options.examples(
        "ccmux rewind fix-login", "ccmux rewind fix-login 3", "ccmux rewind fix-login -- .env", "ccmux rewind --undo"
    ),
)
@options.session_name
@click.argument("turn", required=False, default="")
@click.option("--files-only", is_flag=True, help="Keep the conversation. The agent is told with its next prompt.")
@click.option("--undo", is_flag=True, help="Take back the last rewind, revert or sync.")
@options.yes_flag
@options.json_flag
def command(
    name: str | None, turn: str, files_only: bool, undo: bool, yes: bool, as_json: bool, paths: Sequence[str]
) -> None:
    """Put the files, the index, the branch and the conversation back to just before a turn; by default the last.

    With paths, only those files come back. In place of TURN, @N names any checkpoint of `ccmux turns --all`.
    """
    settings, shell = config.load(), Shell(yes)
    try:
        session = lookup.to_change(name, shell)
    except NotFound:
        if turn or not re.fullmatch("@?[0-9]+", name or ""):
            raise
        session, turn = lookup.to_change(None, shell), name or ""
    if undo and (turn or files_only or paths):
        raise BadInput("--undo takes no turn, no paths and no --files-only", f"run: ccmux rewind {session.name} --undo")
    if undo:
        done = rewind.undo(settings, session, shell)
    else:
        paths = lookup.paths_in(session, paths)
        done = rewind.rewind(settings, session, shell, turn, files_only=files_only, paths=paths)
    if done.saved:
        shell.note(f"to take this back: ccmux rewind {session.name} {f'@{done.saved}' if undo else '--undo'}")
    shell.done(f"Rewound {session.name} {done.place}: {text.count(len(done.files), 'file')} put back")
    if as_json:
        shell.result_json({"name": session.name, **done._asdict()})
