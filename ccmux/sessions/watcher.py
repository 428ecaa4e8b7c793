"""The part of the launcher that follows Claude Code and publishes the session's status."""

import contextlib
import time
from pathlib import Path

from ccmux.claude import events, folders, registry
from ccmux.paths import SessionFiles
from ccmux.sessions import status
from ccmux.sessions.plan import Plan

_REGISTRY_STATES = {"busy": "working", "waiting": "waiting", "idle": "idle"}


class Watcher:
    def __init__(self, plan: Plan, window: status.Window) -> None:
        self._plan = plan
        self._files = SessionFiles(Path(plan.folder))
        self._events = events.Follower(self._files.events)
        self._pid = 0
        before = status.last_written(self._files)
        conversations = before.conversations if before else [plan.conversation]
        self.status = status.Status("starting", "", time.time(), conversations, window)
        status.write(self._files, self.status)

    def publish(self, state: str, detail: str = "") -> None:
        if (state, detail) != self.status[:2]:
            self._write(self.status._replace(state=state, detail=detail, since=time.time()))

    def follow_conversation(self) -> None:
        for event in self._events.read():
            conversation = event.get("session_id")
            if event.get("hook_event_name") == "SessionStart" and folders.is_conversation_id(conversation):
                self._files.prompt.unlink(missing_ok=True)
                self._pid = pid if isinstance(pid := event.get("pid"), int) else 0
                earlier = [known for known in self.status.conversations if known != conversation]
                self._write(self.status._replace(conversations=[*earlier, str(conversation)]))

    def follow_agent(self) -> None:
        self.follow_conversation()
        entry = registry.entry(Path(self._plan.claude_dir), self._pid)
        if state := _REGISTRY_STATES.get(str(entry.get("status"))):
            self.publish(state, str(entry.get("waitingFor") or ""))

    def _write(self, changed: status.Status) -> None:
        with contextlib.suppress(OSError):  # a full disk must not end the agent; the next poll tries again
            status.write(self._files, changed)
            self.status = changed
