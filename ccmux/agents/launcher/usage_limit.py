"""A usage limit, which Claude Code reports as a failure or a dialog."""

import time
from pathlib import Path

from ccmux.agents.launcher import activity
from ccmux.agents.launcher.activity import Doing
from ccmux.claude import folders, limits
from ccmux.sessions.lifecycle import State
from ccmux.system import log

LIMITED = Doing(State.LIMITED, "usage limit")

_RECORD_SECONDS = 2  # the refusal reaches the transcript after its hook
_CONTINUE_SECONDS = 180  # Claude Code goes on by itself some 100 s after the reset, unless it showed a menu


class Limit:
    def __init__(self, claude_dir: Path) -> None:
        self._claude_dir = claude_dir
        self._refused_at: float | None = None
        self._reset: float | None = None

    def judge(
        self, doing: Doing, refused_at: float | None, conversation: str, now: float
    ) -> tuple[Doing, float | None]:
        """What the agent is really doing, and when it can go on."""
        if refused_at != self._refused_at:
            self._refused_at, self._reset = refused_at, None
        if refused_at is None or doing.state not in (State.FAILED, State.WAITING):
            return doing, None
        if not self._reset and now - refused_at < _RECORD_SECONDS + activity.SETTLE_SECONDS:
            with log.suppress(OSError):
                transcript = folders.transcript(conversation, self._claude_dir)
                self._reset = limits.reset_in(transcript) if transcript else None
            if not self._reset:
                return activity.WORKING, None
        if not self._reset:
            return doing, None
        if time.time() < self._reset + _CONTINUE_SECONDS:
            return LIMITED, self._reset
        return Doing(doing.state, "the usage limit has reset, and it has not gone on"), None
