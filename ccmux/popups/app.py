"""Actions: each runs in a thread of its own, so that a slow one holds up no other, and talks through these methods."""

import asyncio
import io
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from typing import Any, NamedTuple, TypeVar

from rich.text import Text
from textual import events
from textual.app import App
from textual.screen import Screen

from ccmux import text
from ccmux.errors import CcmuxError
from ccmux.popups import dialogs, theme
from ccmux.popups.keyboard import Keyboard
from ccmux.popups.widgets import Line
from ccmux.reporter import Reporter
from ccmux.system import log

Item = TypeVar("Item")
Result = TypeVar("Result")
Value = TypeVar("Value")

_PAUSE_SECONDS = 0.8  # a question that comes late waits for such a pause in the typing


class Action(NamedTuple):
    key: str  # enter, tab, ctrl+LETTER or a digit: letters go to the filter. With none, it is only in the list
    label: str
    method: str | Callable[..., object]  # a method's name, or a function that is given the popup first
    needs_item: bool = True  # it is given the selected item
    help: str = ""  # for the list of actions
    many: bool = False  # it is given a list: the marked items, or else the selected one
    when: Callable[[Any], object] | None = None  # the items for which it is offered
    footer: bool = True


def explain(error: Exception) -> str:
    """Log it, and return what the user is told."""
    log.failure(error)
    is_known = isinstance(error, CcmuxError | OSError)
    return str(error) if is_known else f"unexpected {type(error).__name__}: {error}; see {log.path()}"


class _Reporter(Reporter):
    def __init__(self, popup: "ActionApp[Any]") -> None:
        super().__init__()
        self._popup = popup

    def progress(self, line: str) -> None:
        self._popup.say(line)

    def advance(self, label: str, done: int, total: int) -> None:
        self._popup.say(f"{label} {done:,}/{total:,}")

    def confirm(self, question: str, detail: str = "") -> bool:
        return self._popup.confirm(question, detail)

    def offer(self, question: str, detail: str = "") -> bool | None:
        return self._popup.show(lambda: dialogs.Confirm(question, detail))


