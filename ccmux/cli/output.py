"""How commands talk: results to stdout, narration to stderr, and nothing that a terminal would obey."""

import json
import os
import sys
from typing import NoReturn

import click

from ccmux import text
from ccmux.errors import CcmuxError


def result(line: str = "") -> None:
    click.echo(text.plain(line))


def result_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, default=str))


def say(line: str) -> None:
    click.echo(text.plain(line), err=True)


def warn(line: str) -> None:
    say(f"ccmux: {line}")


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def confirm(question: str, yes: bool) -> bool:
    """Ask on the terminal, even if stdin is a pipe. No is the default."""
    if yes:
        return True
    try:
        with open("/dev/tty", "rb+", buffering=0) as terminal:
            terminal.write(f"{text.plain(question)} [y/N] ".encode())
            return terminal.readline().strip().lower() in (b"y", b"yes")
    except OSError:
        raise CcmuxError(f"there is no terminal on which to ask: {question}", "answer yes beforehand with -y") from None


def require_yes(question: str, yes: bool) -> None:
    """End the command unless the user agrees. It fails then, so that `&&` does not go on as if it had been done."""
    if not confirm(question, yes):
        say("Nothing was changed.")
        raise click.exceptions.Exit(1)


def hand_over(command: list[str]) -> NoReturn:
    """Become another program."""
    sys.stdout.flush()
    os.execvp(command[0], command)
