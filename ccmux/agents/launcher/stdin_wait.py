"""Telling whether a set-up command waits for someone to type."""

import contextlib
import os
import re
import termios
from pathlib import Path

_QUESTION = re.compile(r"(?i)(\?|[\[(]y(es)?/no?[\])]:?|\b(password|passphrase)\b.*:)$")


def waits_for_input(pid: int, still_screen: str | None) -> bool:
    """`still_screen` is what the pane shows, if that has not changed for a while."""
    with open(os.open(_terminal(pid), os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb", buffering=0) as terminal:
        try:
            os.read(terminal.fileno(), 0)  # takes no key. Linux lets one process at a time read a terminal
        except BlockingIOError:
            return True
        # A program that polls, as Node's do, is in no read. It takes single keys, or has asked a question.
        takes_keys = not termios.tcgetattr(terminal)[3] & termios.ICANON
    return still_screen is not None and (takes_keys or bool(_QUESTION.search(still_screen.rstrip()[-200:])))


def _terminal(pid: int) -> str:
    """A sandbox has one of its own, to which its host passes the keys."""
    with contextlib.suppress(OSError):  # it has ended, or there is no /proc
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            if (name := os.readlink(f"/proc/{child}/fd/0")).startswith("/dev/pts/"):
                return name
    return os.ttyname(0)