class ActionApp(App[Result]):
    """Keys wait from an action's start until it shows a dialog, says something or ends: they may be for the dialog."""

    CSS = theme.CSS
    ENABLE_COMMAND_PALETTE = False

    def __init__(self) -> None:
        for name in ("COLUMNS", "LINES"):  # if the tmux server has these, Textual believes them over a popup's size
            os.environ.pop(name, None)
        super().__init__(ansi_color=True)  # else NO_COLOR makes it black on black
        self.error_console.quiet = True  # its crash report shows every local, unmasked
        self.theme = theme.THEME
        self.keyboard = Keyboard(self)
        self._notice = Line(id="notice")
        self._actors: list[threading.Thread] = []
        self._own = threading.local()
        self._failed = self._hung_up = False
        self._crash: BaseException | None = None

    # What an action can do

    @property
    def reporter(self) -> Reporter:
        """Each action has its own, and so its own notes."""
        reporter: Reporter = vars(self._own).setdefault("reporter", _Reporter(self))
        return reporter

    def confirm(self, question: str, detail: str = "") -> bool:
        return bool(self.show(lambda: dialogs.Confirm(question, detail)))

    def ask(self, question: str, default: str = "", *, lines: bool = False, detail: str = "") -> str | None:
        """None if the user cancels."""
        return self.show(lambda: dialogs.Ask(question, default, lines=lines, detail=detail))

    def choose(self, question: str, choices: Sequence[Sequence[str]]) -> int | None:
        """The place of the one that is picked from a searchable list. Each choice is a row of cells."""
        return self.show(lambda: dialogs.Choose(question, choices))

    def show(self, screen: Callable[[], Screen[Value]]) -> Value | None:
        """Open a dialog or a whole screen, and wait for what it is dismissed with."""
        answer: Future[Value | None] = Future()
        actor = threading.current_thread()

        def answered(value: Value | None) -> None:
            if actor in self._actors:
                self.keyboard.hold(actor)
            answer.set_result(value)

        async def push() -> None:
            is_covered = len(self.screen_stack) > 1 and isinstance(self.screen, dialogs.Dialog)
            if is_covered or self.keyboard.is_busy(actor, _PAUSE_SECONDS):
                asyncio.get_running_loop().call_later(0.1, self.call_later, push)  # see `on_resize`
                return
            self.keyboard.hold(actor)
            await self.push_screen(shown := screen(), answered)
            shown.call_after_refresh(self.keyboard.release, actor)

        self.call_later(push)
        while not wait([answer], 0.2).done:
            if self._hung_up or not self.is_running:
                return None
        return answer.result()

    def each(self, items: Iterable[Item], job: Callable[[Item], Value]) -> list[Value]:
        """One that fails does not stop the rest. The failures are raised together at the end."""
        results, failures = [], []
        for item in items:
            try:
                results.append(job(item))
            except CcmuxError as error:
                failures.append(error)
        if failures:
            raise CcmuxError("\n".join([*map(str, failures), *["The rest worked."] * bool(results)]))
        return results

    def done(self, headline: str) -> None:
        self.say("\n  ".join([headline, *self.reporter.take_notes()]))

    def say(self, message: str) -> None:
        """Say this before anything slow: it also lets the user go on with other things."""
        self.call_later(self._tell, message, False)
        self.call_later(self.keyboard.release, threading.current_thread())

    def leave(self, result: Result) -> None:
        """Close the popup. `run` returns the result."""
        self.call_later(self.exit, result)

    def suspended(self, function: Callable[[], Value]) -> Value:
        """Give the terminal to a function, such as one that runs an editor."""
        done: Future[Value] = Future()

        def call() -> None:
            with self.suspend():  # it does not resume after an exception
                try:
                    done.set_result(function())
                except Exception as error:
                    done.set_exception(error)

        self.call_from_thread(call)
        return done.result()

    def guarded(self, job: Callable[[], Any]) -> None:
        """Run a job, and show what it raises."""
        try:
            job()
        except Exception as error:
            self.call_later(self._tell, "\n  ".join([explain(error), *self.reporter.take_notes()]), True)

    def act(self, *jobs: Callable[[], Any]) -> None:
        """Start an action, from the screen's thread. Each job runs, whether or not the one before has failed."""

        def work() -> None:
            for job in jobs:
                self.guarded(job)
            self.call_later(self.keyboard.release, actor)

        actor = threading.Thread(target=work)
        self._actors = [*filter(threading.Thread.is_alive, self._actors), actor]
        self._tell("", False, over_failure=True)
        self.keyboard.hold(actor)
        actor.start()

    # The screen

    def run(self, **options: Any) -> Result | None:
        before = signal.signal(signal.SIGHUP, self._hang_up)
        try:
            result = super().run(**options)
        finally:
            self._see_actions_through()
            signal.signal(signal.SIGHUP, before)
        if self._crash or self.return_code:
            raise self._crash or RuntimeError("Textual has stopped on an error")
        return result

    def bell(self) -> None:
        """Textual rings it while it handles a crash, which is its one public call there. `run` raises the error."""
        if self.return_code:
            self._crash = self._crash or sys.exception()
        super().bell()

    def on_compose(self) -> None:
        sys.stdout = io.TextIOWrapper(io.BytesIO(), "utf-8")  # Textual's stand-in has no encoding, which libtmux needs

    def on_mount(self) -> None:
        self.run_worker(self.keyboard.deliver(self._handle))

    def on_resize(self, event: events.Resize) -> None:
        """Textual passes it on by a timer, which it drops if we were held up for as long, and then never sets again."""
        for screen in self.screen_stack[-1:]:
            screen.post_message(events.Resize(event.size, event.virtual_size))

    def intercept(self, key: str) -> bool:
        """Take a key before the field that has the focus does."""
        return False

    async def _handle(self, event: events.Event) -> None:
        if not (isinstance(event, events.Key) and self.intercept(event.key)):
            await super().on_event(event)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.keyboard.take(event)
        else:
            await super().on_event(event)

    def last_words(self) -> None:
        """Called when the screen has gone, also if its terminal went first."""

    def _see_actions_through(self) -> None:
        """One may be closing the very window that we run in."""
        for actor in self._actors:
            actor.join()
        self.last_words()

    def _hang_up(self, *_: object) -> None:
        """Leave without Textual 8's help: on the SIGCONT that comes with a hang-up, its threads can spin for ever."""

        def leave() -> None:
            self._see_actions_through()
            os._exit(128 + signal.SIGHUP)

        self._hung_up = True
        threading.Thread(target=leave).start()

    def _tell(self, message: str, failed: bool, *, over_failure: bool = False) -> None:
        """One action's progress does not wipe out another's failure."""
        if failed or over_failure or not self._failed:
            self._failed = failed
            self._notice.show(Text(text.plain(message), "bold red" if failed else ""))
            self._notice.display = bool(message)
