"""How far a run has come. It is kept where the agent can't write, and only the run's loop changes it."""

from typing import Literal

import msgspec
from msgspec import Struct

from ccmux.errors import CcmuxError
from ccmux.sessions.lifecycle import State
from ccmux.sessions.record import Session
from ccmux.system import files

Reason = Literal["complete", "iteration cap", "budget", "timeout", "API error", "no progress", "interrupted", "error"]
Tokens = dict[str, dict[str, int]]  # by model: the number of `replies`, and each count that the API gives


class Ending(Struct, frozen=True):
    reason: Reason
    detail: str
    at: float

    @property
    def state(self) -> State:
        return State.DONE if self.reason == "complete" else State.FAILED

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}"


class Progress(Struct):
    iterations: int = 0  # finished ones
    usd: float = 0
    seconds: float = 0  # the time between an interruption and `restore` does not count
    unbilled: Tokens = {}  # used since Claude Code last said what it had spent
    reported_usd: float = 0  # its last total for the conversation
    proxied_usd: float = 0  # what a sandbox's proxy has counted, of a run that has a budget
    briefed: bool = False  # the agent has answered the task
    report: str = ""  # its last final message
    worktrees: list[str] = []  # a fingerprint of each recent state of the worktree
    stalled: int = 0  # iterations in a row that led to none that was new
    ending: Ending | None = None


def read(session: Session) -> Progress:
    path = session.files.progress
    try:
        return msgspec.json.decode(path.read_bytes(), type=Progress)
    except FileNotFoundError:
        return Progress()
    except msgspec.DecodeError as error:
        raise CcmuxError(f"{path} is damaged: {error}", "delete it to let the run start again from nothing") from None


def write(session: Session, progress: Progress) -> None:
    files.write(session.files.progress, msgspec.json.encode(progress))
