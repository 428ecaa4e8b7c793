"""tmux. Name targets by `@id` or `%id` only: names match by prefix, and split on `.` and `:`."""

import functools
import os
import re
import shutil
import subprocess
from collections.abc import Sequence

from ccmux.errors import CcmuxError
from ccmux.system import log

Command = Sequence[str]

WINDOW_TAG = "@ccmux_id"  # the option that holds the id of a window's session

# With -EE the popup stays if its command fails, so that the error can be read.
POPUP = ("display-popup", "-EE", "-w", "96%", "-h", "92%")

_SEPARATOR = "\x1f"
_GONE = "can't find|no such|no current|no server running|error connecting|server exited"
# The variables that describe the user and the terminal. Any other may be one project's, and a secret.
_OF_THE_LOGIN = (
    r"HOME|USER|LOGNAME|SHELL|PATH|TZ|TMPDIR|LANG|LANGUAGE|LOCALE_ARCHIVE|EDITOR|VISUAL|PAGER|NO_COLOR|COLORTERM"
    r"|LC_(ALL|COLLATE|CTYPE|MESSAGES|MONETARY|NUMERIC|TIME|TERMINAL)|TERM|TERM_PROGRAM|TERMINFO(_DIRS)?|ZDOTDIR"
    r"|TMUX|TMUX_TMPDIR|XDG_\w+_(HOME|DIRS?)|(WAYLAND_)?DISPLAY|XAUTHORITY|DBUS_SESSION_BUS_ADDRESS|SSH_AUTH_SOCK"
    r"|WSL_(DISTRO_NAME|INTEROP)|LD_LIBRARY_PATH|GIT_CONFIG_NOSYSTEM|CLAUDE_CONFIG_DIR|CLAUDE_CODE_TMPDIR"
    r"|CCMUX_(DIR|WORKTREE_BASE|TIMEZONE|DEBUG)|(CLAUDE_CODE_)?DISABLE_\w+|DO_NOT_TRACK"
)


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


class Tmux:
    """One tmux server: the one at `socket`, else the one that a plain `tmux` would reach."""

    def __init__(self, socket: str | None = None) -> None:
        self.socket = socket

    def run(self, *args: str) -> str:
        return self.batch([args])

    def maybe(self, *args: str) -> str | None:
        """As `run`, but None if the command fails. That is logged, unless its target or the server is gone."""
        try:
            return self.run(*args)
        except TmuxError as error:
            if not re.search(_GONE, error.problem):
                log.failure(error)
            return None

    def batch(self, commands: Sequence[Command]) -> str:
        """Run several commands in one call. tmux stops at the first that fails."""
        from libtmux.common import tmux_cmd  # slow to load

        with log.timed(line := self.command_line(*commands)):
            done = tmux_cmd(*line[1:])
        if done.returncode:
            raise TmuxError(f"tmux {commands[0][0]} failed: {' '.join(done.stderr)}")
        return "\n".join(done.stdout)

    def is_running(self) -> bool:
        return self.maybe("show-options", "-s", "exit-empty") is not None

    def new_session(self, *args: str, then: Sequence[Command] = ()) -> str:
        """This may start the server, whose environment every later pane and popup inherits, whatever its project."""
        env = {name: value for name, value in os.environ.items() if re.fullmatch(_OF_THE_LOGIN, name)}
        with log.timed(line := self.command_line(("new-session", *args), *then)):
            done = subprocess.run(line, env=env, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
        if done.returncode:
            raise TmuxError(f"tmux new-session failed: {' '.join(done.stderr.split())}")
        return done.stdout.rstrip("\n")

    def paste(self, pane: str, file: str, *, bracketed: bool = False) -> None:
        """Type a file's bytes as they are. send-keys would go to copy mode, and to all synchronized panes."""
        buffer = f"ccmux-{os.urandom(6).hex()}"
        self.batch(
            [
                ("copy-mode", "-q", "-t", pane),  # in copy mode, tmux doesn't mark a paste as one
                ("load-buffer", "-b", buffer, literal(file)),
                ("paste-buffer", f"-dr{'p' * bracketed}{'S' * self._escapes_pastes}", "-b", buffer, "-t", pane),
            ]
        )

    @functools.cached_property
    def _escapes_pastes(self) -> bool:
        """From 3.7 on, control characters are spelled out unless there is a -S, which older servers refuse."""
        return bool(re.search(r"\[-\w*S", self.run("list-commands", "paste-buffer")))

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
        if not shutil.which("tmux"):
            raise CcmuxError("tmux is not installed, or not on PATH", "install tmux 3.2a or later")
        arguments = ["tmux", "-u", *(["-S", self.socket] if self.socket else [])]
        for command in commands:
            # An argument that ends in a bare semicolon would end the command.
            arguments += [arg[:-1] + "\\;" if arg.endswith(";") else arg for arg in command]
            arguments.append(";")
        return arguments[:-1]
