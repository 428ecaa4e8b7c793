"""`ccmux __run SESSION_ID CLAUDE...`, the process that works through a run in its session's pane.

It exits 0 if the run is done. The session's outcome file exists only once the run has ended for good.
"""

import collections
import contextlib
import os
import signal
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from ccmux import config, isolation, text
from ccmux.agents import hook_check, status
from ccmux.agents.plan import set_up_seconds
from ccmux.claude import events, folders, headless, limits, permissions, program
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError
from ccmux.history import masked
from ccmux.runs import briefing, fingerprint, logs, narration, progress, spec, spending
from ccmux.runs.background import Background
from ccmux.runs.process import Process
from ccmux.runs.progress import Ending, Reason
from ccmux.sandbox import usage
from ccmux.sessions import store
from ccmux.sessions.lifecycle import State
from ccmux.sessions.record import Session
from ccmux.system import files, log
from ccmux.system.loose_json import Json, parse_object, part

MAX_STALLED = 3
# Seconds before each new try. Claude Code has by then made several quick ones of its own.
BACK_OFF = (2, 4, 8, 16, 32, 64, 128, 256)
TRIES_OF_A_REFUSAL = 3  # a bad key or request, or a crash, seldom mends itself

_PASSING_STATUSES = (408, 409, 429)
_START_SECONDS = 300
_SAVE_SECONDS = 2
_AFTER_RESET_SECONDS = 2
_MAX_REPORT = 4000
_STYLES = {"heading": "1", "speech": "0", "tool": "36", "output": "2", "trouble": "33"}


class Ended(Exception):
    def __init__(self, reason: Reason, detail: str) -> None:
        self.ending = Ending(reason, narration.brief(detail, 400), time.time())


class Suspended(Exception):
    """The window is going. `restore` continues the run."""


@dataclass
class Attempt:
    """What came of one start of Claude Code."""

    result: headless.Result | None = None
    replies: int = 0  # from the model
    complaint: str = ""  # the last line on stderr
    reset: float | None = None  # of the usage limit that refused it
    background: Background = field(default_factory=Background)


