"""A list, a filter and a preview: what every popup is.

A subclass sets the constants and overrides the methods under "What a popup provides". Those are plain blocking
functions. All but the first `load` run in threads, and so does each action, which may call the methods of
`ActionApp`. Whatever they raise is shown, and stays until the next action or Esc.
"""

import threading
from collections.abc import Collection, Sequence
from typing import ClassVar, Generic, NamedTuple, TypeVar

from rich.console import RenderableType
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Container, Horizontal
from textual.strip import Strip

from ccmux import text
from ccmux.display.columns import Column
from ccmux.errors import CcmuxError
from ccmux.popups import dialogs
from ccmux.popups.app import Action, ActionApp
from ccmux.popups.jobs import Latest
from ccmux.popups.widgets import Cell, KeyHints, Line, Preview, Table, key_name, lines_of

__all__ = ["Action", "Cell", "Column", "Popup"]

Item = TypeVar("Item")
Result = TypeVar("Result")

FIRST_ROWS = 100
_MOVES = {"up": -1, "down": 1, "ctrl+up": -10, "ctrl+down": 10, "ctrl+home": -(10**9), "ctrl+end": 10**9}


class _Row(NamedTuple, Generic[Item]):
    item: Item
    key: str
    cells: Sequence[Cell]
    words: str


