import sys
from pathlib import Path

import click

from ccmux.agents import details, status, unread, windows
from ccmux.cli import options, output
from ccmux.display import sessions
from ccmux.sessions import lookup
from ccmux.system.tmux import Tmux

_MARKS = {"user": "> ", "tool": "● ", "assistant": ""}


@click.command("peek", epilog=options.examples("ccmux peek fix-login", "ccmux peek fix-login -n 100"))
@options.session_name
@click.option(
    "-n",
    "--lines",
    type=click.IntRange(1, 1_000_000),
    metavar="N",
    help="The last N lines of the conversation, masked, and any request whole. For a set-up or a run, of its pane.",
)
def command(name: str | None, lines: int | None) -> None:
    """Print what an agent's pane shows, as plain text."""
    session = lookup.find(name, prefix=True)
    now = status.read(session)
    if lines and (now.interactive or not now.window) and (transcript := details.transcript(session, now)):
        request = details.row(session, now).request
        output.result("\n".join([*_last_lines(transcript, lines), *(["", sessions.asked(request)] if request else [])]))
    else:
        window = windows.require(session)
        shown = Tmux(window.socket).screen(window.pane, history=lines or 0).split("\n")
        output.result("\n".join(shown[-(lines or 0) :]))
    if sys.stdout.isatty():  # a script's look is not the user's
        unread.clear(session.files, now.window)


def _last_lines(transcript: Path, wanted: int) -> list[str]:
    backwards: list[str] = []
    for turn in details.newest_first(transcript):
        backwards += [*reversed((_MARKS[turn.role] + turn.text).split("\n")), ""]
        if len(backwards) > wanted:
            break
    return backwards[:-1][:wanted][::-1]