class Loop:
    def __init__(self, settings: Config, session: Session, claude: Sequence[str]) -> None:
        self._settings, self._session, self._claude = settings, session, claude
        assert session.run
        self._run = session.run
        self._progress = progress.read(session)
        self._started = time.monotonic() - (self._progress.seconds or set_up_seconds(session.files))
        self._saved = 0.0
        self._signal = 0
        self._complaints: collections.deque[str] = collections.deque(maxlen=20)
        self._trusted = spec.is_trusted(session)
        self._proxied = events.Follower(usage.log(session.files))

    def interrupt(self, number: int, *_: object) -> None:
        """A signal handler. It only takes note, so that no step is left half done."""
        if self._signal in (0, signal.SIGINT):
            self._signal = number

    def work(self) -> Ending | None:
        """Work until the run ends, or is suspended."""
        if self._progress.ending:
            return self._progress.ending
        try:
            spending.settle(self._settings, self._progress)
            self._introduce()
            self._progress.worktrees = self._progress.worktrees or [fingerprint.of(self._session)]
            while True:
                self._iterate()
        except Ended as ended:
            self._progress.ending = ended.ending
        except (CcmuxError, OSError) as error:
            self._progress.ending = Ended("error", str(error)).ending
        except Suspended:
            self._say("trouble", "Suspended; ccmux restore continues the run")
        spending.settle(self._settings, self._progress)
        self._save()
        if ending := self._progress.ending:
            self._session.files.task.unlink(missing_ok=True)
            if ending.state is State.FAILED:
                self._say("heading", f"Stopped after {self._totals()}")
            logs.append(self._session, self._settings.logs, f"{ending.state.capitalize()} ({ending})")
        return ending

    def _introduce(self) -> None:
        run, session = self._run, self._session
        self._say("heading", f"Run {session.name} on {session.branch}: {isolation.of(session).description}")
        self._say("speech", f"Task: {narration.brief(run.title or run.goal)}\nLimits: {spec.limits(run)}")
        if not self._trusted:
            self._say("trouble", spec.NOT_TRUSTED)
        if self._progress.seconds:
            self._say("speech", f"Continuing after {self._totals()}")
        for old in logs.expired(self._settings.logs):
            logs.remove(old)

    def _iterate(self) -> None:
        run, done = self._run, self._progress
        if run.loop:
            self._say("heading", f"Iteration {done.iterations + 1} of {run.max_iterations} ({self._used()} so far)")
        files.write(self._session.files.task, briefing.task_state(run, done))
        result = self._answer()
        done.iterations += 1
        done.report = masked.whole(result.text)[-_MAX_REPORT:]
        if result.ending == "max_turns" and not run.loop:
            raise Ended("iteration cap", result.text)
        if result.ending == "completed" and (not run.loop or briefing.says_complete(run, result.text)):
            raise Ended("complete", self._totals())
        if done.iterations >= run.max_iterations:
            raise Ended("iteration cap", f"no {run.marker} after {text.count(done.iterations, 'iteration')}")
        state = fingerprint.of(self._session)
        done.stalled = done.stalled + 1 if state in done.worktrees else 0
        done.worktrees = [*done.worktrees[-10:], state]
        if done.stalled >= MAX_STALLED:
            raise Ended("no progress", f"{MAX_STALLED} iterations in a row changed nothing in the worktree")
        self._save()

    def _answer(self) -> headless.Result:
        """See one iteration through, however many starts of Claude Code that takes."""
        failures = 0
        while True:
            attempt = self._attempt()
            result = attempt.result
            if result and result.ending == "budget_exhausted":
                raise self._over_budget()
            if result and result.ending in ("completed", "max_turns"):
                if not attempt.replies:  # a command that Claude Code answers itself, or a hook that refused the prompt
                    raise Ended("error", f"the prompt never reached the model: {result.text}")
                return result
            if result and result.http_status == 429 and attempt.reset and attempt.reset > time.time():
                self._sleep_until(attempt.reset)
                failures = 0
                continue
            by_api = bool(result and result.ending == "api_error")
            problem = (result and (result.text or result.ending)) or attempt.complaint
            # An outage that follows some work is a new one. The same refusal after each reply is not.
            passing = by_api and result is not None and _may_pass(result.http_status)
            failures = 1 if passing and attempt.replies else failures + 1
            if failures > (len(BACK_OFF) if passing else TRIES_OF_A_REFUSAL - 1):
                raise Ended("API error" if by_api else "error", problem.removeprefix("API Error: "))
            self._say("trouble", f"{narration.brief(problem)}\nTrying again in {BACK_OFF[failures - 1]} s")
            self._pause(BACK_OFF[failures - 1])

    def _attempt(self) -> Attempt:
        self._tick()
        spending.settle(self._settings, self._progress)
        if self._run.budget_usd and self._progress.usd >= self._run.budget_usd:
            raise self._over_budget()
        conversation = status.read(self._session).conversation
        exists = bool(folders.transcript(conversation, isolation.of(self._session).claude_dir))
        if exists and self._progress.briefed:
            prompt = briefing.continuation(self._run, self._progress)
        else:
            prompt = briefing.opening(self._run, self._progress, knows_project=self._trusted)
        command = [*self._claude, *self._arguments(), *program.conversation_arguments(conversation, exists=exists)]
        hooks = events.Follower(self._session.files.events)
        with Process(command, self._session.worktree) as claude:
            attempt = self._converse(claude, hooks, prompt)
        if not attempt.result:
            code = claude.exit_code or 0
            how = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
            attempt.complaint = f"Claude Code {how} before it answered. {attempt.complaint}"
        if not (attempt.result and attempt.result.ending == "completed"):
            self._tick()  # it may have ended because of a signal that we were sent too
        return attempt

    def _arguments(self) -> list[str]:
        session, budget = self._session, self._run.budget_usd
        return [
            *headless.STREAMING,
            *permissions.arguments(session.claude_args, sandboxed=not isolation.of(session).trusted),
            *([] if self._trusted else permissions.distrusting_arguments(session.worktree, session.repo)),
            # This cap is on what one process spends, whatever the conversation has cost before.
            *(["--max-budget-usd", f"{max(budget - self._progress.usd, 1e-6):.6f}"] if budget else []),
        ]

    def _converse(self, claude: Process, hooks: events.Follower, prompt: bytes) -> Attempt:
        attempt, meter = Attempt(), spending.Meter(self._progress)
        deadline: float | None = time.monotonic() + _START_SECONDS
        claude.send(headless.GREETING)
        for line in claude.lines():
            if line is None:
                if not self._see_to(attempt.background, claude):
                    break
                self._tick()
                if deadline and time.monotonic() > deadline:
                    raise Ended("error", f"Claude Code did not start within {_START_SECONDS} s")
            elif line.is_stderr or not (event := parse_object(line.data)):
                attempt.complaint = narration.brief(line.data.decode(errors="replace"))
                if attempt.complaint not in self._complaints:  # it gives the same warnings at each start
                    self._complaints.append(attempt.complaint)
                    self._say("trouble", attempt.complaint)
            elif deadline and event.get("type") == "control_response":
                self._require_guard(hooks)
                claude.send(prompt)
                deadline = None
            elif event.get("type") == "control_request":
                claude.send(permissions.answer(event, self._session.worktree))
            else:
                self._take(event, attempt, meter)
        return attempt

    def _require_guard(self, hooks: events.Follower) -> None:
        """With `-p`, Claude Code drops settings that it dislikes and goes on. Ours hold the guard and these hooks."""
        where = self._session.files
        if not any(event.get("hook_event_name") == "SessionStart" for event in hooks.read()):
            is_news = not where.unguarded.exists()
            hook_check.lack(where, why := hook_check.NoHooks())
            if is_news:
                self._say("trouble", f"Working on, as guard.allowUnguarded is set, with {why.problem}")

    def _take(self, event: Json, attempt: Attempt, meter: spending.Meter) -> None:
        background = attempt.background
        if headless.begins_turn(event):
            attempt.result = None
            background.woke()
        if event.get("type") == "result":  # background tasks can lead to more than one
            result = attempt.result = headless.result(event)
            meter.bill(result)
            self._save()
            finished = result.ending != "completed" or briefing.says_complete(self._run, result.text)
            background.answered(time.monotonic(), finished=finished, waiting=briefing.WAITING in result.text)
            if background.is_awaited:
                self._say("output", f"Waiting for {text.count(len(background.kinds), 'background task')}")
        elif event.get("type") == "rate_limit_event":
            attempt.reset = limits.reset_of(part(event, "rate_limit_info"))
        elif (kinds := headless.background_tasks(event)) is not None:
            background.changed(kinds, time.monotonic())
        elif meter.count(event):
            attempt.replies += 1
            self._progress.briefed = True
            self._save()
        for kind, words in narration.remarks(event, self._session.worktree):
            self._say(kind, words)

    def _see_to(self, background: Background, claude: Process) -> bool:
        """Returns whether Claude Code may go on."""
        match background.step(time.monotonic(), can_ask=claude.is_listening):
            case "leave":
                claude.end_input()
            case "ask":
                self._say("output", "Asking the agent whether it still waits for them")
                claude.send(briefing.about_background())
            case "stop":
                self._say("output", "Stopping what the agent left running in the background")
                return False
        return True

    def _tick(self) -> None:
        if self._signal == signal.SIGINT:
            raise Ended("interrupted", "Ctrl-C was pressed")
        if self._signal:
            raise Suspended
        budget = self._run.budget_usd
        if budget and spending.went_past(budget, self._settings, self._progress, self._proxied):
            raise self._over_budget()
        timeout = self._run.timeout_seconds
        if timeout and time.monotonic() - self._started >= timeout:
            what = "its set-up was not" if set_up_seconds(self._session.files) >= timeout else "not"
            raise Ended("timeout", f"{what} finished after {spec.duration(timeout)}")
        if time.monotonic() - self._saved >= _SAVE_SECONDS:
            self._save()

    def _sleep_until(self, reset: float) -> None:
        """The run's clock stands still meanwhile."""
        self._say("trouble", f"Usage limit reached; going on at {text.clock(reset)}")
        files.write(self._session.files.limit, str(reset))
        self._save()
        try:
            while time.time() < reset + _AFTER_RESET_SECONDS and not self._signal:
                time.sleep(0.2)
        finally:
            self._started = time.monotonic() - self._progress.seconds
            self._session.files.limit.unlink(missing_ok=True)

    def _pause(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            self._tick()
            time.sleep(0.05)

    def _save(self) -> None:
        self._saved = time.monotonic()
        self._progress.seconds = self._saved - self._started
        with log.suppress(OSError):  # a full disk must not end the run; the next tick tries again
            progress.write(self._session, self._progress)

    def _over_budget(self) -> Ended:
        return Ended("budget", f"spent {spec.dollars(self._progress.usd)} of {spec.dollars(self._run.budget_usd or 0)}")

    def _totals(self) -> str:
        return f"{text.count(self._progress.iterations, 'iteration')}, {self._used()}"

    def _used(self) -> str:
        """Claude Code makes up a price for a local model, which matters only to a budget."""
        is_priced = self._run.budget_usd or self._session.llm == "claude"
        return spec.duration(self._progress.seconds) + (f", {spec.dollars(self._progress.usd)}" if is_priced else "")

    def _say(self, kind: narration.Kind, words: str) -> None:
        logs.append(self._session, self._settings.logs, words)
        with contextlib.suppress(OSError):  # the window has gone
            os.write(1, f"{os.linesep * (kind == 'heading')}\x1b[{_STYLES[kind]}m{words}\x1b[0m\n".encode())


def _may_pass(http_status: int | None) -> bool:
    return http_status is None or http_status >= 500 or http_status in _PASSING_STATUSES


def main(session_id: str, claude: Sequence[str]) -> int:
    session = store.get(session_id)
    assert session, "the launcher names a session that exists"
    if not progress.read(session).ending:
        session.files.outcome.unlink(missing_ok=True)
    loop = Loop(config.load(), session, claude)
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, loop.interrupt)
    if not (ending := loop.work()):
        return 1
    files.write(session.files.outcome, str(ending))
    return 0 if ending.state is State.DONE else 1
