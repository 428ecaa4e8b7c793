"""One file's diff, with a cursor. Only what comes into view is coloured, so its length costs next to nothing."""

import difflib
import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from rich.syntax import Syntax
from rich.text import Text
from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from ccmux.popups.widgets import lines_of
from ccmux.worktrees.patches import Line

_BLOCK = 100  # lines that are coloured at a time
_MAX_WIDTH, _MAX_COMPARED = 4000, 500
_COLOURS = {"+": "green", "-": "red", "@": "cyan", "\\": "dim", " ": ""}
# Shown, not dropped: a reviewer must see what a terminal would obey, or would draw out of order.
_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class _Row(NamedTuple):
    line: int
    part: int  # of a line that wraps
    remark: Strip | None = None  # a comment's, under the line


def visible(words: str) -> str:
    words = words[:_MAX_WIDTH].expandtabs(4) + "…" * (len(words) > _MAX_WIDTH)
    return _UNSEEN.sub(lambda found: chr(0x2400 + ord(found[0])) if found[0] < " " else "\ufffd", words)


class PatchView(ScrollView, can_focus=False):
    ALLOW_SELECT = False

    class Chosen(Message):
        """By a double click."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: Sequence[Line] = []
        self._content: Sequence[str] = []  # the whole file
        self.cursor = 0
        self.anchor_line: int | None = None  # the other end of a range
        self._path = self._lexer = ""
        self._remarks: dict[int, list[str]] = {}
        self._rows: list[_Row] = []
        self._tops: list[int] = []  # each line's first row
        self._coloured: dict[int, Strip] = {}
        self._gutter, self._room = 0, 1
        self._pressed: int | None = None

    @property
    def chosen(self) -> range:
        other = self.cursor if self.anchor_line is None else self.anchor_line
        return range(min(other, self.cursor), min(max(other, self.cursor) + 1, len(self.lines)))

    def show(self, path: str, lines: Sequence[Line], content: Sequence[str], remarks: dict[int, list[str]]) -> None:
        """The cursor keeps its place in the same file, and starts at the first change in another."""
        if lines is not self.lines:
            self._coloured, self._lexer, self._content = {}, "", content
        if path != self._path:
            self.cursor = next((at for at, line in enumerate(lines) if line.sign in "+-"), 0)
            self.scroll_to(y=0, animate=False, force=True, immediate=True)
        self._path, self.lines, self._remarks, self.anchor_line = path, lines, remarks, None
        self.on_resize()

    def point_at(self, line: int) -> None:
        self.cursor = max(0, min(line, len(self.lines) - 1))
        if self._rows:
            first, after = self._tops[self.cursor : self.cursor + 2]
            margin = min(2, self.size.height // 4)
            top = min(first - margin, max(self.scroll_offset.y, after + margin - self.size.height))
            self.scroll_to(y=max(top, 0), animate=False, force=True, immediate=True)
        self.refresh()

    def turn_page(self, pages: int) -> None:
        if self._rows:
            rows = pages * max(1, self.size.height - 1)
            self.scroll_to(y=self.scroll_offset.y + rows, animate=False, force=True, immediate=True)
            line = self._rows[max(0, min(self._tops[self.cursor] + rows, len(self._rows) - 1))].line
            self.point_at(line if line != self.cursor else line + pages)

    def on_resize(self) -> None:
        if not self.size.width:
            return
        self._gutter = len(str(max((max(line.old, line.new) for line in self.lines[-_BLOCK:]), default=0))) + 3
        self._room = room = max(10, self.size.width - self._gutter - 1)  # less the scroll bar
        self._rows, self._tops = [], []
        for at, line in enumerate(self.lines):
            self._tops.append(len(self._rows))
            is_plain = line.text.isascii() and line.text.isprintable() and len(line.text) <= _MAX_WIDTH
            width = len(line.text) if is_plain else cell_len(visible(line.text))
            if width <= room or line.sign == "@":
                self._rows.append(_Row(at, 0))
            else:
                self._rows += [_Row(at, part) for part in range(len(self._cuts(line)))]
            for words in self._remarks.get(at, ()):
                self._rows += [_Row(at, 0, strip) for strip in lines_of(Text(words, "bold yellow"), room)]
        self._tops.append(len(self._rows))
        self.virtual_size = Size(0, len(self._rows))
        self.point_at(self.cursor)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if (line := self._line_at(event.y)) is not None:
            self.anchor_line, self.cursor, self._pressed = self.cursor if event.shift else None, line, line
            self.refresh()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if event.button and self._pressed is not None and (line := self._line_at(event.y)) not in (None, self.cursor):
            self.anchor_line = self._pressed
            self.point_at(line or 0)

    def on_mouse_up(self) -> None:
        self._pressed = None

    def on_click(self, event: events.Click) -> None:
        if event.chain == 2:
            self.post_message(self.Chosen())

    def render_line(self, y: int) -> Strip:
        if (at := self.scroll_offset.y + y) >= len(self._rows):
            return Strip.blank(self.size.width, self.rich_style)
        row = self._rows[at]
        line, is_chosen = self.lines[row.line], row.line in self.chosen
        if row.remark is not None:
            gutter, body = Segment("┃ ".rjust(self._gutter), Style(color="yellow")), row.remark
        else:
            number = "" if row.part else str(line.new or line.old or "")
            label = f"{'›' if is_chosen else ' '}{number:>{self._gutter - 3}} {line.sign if line.sign in '+-' else ' '}"
            style = Style.parse(_COLOURS[line.sign] or "dim") + Style(
                reverse=is_chosen, dim=False if is_chosen else None
            )
            gutter, cuts = Segment(label, style), [*self._cuts(line), None]
            body = self._strip(row.line).crop(cuts[row.part] or 0, cuts[row.part + 1])
        return Strip([gutter, *body]).apply_style(self.rich_style).crop_extend(0, self.size.width, self.rich_style)

    def _cuts(self, line: Line) -> list[int]:
        """The cell at which each part of a line begins. No wide character is split."""
        cuts, cell = [0], 0
        for width in map(cell_len, visible(line.text)):
            if cell + width - cuts[-1] > self._room:
                cuts.append(cell)
            cell += width
        return cuts

    def _line_at(self, y: int) -> int | None:
        return self._rows[at].line if (at := self.scroll_offset.y + y) < len(self._rows) else None

    def _strip(self, at: int) -> Strip:
        if at not in self._coloured:
            start = at - at % _BLOCK
            self._lexer = self._lexer or Syntax.guess_lexer(self._path)
            for place, painted in enumerate(
                paint(self.lines[start : start + _BLOCK], self._content, self._lexer), start
            ):
                segments = Segment.apply_style(
                    painted.render(self.app.console), Style.parse(str(painted.style) or "none")
                )
                self._coloured[place] = Strip(Segment(part.text, part.style or Style()) for part in segments)
        return self._coloured[at]


def paint(lines: Sequence[Line], content: Sequence[str], lexer: str) -> list[Text]:
    """What is there now has its syntax colours, and what has gone is red. Words that changed are in reverse."""
    painted = [Text(visible(line.text), "" if line.sign in "+ " else _COLOURS[line.sign]) for line in lines]
    for _, hunk in itertools.groupby(range(len(lines)), lambda at: lines[at].sign == "@"):
        if places := [at for at in hunk if lines[at].new and len(lines[at].text) <= _MAX_COMPARED]:
            above = _lead_in(content, lines[places[0]].new - 1)
            code = "\n".join([*above, *(painted[at].plain for at in places)])
            coloured = Syntax("", lexer, theme="ansi_dark").highlight(code).split("\n")[len(above) :]
            for at, line in zip(places, coloured, strict=False):
                if line.plain == painted[at].plain:
                    painted[at].spans = line.spans
    changes = (at for at in range(len(lines)) if lines[at].sign != "\\")
    runs = [(sign, list(run)) for sign, run in itertools.groupby(changes, lambda at: lines[at].sign)]
    for (sign, before), (next_sign, after) in itertools.pairwise(runs):
        if (sign, next_sign) == ("-", "+"):
            for old, new in zip(before, after, strict=False):
                _mark_words(painted[old], painted[new])
    return painted


def _lead_in(content: Sequence[str], at: int) -> list[str]:
    """The lines above a hunk, which may begin inside a string: from the file's top, or else from a definition's."""
    tops = (
        top
        for top in range(min(at, len(content) - 1), at - _BLOCK * 2, -1)
        if content[top][:1].strip() and not content[top - 1].strip()
    )
    start = 0 if at <= _BLOCK * 2 else next(tops, at)
    return [visible(line) for line in content[start:at] if len(line) <= _MAX_COMPARED]


def _mark_words(old: Text, new: Text) -> None:
    if max(len(old), len(new)) > _MAX_COMPARED:
        return
    words = [re.findall(r"\w+|\s+|.", side.plain) for side in (old, new)]
    matcher = difflib.SequenceMatcher(None, words[0], words[1], autojunk=False)
    if matcher.ratio() < 0.5:  # it is another line, not an edit of this one
        return
    for kind, *ends in matcher.get_opcodes():
        for side, own, colour, span in ((old, words[0], "red", ends[:2]), (new, words[1], "green", ends[2:])):
            if kind != "equal":
                start, end = (len("".join(own[:place])) for place in span)
                side.stylize(f"reverse not dim {colour}", start, end)
