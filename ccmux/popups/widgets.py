"""The parts of a popup. The table and the preview draw only the lines in view, so their length costs nothing."""

from collections.abc import Sequence

from rich.console import Console, RenderableType
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from ccmux import text
from ccmux.display.columns import GAP, Column, fit, name_cut

Cell = str | Text

_COMFORTABLE = 24
_MEASURED_ROWS = 100
_MAX_PREVIEW_LINES = 20_000


def lines_of(content: RenderableType, width: int) -> list[Strip]:
    """Lay anything out, keeping its colours and nothing else that a terminal would obey. Safe in any thread."""
    console = Console(width=max(width, 1), markup=False, emoji=False, highlight=False, force_terminal=True)
    lines = console.render_lines(text.plain(content) if isinstance(content, str) else content, pad=False)
    strips = [_harmless(line) for line in lines[:_MAX_PREVIEW_LINES]]
    if left_out := len(lines) - len(strips):
        strips.append(Strip([Segment(f"… and {text.count(left_out, 'more line')}", Style(dim=True))]))
    return strips


def markdown(source: str) -> RenderableType:
    """Rich would leave out whatever looks like HTML, such as `List<T>`, or like a link's definition."""
    from markdown_it import MarkdownIt  # slow to load, and the first frame does without
    from rich.markdown import Markdown

    shown = Markdown("", code_theme="ansi_dark", hyperlinks=False)
    shown.parsed = MarkdownIt("js-default").disable(["reference", "entity"]).parse(source)  # &#x202e; reorders text
    return shown


def _harmless(segments: Sequence[Segment]) -> Strip:
    return Strip(
        Segment(text.plain(part.text), part.style.clear_meta_and_links() if part.style else Style())
        for part in segments
    )


def _one_line(cell: Cell) -> Text:
    if isinstance(cell, str):
        return Text(text.one_line(cell))
    return cell if cell.plain.isprintable() else Text(text.one_line(cell.plain), cell.style)


class Table(ScrollView, can_focus=False):
    class Clicked(Message):
        def __init__(self, index: int, twice: bool) -> None:
            super().__init__()
            self.index, self.twice = index, twice

    def __init__(self, columns: Sequence[Column]) -> None:
        super().__init__()
        self._columns = columns
        self._head = int(any(column.title for column in columns))  # how many lines the titles take
        self._rows: Sequence[Sequence[Cell]] = []
        self._widths: dict[int, int] | None = None
        self._instead = ""
        self.cursor = 0

    def show(self, rows: Sequence[Sequence[Cell]], instead: str) -> None:
        if (rows, instead) == (self._rows, self._instead):
            return
        is_resized = len(rows) != len(self._rows)
        self._rows, self._instead, self._widths = rows, instead, None
        self.virtual_size = Size(0, len(rows) + self._head)
        self.refresh(layout=is_resized)

    def point_at(self, index: int, reveal: bool = False) -> None:
        before, self.cursor = self.cursor, max(0, min(index, len(self._rows) - 1))
        if self.cursor != before or reveal:
            top = min(self.cursor, max(self.scroll_offset.y, self.cursor - max(self.size.height, 2) + 1 + self._head))
            self.scroll_to(y=top, animate=False, force=True)
            self.refresh()

    def on_resize(self) -> None:
        self._widths = None

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        self._widths = None
        super().watch_scroll_y(old_value, new_value)

    def on_click(self, event: events.Click) -> None:
        index = self.scroll_offset.y + event.y - self._head
        if event.y >= self._head and index < len(self._rows):
            self.post_message(self.Clicked(index, event.chain > 1))

    def render_line(self, y: int) -> Strip:
        index, width = self.scroll_offset.y + y - self._head, self.scrollable_content_region.width
        if not self._rows:
            line = Text(self._instead if y == self._head else "", "dim")
        elif y < self._head:
            line = self._line([Text(column.title, "bold") for column in self._columns], width)
        elif index < len(self._rows):
            line = self._line(self._rows[index], width)
            if index == self.cursor:  # without its colours, which can't be read in reverse on every background
                line = Text(line.plain, "reverse")
                line.align("left", width)
        else:
            line = Text()
        segments = Segment.apply_style(line.render(self.app.console), self.app.console.get_style(line.style))
        return _harmless(list(segments)).apply_style(self.rich_style).crop_extend(0, width, self.rich_style)

    def _line(self, cells: Sequence[Cell], room: int) -> Text:
        if self._widths is None:
            top = self.scroll_offset.y
            sample = [*self._rows[:_MEASURED_ROWS], *self._rows[max(top, _MEASURED_ROWS) : top + self.size.height]]
            wanted = [max(Text(str(cell)[:room]).cell_len for cell in column) for column in zip(*sample, strict=True)]
            wanted = [column.width or length for column, length in zip(self._columns, wanted, strict=True)]
            self._widths = fit(self._columns, wanted, room, _COMFORTABLE)
        parts = []
        for at, width in self._widths.items():
            part = _one_line(cells[at]).copy()
            if self._columns[at].is_name:
                part.plain = name_cut(part.plain, width)
            part.truncate(width, overflow="ellipsis")
            part.align("right" if self._columns[at].right else "left", width)
            parts.append(part)
        return Text(GAP).join(parts)


