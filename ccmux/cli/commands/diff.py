import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence

import click

from ccmux import config, isolation
from ccmux.agents import checkpointing
from ccmux.cli import options, output, parsing
from ccmux.cli.shell import Shell
from ccmux.errors import CcmuxError
from ccmux.hosts import messages
from ccmux.paths import module_command, origin_of
from ccmux.sessions import lookup
from ccmux.sessions.record import Session
from ccmux.system.git import Git
from ccmux.worktrees import diff

# All that a terminal would obey, but for git's colours.
_CONTROL = re.compile(
    rb"\x1b(?!\[[0-9;]*m)|\r(?!(?:\x1b\[m)?\n)|[\x00-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f\x7f]|\xc2[\x80-\x9f]"
)


@click.command(
    "diff",
    cls=parsing.WithPaths,
    epilog=options.examples("ccmux diff fix-login -i", "ccmux diff fix-login --turn 2", "ccmux diff fix-login -- src"),
)
@options.session_name
@click.option("--stat", is_flag=True, help="Show only how much each file changed.")
@click.option("--turn", type=click.IntRange(1), metavar="N", help="Show only what this turn changed.")
@click.option("-i", "--interactive", is_flag=True, help="Review it on one screen: comment, revert, merge.")
def command(name: str | None, stat: bool, turn: int | None, interactive: bool, paths: Sequence[str] = ()) -> None:
    """Show all that a session has changed since its base, committed or not, new files too.

    On a terminal it goes through git's pager. In a pipe it is a patch for `git apply`.
    """
    options.one_of({"-i": interactive, "--stat": stat})
    session = lookup.find(name, closed=bool(turn and not interactive), prefix=True)
    paths = lookup.paths_in(session, paths)
    isolation.of(session).collect(shell := Shell())
    shell.flush()
    if interactive:
        _review(session, turn, paths)
        return
    between = checkpointing.ends_of(config.load(), session, checkpointing.turn(session, turn)) if turn else None
    wanted = [f"--stat={shutil.get_terminal_size().columns if sys.stdout.isatty() else 80}"] * stat
    with diff.comparing(session, between) as sides:
        if not sys.stdout.isatty():
            with sides.diff(["--color=never", *(wanted or diff.APPLICABLE)], paths) as lines:
                sys.stdout.buffer.writelines(lines)
        elif not _page(session, sides, wanted, paths):
            nothing = f"turn {turn} changed nothing" if turn else f"{session.name} has changed nothing"
            output.say(nothing + " there" * bool(paths))


def _review(session: Session, turn: int | None, paths: Sequence[str]) -> None:
    if not output.has_terminal():
        raise CcmuxError("ccmux diff -i needs a terminal", "for a patch, leave out -i")
    from ccmux.popups import review

    ending = review.alone(session, turn, paths)
    if ending.message:
        output.say(ending.message)
    if ending.merge and origin_of(session.repo):  # it is merged by the machine that started it
        raise SystemExit(messages.WANTS_MERGE)
    if ending.merge:
        output.hand_over([*module_command(), "merge", session.label])


def _page(session: Session, sides: diff.Sides, wanted: list[str], paths: Sequence[str]) -> bool:
    git = isolation.of(session).git_at(session.repo)
    colour = not os.environ.get("NO_COLOR") and git.maybe("config", "--get-colorbool", "color.diff", "true") == "true"
    with sides.diff([f"--color={'always' if colour else 'never'}", *wanted], paths) as lines:
        if not (first := next(lines, None)):
            return False
        env = {"LESS": "FRX", "LV": "-c", **os.environ}
        with (
            contextlib.suppress(BrokenPipeError),
            subprocess.Popen(_pager(git), shell=True, stdin=subprocess.PIPE, cwd=session.repo, env=env) as pager,
        ):
            assert pager.stdin
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the pager
            pager.stdin.write(_CONTROL.sub(b"?", first))
            pager.stdin.writelines(_CONTROL.sub(b"?", line) for line in lines)
    return True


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
