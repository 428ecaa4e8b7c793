"""The launcher's steps: the setup, a run's loop, and Claude Code for as often as it is started."""

import contextlib
import functools
import math
import os
import select
import signal
import subprocess
import sys
import termios
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO

from ccmux import text
from ccmux.agents import env_pipe, hook_check, panes, status
from ccmux.agents.hook_check import HookCheck, Unguarded
from ccmux.agents.launcher.checkpoint_server import CheckpointServer
from ccmux.agents.launcher.watcher import Watcher
from ccmux.agents.plan import Plan, set_up_seconds
from ccmux.checkpoints.store import Source
from ccmux.claude import folders, program
from ccmux.errors import CcmuxError
from ccmux.paths import SessionFiles
from ccmux.sessions.lifecycle import State
from ccmux.system import files, locks, log
from ccmux.system.tmux import Tmux, current_socket

_RUN_POLL = 0.25
_LOCATE_SECONDS = 60

# Undoes what a killed program can leave on: the alternate screen, mouse and paste reports, a hidden cursor.
_RESET_TERMINAL = "\x1b[?1047l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?2004l\x1b[?25h\x1b[0m"


class Launcher:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._files = SessionFiles(Path(plan.folder))
        self._window = status.Window(current_socket() or "", plan.window, os.environ["TMUX_PANE"], os.getpid())
        self._tmux = Tmux(self._window.socket)
        self._terminal = termios.tcgetattr(0)
        self._child: subprocess.Popen[bytes] | None = None
        self._closing = self._shows_unguarded = False
        self._located_at = 0.0
        self._wakeup = self._handle_signals()
        self._before = status.last_written(self._files)
        self._watcher = Watcher(plan, self._window, self._before)

    def run(self) -> None:
        try:
            self._take_steps()
        except termios.error:  # the terminal has gone, and its SIGHUP is on the way
            pass
        except (CcmuxError, OSError) as error:
            log.failure(error)
            self._ended(State.FAILED, str(error))
            self._ask("Press Enter to close this window; ccmux restore opens a new one.")
        finally:  # `restore` resumes the newest conversation, so a /clear at the last moment must not be missed
            self._watcher.follow_conversation()

    def _take_steps(self) -> None:
        while not self._set_up():
            if self._ask("Press Enter to try again, or type skip to start the agent anyway.") == "skip":
                break
        CheckpointServer(self._files, self._plan.checkpoints, lambda: self._watcher.status).start()
        panes.open_all(self._tmux, self._plan, self._window.pane)
        if self._plan.run:
            self._see_run_through(self._plan.run)
        while True:
            self._converse()
            if not self._files.rewound.exists():
                self._ask("Press Enter to start it again.")

    def _set_up(self) -> bool:
        if not self._plan.setup or self._files.set_up.exists():
            return True
        began = time.monotonic() - set_up_seconds(self._files)
        deadline = began + (self._plan.time_limit or math.inf)
        for written, command in self._plan.setup:
            if time.monotonic() >= deadline:
                return True  # the run's loop finds its time gone, and ends it
            self._watcher.publish(State.STARTING, "setup")
            print(f"\x1b[1m$ {text.plain(written)}\x1b[0m", flush=True)
            failure = self._execute(command, functools.partial(self._follow_set_up, deadline))
            files.write(self._files.set_up_time, str(time.monotonic() - began))
            if failure and time.monotonic() >= deadline:
                return True
            if failure:
                self._ended(State.FAILED, f"the setup command {failure}")
                return False
        self._files.set_up.touch()
        return True

    def _follow_set_up(self, deadline: float, child: int) -> float:
        if time.monotonic() >= deadline:
            _end(child)
        return self._watcher.follow_set_up(child)

    def _see_run_through(self, loop: list[str]) -> None:
        """In a restored window, an interrupted run goes on, and one that has ended is not run again."""
        taken_over, ended = self._files.folder / "taken-over", self._files.outcome.exists()
        if ended and taken_over.exists():
            return
        if ended and self._before and self._before.state in (State.DONE, State.FAILED):
            self._ended(self._before.state, self._before.detail, announce=False)
        else:
            taken_over.unlink(missing_ok=True)
            self._work_unattended(loop)
        self._ask("Press Enter to take the conversation over.")
        if not self._files.outcome.exists():
            files.write(self._files.outcome, self._watcher.status.detail)
        taken_over.touch()

    def _work_unattended(self, loop: list[str]) -> None:
        self._watcher.publish(State.WORKING)
        try:  # the loop itself holds the task back until it has seen the hooks run
            follow = functools.partial(self._follow_run, HookCheck(self._plan))
            failure = self._execute([*loop, *self._plan.claude], follow)
        except Unguarded as why:
            self._ended(State.FAILED, str(why))
            return
        reason = self._files.outcome.read_text() if self._files.outcome.exists() else f"the run {failure or 'ended'}"
        self._ended(State.FAILED if failure else State.DONE, reason)

    def _follow_rewind(self) -> None:
        """Wait until it is done, and take up the conversation that it leaves."""
        self._watcher.publish(State.STARTING, "rewinding")
        print(f"{_RESET_TERMINAL}\x1b[H\x1b[2J", end="", flush=True)
        while self._files.rewinding.exists():
            time.sleep(0.05)
        self._watcher.status = self._watcher.status.with_current(self._files.rewound.read_text())
        self._watcher.publish(State.STARTING)
        self._files.rewound.unlink()

    def _converse(self) -> None:
        if self._files.rewound.exists():
            self._follow_rewind()
        self._watcher.publish(State.STARTING)
        conversation = self._watcher.status.conversation
        exists = bool(folders.transcript(conversation, Path(self._plan.claude_dir)))
        parent = self._plan.forked_from if conversation == self._plan.conversation else None
        arguments = program.conversation_arguments(conversation, exists=exists, forked_from=parent)
        try:
            check = HookCheck(self._plan)
            is_proven = check.was_tried_ahead()
            failure = None if is_proven else self._execute(hook_check.trial(self._files, self._plan.claude, arguments))
            is_ended = self._closing or self._files.rewound.exists()
            if not is_ended and (not failure or hook_check.is_optional()):  # an old Claude Code fails the trial
                if not is_proven:
                    check.judge_trial()
                failure = self._run_agent(self._plan.claude + arguments, check)
        except Unguarded as why:
            self._ended(State.FAILED, str(why))
            return
        if not self._files.rewound.exists():
            self._ended(State.FAILED if failure else State.STOPPED, f"Claude Code {failure or 'exited'}")

    def _run_agent(self, command: list[str], check: HookCheck) -> str | None:
        prompt = self._files.prompt.read_bytes() if self._files.prompt.exists() else b""
        self._watcher.expect_agent(has_prompt=bool(prompt))
        follow = functools.partial(self._follow_agent, check)
        if not program.needs_stdin(prompt.decode()):
            return self._execute([*command, "--", os.fsdecode(prompt)] if prompt else command, follow)
        with self._files.prompt.open("rb") as stdin:
            return self._execute(command, follow, stdin)

    def _follow_agent(self, check: HookCheck, child: int) -> float:
        self._follow_guard(check)
        pause = self._watcher.follow_agent(child)
        if self._watcher.is_silent:
            check.note_silence()
        return pause

    def _follow_run(self, check: HookCheck, child: int) -> float:
        self._follow_guard(check)
        self._watcher.follow_conversation()
        return _RUN_POLL

    def _follow_guard(self, check: HookCheck) -> None:
        check.follow()
        if self._files.unguarded.exists() != self._shows_unguarded:
            self._shows_unguarded = not self._shows_unguarded
            self._watcher.show()

    def _execute(
        self, command: list[str], poll: Callable[[int], float] = lambda _: 60, stdin: IO[bytes] | None = None
    ) -> str | None:
        """Run a program in the worktree to its end. Returns how it failed, if it did.

        `poll` is given the program's pid, and returns the seconds until it wants to be called again. If it raises
        `Unguarded`, the program is ended first.
        """
        try:
            self._child = subprocess.Popen(command, cwd=self._plan.worktree, stdin=stdin)
        except OSError as error:
            return f"could not start: {error.strerror}: {error.filename}"
        self._watcher.show()  # only now, so that the agent does not wait for tmux
        lost = None
        while (code := self._child.poll()) is None:
            self._note_tmux_session()
            try:
                if select.select([self._wakeup], [], [], poll(self._child.pid))[0]:
                    os.read(self._wakeup, 64)
            except Unguarded as why:
                lost = why
                _end(self._child.pid)
        self._watcher.follow_conversation()
        termios.tcsetattr(0, termios.TCSANOW, self._terminal)
        if lost:
            raise lost
        if code < 0:
            return f"was killed by {next((known.name for known in signal.Signals if known == -code), 'a signal')}"
        return f"exited with status {code}" if code else None

    def _note_tmux_session(self) -> None:
        """For `restore`. The user may move the window, so look at each change of status, and once a minute."""
        if self._located_at < max(self._watcher.status.since, time.time() - _LOCATE_SECONDS):
            self._located_at, noted = time.time(), self._files.tmux_session
            with log.suppress(CcmuxError, OSError):
                name = self._tmux.maybe("display-message", "-p", "-t", self._window.pane, "#{session_name}")
                if name and not (noted.exists() and noted.read_text() == name):
                    files.write(noted, name)

    def _ended(self, state: State, reason: str, *, announce: bool = True) -> None:
        if self._closing:
            state, reason, self._closing = State.STOPPED, "stopped by ccmux close", False
        self._watcher.publish(state, reason, announce=announce)
        print(f"{_RESET_TERMINAL}\n\x1b[1mccmux: {text.plain(reason)}\x1b[0m", flush=True)

    def _ask(self, choices: str) -> str:
        termios.tcflush(0, termios.TCIFLUSH)  # keys that were meant for the agent
        print(f"{choices}\nTo end the session: ccmux close {self._plan.current_name()}", flush=True)
        answer = sys.stdin.buffer.readline()
        if not answer:
            raise SystemExit(0)
        self._closing = False
        return answer.decode(errors="replace").strip()

    def _handle_signals(self) -> int:
        """Returns a descriptor that becomes readable when a signal arrives. Handlers, unlike SIG_IGN, end at exec."""

        def leave(*_: object) -> None:
            if self._child and self._child.poll() is None:
                self._child.send_signal(signal.SIGHUP)
            raise SystemExit(0)

        def expect_close(*_: object) -> None:
            self._closing = True

        for number in (signal.SIGCHLD, signal.SIGINT, signal.SIGQUIT):
            signal.signal(number, lambda *_: None)
        for number in (signal.SIGHUP, signal.SIGTERM):
            signal.signal(number, leave)
        signal.signal(status.CLOSING, expect_close)
        readable, writable = os.pipe()
        os.set_blocking(writable, False)
        signal.set_wakeup_fd(writable, warn_on_full_buffer=False)
        return readable


def _end(pid: int) -> None:
    from ccmux.system import processes  # psutil would cost every launcher 1 MB

    processes.end(processes.family(pid))


def main(pipe: Path) -> None:
    log.catch_crashes()
    with contextlib.ExitStack() as stack:
        with env_pipe.receiving(pipe) as received:
            plan = Plan(**received)._replace(checkpoints=Source(*received["checkpoints"]))  # JSON made it a list
            launcher = Launcher(plan)  # writes the status first, so that a held lock never vouches for an old one
            stack.enter_context(locks.held(SessionFiles(Path(plan.folder)).alive))
        launcher.run()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
