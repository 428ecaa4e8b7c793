"""How commands talk: results to stdout, narration to stderr, and nothing that a terminal would obey."""

import functools
import json
import os
import shutil
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from ccmux import text
from ccmux.errors import CcmuxError


def result(line: str = "") -> None:
    click.echo(text.plain(line))


def result_styled(lines: Sequence[str]) -> None:
    """For lines that were made of safe text and `styled`."""
    if lines:
        click.echo("\n".join(lines), color=True)


def result_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, default=str))


def say(line: str) -> None:
    click.echo(text.plain(line), err=True)


def warn(line: str) -> None:
    say(f"ccmux: {line}")


@functools.cache
def has_colour() -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return sys.stdout.isatty() or os.environ.get("CLICOLOR_FORCE", "0") not in ("", "0")


def styled(content: str, style: str) -> str:
    """The style is words such as `bold red`. Padding at the end is left outside it, so that it can be stripped."""
    if not (style and has_colour() and (shown := content.rstrip(" "))):
        return content
    from rich.style import Style

    return Style.parse(style).render(shown) + content[len(shown) :]


def screen_width(in_a_pipe: int = 1000) -> int:
    return shutil.get_terminal_size((80 if sys.stdout.isatty() else in_a_pipe, 24)).columns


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
