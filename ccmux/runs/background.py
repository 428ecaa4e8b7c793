"""The tasks that an agent has left running when it answers. They keep Claude Code from exiting, and so the run open.

A build that the agent waits for looks just like a server that it forgot, so the agent is asked which they are.
"""

from typing import Literal

from ccmux.claude import headless

Step = Literal["wait", "ask", "stop", "leave"]

FIRST_PATIENCE = 20.0  # idle seconds before the question; four times as many after each answer that it still waits
BLIND_PATIENCE = 600.0  # when it is too late to ask

_WAKE_SECONDS = 5.0  # from the end of a task until the agent is told of it, with much to spare


class Background:
    """Follows one start of Claude Code."""

    def __init__(self) -> None:
        self.kinds: list[str] = []
        self._idle_since: float | None = None
        self._patience = FIRST_PATIENCE
        self._asked = self._unwanted = self._may_wake = False

    @property
    def is_awaited(self) -> bool:
        return bool(self.kinds) and not self._unwanted

    def changed(self, kinds: list[str], now: float) -> None:
        self.kinds, self._patience, self._asked = kinds, FIRST_PATIENCE, False
        if self._idle_since is not None:
            self._idle_since = now

    def woke(self) -> None:
        self._idle_since = None

    def answered(self, now: float, *, finished: bool, waiting: bool) -> None:
        """The agent's turn is over. It may have said that all is `finished`, or that it is `waiting`."""
        self._idle_since, self._may_wake = now, bool(self.kinds)
        self._unwanted = finished or (self._asked and not waiting)
        self._asked = False

    def step(self, now: float, *, can_ask: bool) -> Step:
        """`stop` ends Claude Code and the tasks; `leave` lets it exit by itself."""
        if self._idle_since is None:
            return "wait"
        idle = now - self._idle_since
        if not self.kinds:
            return "wait" if self._may_wake and idle < _WAKE_SECONDS else "leave"
        if self._unwanted:
            return "stop"
        if set(self.kinds) != {headless.BACKGROUND_COMMAND}:  # a subagent ends by itself
            return "wait"
        if not can_ask:
            return "stop" if idle >= BLIND_PATIENCE else "wait"
        if idle < self._patience:
            return "wait"
        self._idle_since, self._patience, self._asked = None, 4 * self._patience, True
        return "ask"