class Popup(ActionApp[Result], Generic[Item, Result]):
    HEADING: ClassVar[str]
    COLUMNS: ClassVar[Sequence[Column]]
    ACTIONS: ClassVar[Sequence[Action]] = ()
    EMPTY: ClassVar[str] = "Nothing to show."
    REFRESH_SECONDS: ClassVar[float | None] = None

    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (150, "-wide")]  # noqa: RUF012

    def __init__(self, typed: str = "") -> None:
        super().__init__()
        self.typed = typed  # what is in the filter
        self.marks: set[str] = set()
        self.preview_from_end = False
        self.first_key: str | None = None  # pressed as the popup opens
        self.first_item: str | None = None  # what identifies the item that it opens on
        self.back_to_top = False  # with the next load, in place of staying on its item
        self._table, self._preview = Table(self.COLUMNS), Preview()
        self._count, self._hints = Line(id="count"), KeyHints([], id="keys")
        self._rows: list[_Row[Item]] = []
        self._shown: list[_Row[Item]] = []
        self._found: Collection[str] = ()
        self._previewed: object = None
        self._laid_out: tuple[RenderableType, int, list[Strip]] = ("", 0, [])
        self._complete, self._loading = False, threading.Lock()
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

    def subject(self, item: Item) -> object:
        """What the preview is of. When that changes, the place that the user has scrolled to is forgotten."""
        return self.identify(item)

    def previewed(self, item: Item) -> None:
        """Called on the screen's thread, when the item's preview has been put in view."""

    def is_stale(self) -> bool:
        """Whether to load the items again. It is asked on the screen's thread, every `REFRESH_SECONDS`."""
        return True

    def hints(self, offered: Sequence[Action]) -> list[tuple[str, str]]:
        """The footer's keys and labels."""
        return [*((one.key, one.label) for one in offered if one.key and one.footer), ("escape", "quit")]

    # What an action can do, besides

    @property
    def selected(self) -> Item | None:
        row = self._selected()
        return row.item if row else None

    def select(self, key: str) -> None:
        """Move the cursor to the item that is identified so, loading the items first."""
        self._load()
        self.call_later(self._point_to, key)

    def reload(self) -> None:
        """Load the items again. This follows every action anyway."""
        self._loader.submit(self._load)

    def turn_page(self) -> bool:
        """Scroll to what the preview has not yet had in view. False if it has all been."""
        return self.call_from_thread(self._preview.turn_page)

    def toggle_mark(self, item: Item) -> None:
        self.marks ^= {self.identify(item)}
        self.call_later(lambda: self._point_at(self._table.cursor + 1))

    def pick_action(self) -> None:
        item = self.selected
        actions = [action for action in self._offered(item) if action.method != "pick_action"]
        at = self.choose("Actions", [(one.label, key_name(one.key), one.help) for one in actions])
        if at is not None:
            self._perform(actions[at], item)

    # The screen

    def compose(self) -> ComposeResult:
        with Horizontal(id="top"):
            yield Line(Text(f"{self.HEADING} ›", "bold"), id="heading")
            self._field = dialogs.Field(self.typed, "type to filter")  # one with a value needs a running app
            yield self._field
            yield self._count
        yield Container(self._table, self._preview, id="body")
        yield self._notice
        yield self._hints

    def on_mount(self) -> None:
        self.guarded(lambda: self._take(self._load_rows(FIRST_ROWS), False))
        if self.first_item:
            self._point_to(self.first_item)
            self.call_after_refresh(lambda: self._table.point_at(self._table.cursor, reveal=True))
        self.call_after_refresh(self.reload)
        if self.first_key:
            self._press(self.first_key)
        if self.REFRESH_SECONDS:
            self.set_interval(self.REFRESH_SECONDS, self._tick)

    def intercept(self, key: str) -> bool:
        return key.isdigit() and not self._field.entered and self._press(key)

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
        item = self.selected
        if action := next((action for action in self._offered(item) if key and action.key == key), None):
            self.act(lambda: self._perform(action, item), self._load, lambda: self.call_later(self._request_preview))
        elif len(key) > 1 and any(action.key == key for action in self.ACTIONS):
            self.bell()
        elif key in _MOVES:
            self._point_at(self._table.cursor + _MOVES[key])
        elif key in ("pageup", "pagedown"):
            lines = max(1, self._preview.size.height - 1)
            self._preview.scroll_relative(y=lines if key == "pagedown" else -lines, animate=False)
        elif key == "escape" and self._failed:
            self._tell("", False, over_failure=True)
        elif key == "escape" and self.marks:
            self.marks = set()
            self.reload()
        elif key in ("escape", "ctrl+c"):
            self.exit()
        else:
            return False
        return True

    def _offered(self, item: Item | None) -> list[Action]:
        return [
            action
            for action in self.ACTIONS
            if not action.needs_item or (item is not None and (not action.when or action.when(item)))
        ]

    def _perform(self, action: Action, item: Item | None) -> None:
        arguments: list[object] = [item] if action.needs_item else []
        if action.many:
            arguments = [[row.item for row in self._rows if row.key in self.marks] or [item]]
            self.marks = set()
        if isinstance(action.method, str):
            getattr(self, action.method)(*arguments)
        else:
            action.method(self, *arguments)

    def _load(self) -> None:
        with self._loading:  # or an older list could overtake a newer
            self.call_later(self._take, self._load_rows(None), True)

    def _tick(self) -> None:
        if not self._loader.busy and self.is_stale():
            self.reload()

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
        self._narrow(None if self.back_to_top else self._selected())
        self.back_to_top = False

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
        words = self.typed.casefold().split()
        self._shown = [row for row in self._rows if row.key in self._found or all(word in row.words for word in words)]
        instead = "Nothing matches." if self._rows else self.EMPTY if self._complete else "Loading…"
        self._table.show([row.cells for row in self._shown], instead)
        self._count.show(Text(f"{len(self._shown):,}/{len(self._rows):,}", "dim"))
        places = (at for at, row in enumerate(self._shown) if keep and row.key == keep.key)
        self._point_at(next(places, self._table.cursor if keep else 0))

    def _selected(self) -> _Row[Item] | None:
        return self._shown[self._table.cursor] if self._table.cursor < len(self._shown) else None

    def _point_at(self, index: int) -> None:
        self._table.point_at(index)
        self._hints.offer(self.hints(self._offered(self.selected)))
        self._request_preview()

    def _point_to(self, key: str) -> None:
        self._point_at(next((at for at, row in enumerate(self._shown) if row.key == key), self._table.cursor))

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
            now, shown = self._selected(), (from_end, row and self.subject(row.item))
            if key == (now.key if now else None):
                self._preview.show(lines, fresh=shown != self._previewed, from_end=from_end)
                self._previewed = shown
                if row and lines:
                    self.previewed(row.item)

        if width:
            self._previewer.submit(render)
