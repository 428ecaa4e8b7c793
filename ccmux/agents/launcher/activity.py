"""What one running Claude Code is doing, from its hooks and its registry entry. A sandbox can forge both."""

import re
from typing import Any, NamedTuple

from ccmux.sessions.lifecycle import State

# The registry is written a moment before or after the hook of the same event runs. Between a turn and the next
# that is queued, it can say idle for a moment.
SETTLE_SECONDS = 0.4
_HOOK_LEADS_SECONDS = 0.6
# A first prompt that is a built-in command, or that a hook of the user's blocks, is never reported.
_FIRST_PROMPT_SECONDS = 10


class Doing(NamedTuple):
    state: State
    detail: str = ""


STARTING, WORKING, IDLE = Doing(State.STARTING), Doing(State.WORKING), Doing(State.IDLE)
IN_BACKGROUND = Doing(State.WORKING, "background task")


def words(value: object) -> str:
    """A short label that means nothing to a terminal, a shell or tmux."""
    return re.sub(r"[^A-Za-z0-9.:-]+", " ", value[:60]).strip() if isinstance(value, str) else ""


class Activity:
    """Times are the caller's, in seconds, and only their differences count."""

    def __init__(self, *, has_prompt: bool) -> None:
        self._patience = _FIRST_PROMPT_SECONDS if has_prompt else 0
        self._started: float | None = None
        self._by_hooks, self._hooked_at = STARTING, 0.0
        self._resting: tuple[object, float] | None = None
        self._tool = self._error = ""
        self._was_prompted = False
        self.doing = STARTING
        self.refused_at: float | None = None  # when the last turn ended at a rate limit
        self.unsettled = False  # the answer may change with no further news

    def hear(self, event: dict[str, Any], now: float) -> None:
        match event.get("hook_event_name"):
            case "SessionStart" if event.get("source") != "compact":
                self._error, said = "", IDLE
            case "UserPromptSubmit":
                self._error, self._tool, self._patience, said = "", "", 0, WORKING
                self._was_prompted, self.doing = True, WORKING  # even if the turn is over before we look
            case "PermissionRequest":
                self._tool = words(event.get("tool_name"))
                said = Doing(State.WAITING, "input needed" if self._tool == "AskUserQuestion" else "permission prompt")
            case "Stop":
                if self.doing.state is State.WAITING:  # it was answered, and went on
                    self.doing = WORKING
                self._error, said = "", IN_BACKGROUND if event.get("background") else IDLE
            case "StopFailure":
                self._error, said = f"API error: {words(event.get('error'))}".removesuffix(": unknown"), IDLE
            case _:
                return
        self._by_hooks, self._hooked_at, self._resting = said, now, None
        self.refused_at = now if event.get("error") == "rate_limit" else None

    def see(self, seen: Doing, now: float) -> None:
        """For want of a registry: what the screen shows. No hook tells of Esc, an approval or a denial."""
        if seen == WORKING and not self._was_prompted:  # the spinner also turns while a conversation is resumed
            return
        if self._by_hooks != IN_BACKGROUND and now - self._hooked_at > SETTLE_SECONDS:
            self._by_hooks = seen if seen.state != self._by_hooks.state else self._by_hooks

    def update(self, entry: dict[str, Any], now: float) -> Doing:
        said = self._said(entry, now)
        if said != STARTING and self._started is None:
            self._started = now
        if said.state is State.WORKING:
            self._patience = 0
        self.unsettled = False
        if said != IDLE:
            self._resting = None
            is_permission = said.detail == "permission prompt" and self._tool
            self.doing = Doing(said.state, f"{said.detail}: {self._tool}") if is_permission else said
        elif self._started is not None and now - self._started < self._patience:
            self.doing = STARTING
        elif self._has_rested(entry.get("statusUpdatedAt"), now) or self.doing.state in (State.IDLE, State.FAILED):
            self.doing = Doing(State.FAILED, self._error) if self._error else IDLE
        else:
            self.unsettled = True
        return self.doing

    def _said(self, entry: dict[str, Any], now: float) -> Doing:
        hook_leads = self._by_hooks == WORKING and now - self._hooked_at < _HOOK_LEADS_SECONDS
        match entry.get("status"):
            case "busy":
                return WORKING
            case "shell":
                return WORKING if hook_leads else IN_BACKGROUND
            case "waiting":
                return Doing(State.WAITING, words(entry.get("waitingFor")))
            case "idle":
                return WORKING if hook_leads else IDLE
        return self._by_hooks

    def _has_rested(self, stamp: object, now: float) -> bool:
        if self._resting is None or self._resting[0] != repr(stamp):
            self._resting = (repr(stamp), now)
        return now - self._resting[1] >= SETTLE_SECONDS
