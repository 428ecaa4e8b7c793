"""Laying out lines without rich, for the commands that have no time to import it or too many rows for it."""

import functools
import os
import re
import sys
import unicodedata
from collections.abc import Sequence

import click

_NOT_ASCII = re.compile("[^\0-\x7f]")


@functools.cache
def has_colour() -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return sys.stdout.isatty() or os.environ.get("CLICOLOR_FORCE", "0") not in ("", "0")


def styled(content: str, code: str) -> str:
    return f"\x1b[{code}m{content}\x1b[0m" if code and content and has_colour() else content


def write(lines: Sequence[str]) -> None:
    """For lines that were made of safe text and `styled`."""
    if lines:
        click.echo("\n".join(lines), color=True)


@functools.lru_cache(1024)
def fitted(content: str, room: int, right: bool = False, keep_end: bool = False) -> str:
    """Padded, or cut short, to exactly that many columns."""
    if (used := width(content)) > room:
        content = content[-room:] if keep_end else content[:room]
        used = width(content) + 1
        while used > room:
            used -= width(content[0] if keep_end else content[-1])
            content = content[1:] if keep_end else content[:-1]
        content = f"…{content}" if keep_end else f"{content}…"
    return " " * (room - used) + content if right else content + " " * (room - used)


def width(content: str) -> int:
    return len(content) if content.isascii() else len(content) + sum(map(_extra_width, _NOT_ASCII.findall(content)))


@functools.cache
def _extra_width(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return -1
    return int(unicodedata.east_asian_width(character) in "WF")
