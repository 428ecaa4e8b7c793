"""tmux. Name targets by `@id` or `%id` only: names match by prefix, and split on `.` and `:`."""

import functools
import os
import subprocess
from collections.abc import Sequence
from typing import Any

from ccmux.errors import CcmuxError

Command = Sequence[str]

# With -EE the popup stays if its command fails, so that the error can be read.
POPUP = ("display-popup", "-EE", "-w", "96%", "-h", "92%")

_SEPARATOR = "\x1f"


class TmuxError(CcmuxError):
    pass


def literal(text: str) -> str:
    """Text for a place where tmux expands formats, such as a window name or a start directory."""
    return text.replace("#", "##")


def quoted(command: Command) -> str:
    """A command as tmux's own parser reads it, for a binding or a menu."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "$": "\\$", "\n": "\\n"})
    return " ".join(f'"{argument.translate(escapes)}"' for argument in command)


def current_socket() -> str | None:
    """The socket of the tmux server that this process runs inside."""
    return os.environ.get("TMUX", "").rsplit(",", 2)[0] or None


@functools.cache
def _runner() -> Any:
    from ccmux.system import imports

    with imports.without_init("libtmux"):
        from libtmux.common import tmux_cmd
    return tmux_cmd


class Tmux:
    """One tmux server: the one at `socket`, else the one that a plain `tmux` would reach."""

    def __init__(self, socket: str | None = None) -> None:
        self.socket = socket

    def run(self, *args: str) -> str:
        return self.batch([args])

    def maybe(self, *args: str) -> str | None:
        """As `run`, but None if the command fails, as it does when its target or the server is gone."""
        try:
            return self.run(*args)
        except TmuxError:
            return None

    def batch(self, commands: Sequence[Command]) -> str:
        """Run several commands in one call. tmux stops at the first that fails."""
        code, out, err = self._execute(self._arguments(commands))
        if code:
            raise TmuxError(f"tmux {commands[0][0]} failed: {err.strip()}")
        return out

    def rows(self, command: Command, *fields: str) -> list[list[str]]:
        """The given format variables, for each line of a command that takes `-F`."""
        out = self.run(*command, "-F", _SEPARATOR.join(f"#{{{field}}}" for field in fields))
        # Some versions print a control character in octal.
        return [line.replace("\\037", _SEPARATOR).split(_SEPARATOR) for line in out.split("\n") if line]

    def screen(self, pane: str, *, colour: bool = False, history: int = 0) -> str:
        """What a pane shows, after so many lines of what has scrolled off."""
        return self.run("capture-pane", "-p", *(["-e"] if colour else []), "-S", str(-history), "-t", pane)

    def command_line(self, *commands: Command) -> list[str]:
        """The whole command line, for a caller that hands its terminal over to tmux."""
        return ["tmux", *self._arguments(commands)]

    def _arguments(self, commands: Sequence[Command]) -> list[str]:
        # Not shutil.which: with the compression libraries that it imports, shutil is a megabyte in every launcher.
        if not any(os.access(os.path.join(folder, "tmux"), os.X_OK) for folder in os.get_exec_path()):
            raise CcmuxError("tmux is not installed, or not on PATH", "install tmux 3.2a or later")
        arguments = ["-u", *(["-S", self.socket] if self.socket else [])]
        for command in commands:
            # An argument that ends in a bare semicolon would end the command.
            arguments += [arg[:-1] + "\\;" if arg.endswith(";") else arg for arg in command]
            arguments.append(";")
        return arguments[:-1]

    def _execute(self, arguments: list[str]) -> tuple[int, str, str]:
        done = _runner()(*arguments)
        return done.returncode, "\n".join(done.stdout), "\n".join(done.stderr)


class LightTmux(Tmux):
    """The same without libtmux, whose import alone would break the budgets of `next`, `status` and the launcher."""

    def _execute(self, arguments: list[str]) -> tuple[int, str, str]:
        done = subprocess.run(
            ["tmux", *arguments], stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
        )
        return done.returncode, done.stdout.rstrip("\n"), done.stderr
