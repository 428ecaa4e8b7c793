"""The part of the launcher that follows Claude Code and publishes the session's status."""

import contextlib
import os
import shutil
import signal
import termios
import time
from pathlib import Path
from typing import Any

from ccmux import text
from ccmux.agents import status
from ccmux.agents.launcher import activity, stdin_wait, usage_limit
from ccmux.agents.launcher.activity import Activity, Doing
from ccmux.agents.launcher.servers import Servers
from ccmux.agents.notices import Notices
from ccmux.agents.plan import Plan
from ccmux.claude import events, folders, registry, screen
from ccmux.errors import CcmuxError
from ccmux.paths import SessionFiles
from ccmux.sessions.lifecycle import State
from ccmux.system import files, log
from ccmux.system.loose_json import amount
from ccmux.system.tmux import Tmux

_QUICK_POLL, _POLL, _IDLE_POLL = 0.1, 0.25, 1.5
_LOOK_SECONDS = 0.7
_SUSPENSION_SECONDS = 30.0
_REQUEST_SECONDS = 2.0
_OF_A_REQUEST = ("permission prompt", "input needed")
_MAX_PID = 2**32


class Watcher:
    def __init__(self, plan: Plan, window: status.Window, before: status.Status | None) -> None:
        self._plan, self._window = plan, window
        self._files = SessionFiles(Path(plan.folder))
        self._events = events.Follower(self._files.events)
        self._notices = Notices(plan, window)
        self._activity = Activity(has_prompt=False)
        self._record = _Record(Path(plan.claude_dir))
        self._limit, self._servers = usage_limit.Limit(Path(plan.claude_dir)), Servers()
        self._pid = 0  # as Claude Code knows it, which in a sandbox is not as we do
        self._is_heard = False
        self.is_silent = False  # Claude Code has registered its conversation, and run none of our hooks
        self._looked_at = self._held_terminal_at = -_SUSPENSION_SECONDS
        self._dialog: str | None = None
        self._in_turn = False  # it stays so through a dialog, which Claude Code may also show as the turn ends
        self._shown, self._asked = "", False  # at the last look during the set-up
        conversations = before.conversations if before else [plan.conversation]
        self.status = status.Status(State.STARTING, "", time.time(), conversations, window, claude_dir=plan.claude_dir)
        self._written = self.status
        status.write(self._files, self.status)
        shutil.rmtree(self._files.answers, ignore_errors=True)  # no hook may wait for an answer in a run
        self._files.limit.unlink(missing_ok=True)

    def show(self) -> None:
        self._notices.show_icon(self.status.state)

    def publish(self, state: State, detail: str = "", *, interactive: bool = False, announce: bool = True) -> None:
        before = self.status
        if (state, detail, interactive) != (before.state, before.detail, before.interactive):
            since = before.since if state == before.state else time.time()
            detail = text.one_line(detail, 500)
            self.status = before._replace(state=state, detail=detail, since=since, interactive=interactive)
        if state is not State.LIMITED and self.status.resumes_at:
            self.status = self.status._replace(resumes_at=None)
        if state is not State.IDLE and self.status.serving:
            self.status = self.status._replace(serving=())
        if state != before.state and announce:  # first, for whoever is waiting for this status
            self._notices.keep_unread(State.WORKING if self._in_turn else before.state, state)
        self._in_turn = state is State.WORKING or (self._in_turn and state is State.WAITING)
        self._write()
        if state != before.state:
            self.show()
            if announce:
                self._notices.announce(before, self.status)

    def expect_agent(self, *, has_prompt: bool) -> None:
        self._activity, self._record = Activity(has_prompt=has_prompt), _Record(Path(self._plan.claude_dir))
        self._pid, self._dialog, self._is_heard = 0, None, False
        files.private_folder(self._files.answers)
        self.publish(State.STARTING, interactive=True)

    def follow_conversation(self) -> None:
        self._read_events()
        if self.status.state in (State.WORKING, State.LIMITED) and not self.status.interactive:
            self._follow_run()
        self._write()

    def follow_set_up(self, child: int) -> float:
        if (shown := self._look(time.monotonic())) is not None:
            still, self._shown = text.plain(shown) if shown == self._shown else None, shown
            with log.suppress(OSError):
                # Twice in a row, so that a program that only reads the terminal's answer to a query is left alone.
                asked, self._asked = self._asked, stdin_wait.waits_for_input(child, still)
                waits = asked and self._asked
                self.publish(*(Doing(State.WAITING, "setup needs input") if waits else Doing(State.STARTING, "setup")))
        return _POLL

    def follow_agent(self, child: int) -> float:
        self._read_events()
        entry, now = self._record.read(self._pid or child), time.monotonic()
        if entry and not self._pid:  # the hooks are late, or an administrator has switched them off
            self._began(entry.get("sessionId"))
        has_started, self.is_silent = bool(self._pid or entry), "sessionId" in entry and not self._is_heard
        if termios.tcgetattr(0)[3] & termios.ICANON:  # Claude Code has yet to take the terminal, or has let it go
            self._dialog = None
            if now - self._held_terminal_at < _SUSPENSION_SECONDS and screen.is_suspended(self._look(now) or ""):
                _wake(child)
        else:
            self._held_terminal_at = now
            if "status" not in entry and self.status.state not in (State.IDLE, State.FAILED):
                self._judge_by_screen(has_started, now)
        doing = self._activity.update(entry, now)
        if self._dialog and not has_started:
            doing = Doing(State.WAITING, self._dialog)
        doing, reset = self._limit.judge(doing, self._activity.refused_at, self.status.conversation, now)
        ports = self._servers.ports(child, doing == activity.IN_BACKGROUND and entry.get("status") == "shell", now)
        if self._request_is_coming(doing, entry):
            return _QUICK_POLL
        doing, self.status = activity.IDLE if ports else doing, self.status._replace(serving=ports, resumes_at=reset)
        self.publish(*doing, interactive=True)
        self._notices.reap()
        if self._activity.unsettled:
            return _QUICK_POLL
        return _IDLE_POLL if doing.state in (State.IDLE, State.FAILED, State.LIMITED) else _POLL

    def _request_is_coming(self, doing: Doing, entry: dict[str, Any]) -> bool:
        """The registry tells of a dialog before the hook has the request, which would pass for one that has none."""
        if not (self._pid and self.status.state is not State.WAITING and doing.detail.startswith(_OF_A_REQUEST)):
            return False
        opened = amount(entry.get("statusUpdatedAt")) / 1000
        return 0 <= time.time() - opened < _REQUEST_SECONDS and not any(self._files.inbox.glob(events.REQUESTS))

    def _follow_run(self) -> None:
        try:
            self.status = self.status._replace(resumes_at=float(self._files.limit.read_text()))
        except FileNotFoundError:
            self.publish(State.WORKING)
        else:
            self.publish(*usage_limit.LIMITED)

    def _read_events(self) -> None:
        for event in self._events.read():
            self._activity.hear(event, time.monotonic())
            name, self._is_heard = event.get("hook_event_name"), True
            if name == "SessionStart":
                self._pid = pid if isinstance(pid := event.get("pid"), int) and 0 < pid < _MAX_PID else self._pid
                self._began(event.get("session_id"))
            elif name == "PermissionRequest":
                self.status = self.status._replace(asked=time.time())
            elif name == "UserPromptSubmit" and event.get("typed") and isinstance(at := event.get("at"), float):
                self.status, self._in_turn = self.status._replace(prompted=min(time.time(), at)), True

    def _began(self, conversation: object) -> None:
        if folders.is_conversation_id(conversation):
            self._files.prompt.unlink(missing_ok=True)
            self.status = self.status.with_current(str(conversation))

    def _judge_by_screen(self, has_started: bool, now: float) -> None:
        """Nothing else tells of the dialogs before the start; nor, without a registry, of Esc or an answer."""
        if (shown := self._look(now)) is None:
            return
        if not has_started:
            self._dialog = screen.dialog(shown)
        elif screen.dialog(shown):
            self._activity.see(Doing(State.WAITING, "dialog open"), now)
        elif screen.is_busy(shown):
            self._activity.see(activity.WORKING, now)
        elif screen.typed(shown) is not None:
            self._activity.see(activity.IDLE, now)

    def _look(self, now: float) -> str | None:
        if now - self._looked_at >= _LOOK_SECONDS:
            self._looked_at = now
            with log.suppress(CcmuxError, OSError):
                return Tmux(self._window.socket).screen(self._window.pane, colour=True)
        return None

    def _write(self) -> None:
        if self.status != self._written:
            with log.suppress(OSError):  # a full disk must not end the agent; the next poll tries again
                status.write(self._files, self.status)
                self._written = self.status


class _Record:
    """The registry entry of a Claude Code that starts after this is made. It is parsed only when it has changed."""

    def __init__(self, claude_dir: Path) -> None:
        self._claude_dir = claude_dir
        self._not_before = time.time() * 1000
        self._version: tuple[int, ...] = ()
        self._entry: dict[str, Any] = {}

    def read(self, pid: int) -> dict[str, Any]:
        try:
            found = os.lstat(f"{self._claude_dir}/sessions/{pid}.json")
        except OSError:
            return {}
        version = (found.st_ino, found.st_mtime_ns, found.st_size)
        if version != self._version and (entry := registry.entry(self._claude_dir, pid)):
            # A killed process leaves its entry behind, and in a sandbox the next one has the same pid.
            is_ours = isinstance(started := entry.get("startedAt"), int) and started >= self._not_before
            self._version, self._entry = version, entry if is_ours else {}
        return self._entry


def _wake(pid: int) -> None:
    """Undo Ctrl-Z, as there is no shell in which to type `fg`. Claude Code may be the child of a wrapper."""
    with contextlib.suppress(ProcessLookupError, FileNotFoundError):
        os.kill(pid, signal.SIGCONT)
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                _wake(int(child))
