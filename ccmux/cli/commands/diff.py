import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys

import click

from ccmux import isolation
from ccmux.cli import options, output
from ccmux.cli.shell import Shell
from ccmux.sessions import lookup
from ccmux.sessions.record import Session
from ccmux.system.git import Git
from ccmux.worktrees import diff

# All that a terminal would obey, but for git's colours.
_CONTROL = re.compile(
    rb"\x1b(?!\[[0-9;]*m)|\r(?!(?:\x1b\[m)?\n)|[\x00-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f\x7f]|\xc2[\x80-\x9f]"
)


@click.command("diff", epilog=options.examples("ccmux diff fix-login", "ccmux diff fix-login --stat"))
@options.session_name
@click.option("--stat", is_flag=True, help="Show only how much each file changed.")
def command(name: str | None, stat: bool) -> None:
    """Show all that a session has changed since its base, committed or not, new files too.

    On a terminal it goes through git's pager. In a pipe it is a patch for `git apply`.
    """
    session = lookup.find(name)
    isolation.of(session).collect(shell := Shell())
    shell.flush()
    if sys.stdout.isatty():
        _page(session, stat)
    else:
        with diff.lines(session, stat=stat, binary=not stat) as lines:
            sys.stdout.buffer.writelines(lines)


def _page(session: Session, stat: bool) -> None:
    git = isolation.of(session).git_at(session.repo)
    colour = not os.environ.get("NO_COLOR") and git.maybe("config", "--get-colorbool", "color.diff", "true") == "true"
    with diff.lines(session, stat=stat, colour=colour, width=shutil.get_terminal_size().columns) as lines:
        if not (first := next(lines, None)):
            output.say(f"{session.name} has changed nothing")
            return
        env = {"LESS": "FRX", "LV": "-c", **os.environ}
        with (
            contextlib.suppress(BrokenPipeError),
            subprocess.Popen(_pager(git), shell=True, stdin=subprocess.PIPE, cwd=session.repo, env=env) as pager,
        ):
            assert pager.stdin
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the pager
            pager.stdin.write(_CONTROL.sub(b"?", first))
            pager.stdin.writelines(_CONTROL.sub(b"?", line) for line in lines)


def _pager(git: Git) -> str:
    """The one that `git diff` would use."""
    wanted = git.maybe("config", "--type=bool-or-str", "pager.diff")
    if wanted == "false":
        return "cat"
    pager = (
        wanted
        if wanted not in (None, "true") and "GIT_PAGER" not in os.environ
        else git.best_effort("var", "GIT_PAGER")
    )
    return pager if pager and (pager not in ("less", "pager") or shutil.which(pager)) else "cat"