class Preview(ScrollView, can_focus=False):
    class Resized(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self._lines: list[Strip] = []
        self._seen = 0  # how many lines from the top have all been in view

    def show(self, lines: list[Strip], *, fresh: bool, from_end: bool) -> None:
        """Unless it is fresh, the place that the user has scrolled to is kept."""
        if lines == self._lines and not fresh:
            return
        follow = from_end and (fresh or self.scroll_offset.y >= self.max_scroll_y)
        self._lines, self._seen = lines, 0
        self.virtual_size = Size(0, len(lines))
        if follow or fresh:
            self.scroll_to(y=self.max_scroll_y if follow else 0, animate=False, force=True, immediate=True)
        self._take_stock()
        self.refresh()

    def turn_page(self) -> bool:
        """Show the first lines that have not been in view. False if there are none."""
        if self._seen >= len(self._lines):
            return False
        self.scroll_to(y=max(0, self._seen - (self.size.height > 1)), animate=False, force=True, immediate=True)
        return True

    def on_resize(self) -> None:
        self._take_stock()
        self.post_message(self.Resized())

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._take_stock()

    def _take_stock(self) -> None:
        top, bottom = self.scroll_offset.y, self.scroll_offset.y + self.size.height
        self._seen = max(self._seen, bottom) if top <= self._seen else self._seen
        below = len(self._lines) - bottom
        self.border_title = f"{text.count(below, 'more line')}: PgDn" if below > 0 else None

    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y
        line = self._lines[index] if index < len(self._lines) else Strip([])
        return line.apply_style(self.rich_style).crop_extend(0, self.size.width, self.rich_style)


class Line(Widget):
    """Text that is never read as markup."""

    def __init__(self, content: Text | None = None, id: str | None = None) -> None:
        super().__init__(id=id)
        self._content = content or Text()

    def show(self, content: Text) -> None:
        if content != self._content:
            self._content = content
            self.refresh(layout=True)

    def render(self) -> Text:
        return self._content


def key_name(key: str) -> str:
    return key.replace("ctrl+", "^").replace("escape", "esc")


class KeyHints(Line):
    """Keys and what they do, to click on. Textual's Footer hides what doesn't fit in one line; this wraps."""

    def __init__(self, hints: Sequence[tuple[str, str]], id: str) -> None:
        self._hints = hints
        super().__init__(self._wrapped(0), id)

    def offer(self, hints: Sequence[tuple[str, str]]) -> None:
        if hints != self._hints:
            self._hints = hints
            self.on_resize()

    def on_resize(self) -> None:
        self.show(self._wrapped(self.size.width))

    def _wrapped(self, width: int) -> Text:
        """Textual would part a key from its label, even at a no-break space."""
        lines: list[Text] = []
        for key, label in self._hints:
            hint = Text.assemble((key_name(key), "bold"), " ", label, meta={"key": key})
            if not lines or 0 < width < lines[-1].cell_len + len(GAP) + hint.cell_len:
                lines.append(hint)
            else:
                lines[-1] = Text.assemble(lines[-1], GAP, hint)
        return Text("\n").join(lines)
