"""A list, a filter and a preview: what every popup is.

A subclass sets the constants and overrides the methods under "What a popup provides". Those are plain blocking
functions. All but the first `load` run in threads, and so does each action, which may call the methods under
"What an action can do". Whatever they raise is shown, and stays until the next action or Esc.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future, wait
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from rich.console import RenderableType
from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.containers import Container, Horizontal
from textual.screen import Screen
from textual.strip import Strip

from ccmux import text
from ccmux.display.columns import Column
from ccmux.errors import CcmuxError
from ccmux.popups import dialogs, look
from ccmux.popups.jobs import Latest
from ccmux.popups.widgets import Cell, KeyHints, Line, Preview, Table, lines_of
from ccmux.reporter import Reporter
from ccmux.system import log

__all__ = ["Action", "Cell", "Column", "Popup"]

Item = TypeVar("Item")
Result = TypeVar("Result")
Value = TypeVar("Value")

FIRST_ROWS = 100
_MOVES = {"up": -1, "down": 1, "ctrl+up": -10, "ctrl+down": 10, "ctrl+home": -(10**9), "ctrl+end": 10**9}


class Action(NamedTuple):
    key: str  # enter, tab or ctrl+LETTER: plain letters go to the filter
    label: str
    method: str  # it is given the selected item, unless `needs_item` is off
    needs_item: bool = True


class _Row(NamedTuple, Generic[Item]):
    item: Item
    key: str
    cells: Sequence[Cell]
    words: str


class _Reporter(Reporter):
    def __init__(self, popup: "Popup[Any, Any]") -> None:
        super().__init__()
        self._popup = popup

    def progress(self, line: str) -> None:
        self._popup.say(line)

    def confirm(self, question: str, detail: str = "") -> bool:
        return self._popup.confirm(question, detail)


class Popup(App[Result], Generic[Item, Result]):
    HEADING: ClassVar[str]
    COLUMNS: ClassVar[Sequence[Column]]
    ACTIONS: ClassVar[Sequence[Action]] = ()
    EMPTY: ClassVar[str] = "Nothing to show."
    REFRESH_SECONDS: ClassVar[float | None] = None

    CSS = look.CSS
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (150, "-wide")]  # noqa: RUF012

    def __init__(self, typed: str = "") -> None:
        for name in ("COLUMNS", "LINES"):  # if the tmux server has these, Textual believes them over a popup's size
            os.environ.pop(name, None)
        super().__init__(ansi_color=True)  # else NO_COLOR makes it black on black
        self.theme = look.THEME
        self.typed = typed  # what is in the filter
        self.reporter = _Reporter(self)
        self.preview_from_end = False
        self.first_key: str | None = None  # pressed as the popup opens
        self._table, self._preview = Table(self.COLUMNS), Preview()
        self._count, self._notice = Line(id="count"), Line(id="notice")
        self._rows: list[_Row[Item]] = []
        self._shown: list[_Row[Item]] = []
        self._found: Collection[str] = ()
        self._previewed: str | None = None
        self._laid_out: tuple[RenderableType, int, list[Strip]] = ("", 0, [])
        self._actor: threading.Thread | None = None
        self._complete = self._acting = self._failed = self._hung_up = False
        self._loader, self._searcher, self._previewer = (Latest(self.guarded) for _ in range(3))

    # What a popup provides

    def load(self, limit: int | None) -> Sequence[Item]:
        """The items, in order. Before the first frame `limit` is set: return that many at most, and be quick."""
        raise NotImplementedError

    def identify(self, item: Item) -> str:
        """What stays the same about an item from one load to the next."""
        raise NotImplementedError

    def cells(self, item: Item) -> Sequence[Cell]:
        raise NotImplementedError

    def preview(self, item: Item) -> RenderableType:
        raise NotImplementedError

    def words(self, item: Item) -> str:
        """What the filter matches besides the cells."""
        return ""

    def search(self, typed: str) -> Collection[str]:
        """A slower search. The items that it identifies join those that the filter has matched."""
        return ()

    # What an action can do

    def confirm(self, question: str, detail: str = "") -> bool:
        return bool(self._answer(lambda: dialogs.Confirm(question, detail)))

    def ask(self, question: str, default: str = "") -> str | None:
        """None if the user cancels."""
        return self._answer(lambda: dialogs.Ask(question, default))

    def done(self, headline: str) -> None:
        self.say("\n  ".join([headline, *self.reporter.take_notes()]))

    def say(self, message: str) -> None:
        self.call_later(self._tell, message, False)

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

    @property
    def selected(self) -> Item | None:
        row = self._selected()
        return row.item if row else None

    def reload(self) -> None:
        """Load the items again. This follows every action anyway."""
        self._loader.submit(lambda: self.call_later(self._take, self._load_rows(None), True))

    # The screen

    def run(self, **options: Any) -> Result | None:
        before = signal.signal(signal.SIGHUP, self._hang_up)
        try:
            return super().run(**options)
        finally:
            self._see_action_through()
            signal.signal(signal.SIGHUP, before)

    def _see_action_through(self) -> None:
        """It may be closing the very window that we run in."""
        if self._actor:
            self._actor.join()

    def _hang_up(self, *_: object) -> None:
        """Leave without Textual 8's help: on the SIGCONT that comes with a hang-up, its threads can spin for ever."""

        def leave() -> None:
            self._see_action_through()
            os._exit(128 + signal.SIGHUP)

        self._hung_up = True
        threading.Thread(target=leave).start()

    def compose(self) -> ComposeResult:
        with Horizontal(id="top"):
            yield Line(Text(f"{self.HEADING} ›", "bold"), id="heading")
            self._field = dialogs.Field(self.typed, "type to filter")  # one with a value needs a running app
            yield self._field
            yield self._count
        yield Container(self._table, self._preview, id="body")
        yield self._notice
        hints = [(action.key, action.label) for action in self.ACTIONS]
        yield KeyHints([*hints, ("escape", "quit")], id="keys")

    def on_mount(self) -> None:
        # Textual's stand-in for stdout has no encoding, and libtmux 0.62 asks for it when it is imported.
        vars(sys.stdout).setdefault("encoding", "utf-8")
        self.guarded(lambda: self._take(self._load_rows(FIRST_ROWS), False))
        self.call_after_refresh(self.reload)
        if self.first_key:
            self._press(self.first_key)
        if self.REFRESH_SECONDS:
            self.set_interval(self.REFRESH_SECONDS, self._tick)

    def on_key(self, event: events.Key) -> None:
        if self._press(event.key):
            event.prevent_default()

    def on_click(self, event: events.Click) -> None:
        if event.widget and event.widget.id == "keys":
            self._press(event.style.meta.get("key", ""))

    def on_input_changed(self) -> None:
        self._follow_filter()

    def on_table_clicked(self, event: Table.Clicked) -> None:
        self._point_at(event.index)
        if event.twice:
            self._press("enter")

    def on_preview_resized(self) -> None:
        self._request_preview()

    async def action_quit(self) -> None:
        self._press("ctrl+c")

    def _press(self, key: str) -> bool:
        if len(self.screen_stack) > 1:
            return False
        self._follow_filter()  # a quick typist's Enter overtakes the news that the filter has changed
        if action := next((action for action in self.ACTIONS if action.key == key), None):
            self._start(action)
        elif key in _MOVES:
            self._point_at(self._table.cursor + _MOVES[key])
        elif key in ("pageup", "pagedown"):
            lines = max(1, self._preview.size.height - 1)
            self._preview.scroll_relative(y=lines if key == "pagedown" else -lines, animate=False)
        elif key == "escape" and self._failed:
            self._tell("", False)
        elif key in ("escape", "ctrl+c"):
            self.exit()
        else:
            return False
        return True

    def _start(self, action: Action) -> None:
        row = self._selected()
        if self._acting or (action.needs_item and not row):
            self.bell()
            return
        arguments = [row.item] if row and action.needs_item else []

        def act() -> None:
            self.guarded(lambda: getattr(self, action.method)(*arguments))
            self._acting = False
            self.call_later(self._request_preview)
            self.reload()

        self._acting = True
        self._tell("", False)
        self._actor = threading.Thread(target=act)
        self._actor.start()

    def _answer(self, dialog: Callable[[], Screen[Value]]) -> Value | None:
        answer: Future[Value | None] = Future()

        def show() -> None:
            self.push_screen(dialog(), answer.set_result)

        self.call_later(show)
        while not wait([answer], 0.2).done:
            if self._hung_up or not self.is_running:
                return None
        return answer.result()

    def guarded(self, job: Callable[[], Any]) -> None:
        """Run a job, and show what it raises."""
        try:
            job()
        except Exception as error:
            log.failure(error)
            known = isinstance(error, CcmuxError | OSError)
            said = str(error) if known else f"unexpected {type(error).__name__}: {error}; see {log.path()}"
            self.call_later(self._tell, "\n  ".join([said, *self.reporter.take_notes()]), True)

    def _tell(self, message: str, failed: bool) -> None:
        self._failed = failed
        self._notice.show(Text(text.plain(message), "bold red" if failed else ""))
        self._notice.display = bool(message)

    def _tick(self) -> None:
        if not self._loader.busy:
            self.reload()
        if not self._previewer.busy:
            self._request_preview()

    def _load_rows(self, limit: int | None) -> list[_Row[Item]]:
        rows = []
        for item in self.load(limit):
            cells = self.cells(item)
            rows.append(
                _Row(item, self.identify(item), cells, " ".join([*map(str, cells), self.words(item)]).casefold())
            )
        return rows

    def _take(self, rows: list[_Row[Item]], complete: bool) -> None:
        if complete and not self._complete:
            self._search()
        self._rows, self._complete = rows, complete
        self._narrow(self._selected())

    def _follow_filter(self) -> None:
        if self._field.entered != self.typed:
            self.typed, self._found = self._field.entered, ()
            self._narrow(None)
            self._search()

    def _search(self) -> None:
        typed = self.typed

        def take(found: Collection[str]) -> None:
            if found and typed == self.typed:
                self._found = found
                self._narrow(self._selected())

        if typed.strip():
            self._searcher.submit(lambda: self.call_later(take, set(self.search(typed))))

    def _narrow(self, keep: _Row[Item] | None) -> None:
        """The cursor stays on its item when the rows move, so that a key never hits another than the one in view."""
        words, before = self.typed.casefold().split(), self._selected()
        self._shown = [row for row in self._rows if row.key in self._found or all(word in row.words for word in words)]
        instead = "Nothing matches." if self._rows else self.EMPTY if self._complete else "Loading…"
        self._table.show([row.cells for row in self._shown], instead)
        self._count.show(Text(f"{len(self._shown):,}/{len(self._rows):,}", "dim"))
        places = (at for at, row in enumerate(self._shown) if keep and row.key == keep.key)
        self._table.point_at(next(places, self._table.cursor if keep else 0))
        after = self._selected()
        if not self.REFRESH_SECONDS or (before and before.key) != (after and after.key):
            self._request_preview()

    def _selected(self) -> _Row[Item] | None:
        return self._shown[self._table.cursor] if self._table.cursor < len(self._shown) else None

    def _point_at(self, index: int) -> None:
        self._table.point_at(index)
        self._request_preview()

    def _lay_out(self, content: RenderableType, width: int) -> list[Strip]:
        if content is not self._laid_out[0] or width != self._laid_out[1]:
            self._laid_out = (content, width, lines_of(content, width))
        return self._laid_out[2]

    def _request_preview(self) -> None:
        row, width = self._selected(), self._preview.scrollable_content_region.width
        key = row.key if row else None

        def render() -> None:
            lines = []
            try:
                lines = self._lay_out(self.preview(row.item), width) if row else []
            except (CcmuxError, OSError) as error:
                lines = lines_of(Text(text.plain(str(error)), "red"), width)
            finally:
                self.call_later(show, lines, self.preview_from_end)

        def show(lines: list[Strip], from_end: bool) -> None:
            now, shown = self._selected(), f"{from_end} {key}"
            if key == (now.key if now else None):
                self._preview.show(lines, fresh=shown != self._previewed, from_end=from_end)
                self._previewed = shown

        if width:
            self._previewer.submit(render)
