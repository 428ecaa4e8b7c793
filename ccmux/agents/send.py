"""Typing a prompt into an agent, once, and seeing that it arrives.

Enter is pressed only when the prompt can be seen in the input box. While there is text in that box, Claude Code
gives Enter to it and not to a dialog, so one that opens at that very moment is not answered.
"""

import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ccmux import text
from ccmux.agents import status, windows
from ccmux.claude import keybindings, program, screen
from ccmux.errors import BadInput, CcmuxError
from ccmux.sessions.lifecycle import State
from ccmux.sessions.record import Session
from ccmux.system import locks
from ccmux.system.tmux import Tmux

TIMEOUT = 60.0

_REDRAW_SECONDS = 10
_COMMAND_SECONDS = 2


class Delivery(NamedTuple):
    queued: bool  # the agent was busy, and takes the prompt up when it can


def send(session: Session, prompt: str, timeout: float = TIMEOUT) -> Delivery:
    """Returns when the session's status has taken the prompt into account, so that `wait` can follow at once."""
    keys = as_typed(prompt)
    with locks.held(session.files.folder / "sending"):
        windows.require(session)
        if not until(lambda: status.read(session).state is not State.STARTING, timeout):
            raise CcmuxError(f"{session.name} is still starting", f"see why: ccmux peek {session.name}")
        before, box = _listening(session), _Box(session, windows.require(session))
        submit = box.keys_for(keybindings.SUBMIT)
        box.make_room(timeout)
        command = re.match(r"\s*(/[\w:-]+)\s", keys)
        # A long paste is folded into a placeholder, in which Claude Code does not look for a command.
        for part in filter(None, (f"{command[1]} ", keys[command.end() :]) if command else [keys]):
            box.paste(part, timeout)
        sent_at = time.time()
        box.type(submit)
        if command:
            _see_command_through(box, command[1], sent_at, timeout)
        elif not until(lambda: _has_taken_it(box, sent_at), timeout):
            raise box.trouble("has not confirmed the prompt, which may still arrive")
    return Delivery(queued=before.state is State.WORKING and not before.detail)


def as_typed(prompt: str) -> str:
    """The text to paste. It holds no control character, which could end the paste and make keys of the rest."""
    program.check_prompt(prompt)
    keys = text.plain(re.sub("\r\n?", "\n", prompt)).removeprefix("\ufeff").lstrip("\n").rstrip()
    if not keys:
        raise BadInput("the prompt is empty", "give it as the last argument, or on stdin")
    # A leading ! would run a shell command. Claude Code drops the last space, which closes any list of completions
    # and keeps a backslash from turning Enter into a new line.
    return f"{' ' if re.match('[^!-~]*!', keys) else ''}{keys} "


def _listening(session: Session) -> status.Status:
    now = _alive(session)
    if now.state is State.WAITING:
        raise CcmuxError(
            f"{session.name} is waiting for you ({now.detail or 'dialog open'}), so nothing was sent",
            f"see what it asks, and answer that first: ccmux peek {session.name}",
        )
    return now


def _alive(session: Session) -> status.Status:
    now = status.read(session)
    if now.interactive:
        return now
    if now.state in (State.WORKING, State.LIMITED):
        raise CcmuxError(
            f"{session.name} is a run in progress, and takes no prompts",
            f"let it end (ccmux wait {session.name}), then take it over in its window",
        )
    windows.require(session)
    raise CcmuxError(
        f"Claude Code is not running in {session.name} ({now.detail})",
        f"press Enter in its window to start it: ccmux attach {session.name}",
    )


def _has_taken_it(box: "_Box", sent_at: float) -> bool:
    """Where an administrator has switched hooks off, the only sign is that a turn begins and the prompt has gone."""
    now = _alive(box.session)
    return now.prompted >= sent_at or (now.state is State.WORKING and now.since >= sent_at and box.content() == "")


def _see_command_through(box: "_Box", command: str, sent_at: float, timeout: float) -> None:
    """No hook tells of a built-in command, and most change no status."""
    if not until(lambda: not (box.content() or "").startswith(command), timeout):
        raise box.trouble(f"has not taken {command}")

    def has_effect() -> bool:
        now = status.read(box.session)
        return max(now.prompted, now.since) >= sent_at

    if not until(has_effect, _COMMAND_SECONDS) and screen.rejected(box.screen(), command):
        raise CcmuxError(f"Claude Code in {box.session.name} has no command {command}", "see its commands with /help")


class _Box:
    """Claude Code's input box."""

    def __init__(self, session: Session, window: status.Window) -> None:
        self.session, self._pane, self._tmux = session, window.pane, Tmux(window.socket)

    def screen(self) -> str:
        return self._tmux.screen(self._pane, colour=True)

    def content(self) -> str | None:
        _alive(self.session)
        return screen.typed(self.screen())

    def keys_for(self, action: str) -> str:
        folder = Path(status.read(self.session).claude_dir)
        if keys := keybindings.keys_for(action, folder):
            return keys
        raise CcmuxError(
            f"Claude Code has no key for {action} that ccmux can type, so nothing was sent",
            f"bind one, such as meta+enter or ctrl+g, in {folder / 'keybindings.json'}",
        )

    def make_room(self, timeout: float) -> None:
        if not until(lambda: _listening(self.session) and self.content() is not None, min(timeout, _REDRAW_SECONDS)):
            raise self.trouble("is not at its prompt, so nothing was sent")
        if self.content():
            self.type(self.keys_for(keybindings.STASH))  # Claude Code brings a draft back after the next prompt
            if not until(lambda: self.content() == "", timeout):
                raise self.trouble("has a draft in its input box, so nothing was sent")

    def paste(self, keys: str, timeout: float) -> None:
        before = self.content()
        self.type(keys, as_paste=True)
        if keys.strip() and not until(lambda: self.content() not in (None, "", before), timeout):
            raise self.trouble("did not show the prompt, so it was not submitted")

    def type(self, keys: str, *, as_paste: bool = False) -> None:
        with tempfile.NamedTemporaryFile(dir=self.session.files.folder) as file:
            file.write(keys.encode())
            file.flush()
            self._tmux.paste(self._pane, file.name, bracketed=as_paste)

    def trouble(self, what: str) -> CcmuxError:
        return CcmuxError(f"{self.session.name} {what}", f"look at it: ccmux peek {self.session.name}")


def until(condition: Callable[[], object], seconds: float, pause: float = 0.05) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
    return True
