"""The review screen. It opens over the dashboard, or alone for `diff -i`."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Container
from textual.screen import Screen

from ccmux import config, paths, text
from ccmux.display.columns import Column
from ccmux.errors import CcmuxError
from ccmux.popups.app import ActionApp, explain
from ccmux.popups.patch_view import PatchView, visible
from ccmux.popups.widgets import Cell, KeyHints, Line, Table
from ccmux.sessions.record import Session
from ccmux.workflows import review, rewind
from ccmux.workflows.review import Comment, Review
from ccmux.worktrees import patches
from ccmux.worktrees.patches import File

_COLUMNS = (Column(""), Column("", shrink=True), Column("", right=True), Column("", right=True), Column(""))
_HINTS = (
    *(("space", "seen"), ("c", "comment"), ("v", "range"), ("s", "send"), ("t", "turns"), ("l", "since last review")),
    *(("n", "next file"), ("x", "revert hunk"), ("X", "file"), ("u", "undo"), ("m", "merge"), ("escape", "back")),
)
_LINES = {"up": -1, "k": -1, "down": 1, "j": 1, "home": -(10**9), "g": -(10**9), "end": 10**9, "G": 10**9}
_FILES = {"right": 1, "tab": 1, "n": 1, "left": -1, "shift+tab": -1, "p": -1}
_HUNKS = {"right_square_bracket": 1, "left_square_bracket": -1}
_WIDE, _FILE_ROWS = 130, 5


class Ending(NamedTuple):
    message: str = ""
    merge: bool = False


class ReviewScreen(Screen[Ending]):
    """Whatever may wait runs as an action of the popup, and so in a thread, with the keys held back until it ends."""

    DEFAULT_CSS = """
    ReviewScreen #files-and-patch { height: 1fr; }
    ReviewScreen PatchView {
        height: 1fr; width: 1fr; overflow-x: hidden; scrollbar-size-vertical: 1;
        scrollbar-background: ansi_default; scrollbar-color: ansi_bright_black;
    }
    """

    def __init__(self, popup: ActionApp[Any], work: Review, *, asks_to_merge: bool) -> None:
        super().__init__()
        self._popup, self._work, self._asks_to_merge = popup, work, asks_to_merge
        self._title, self._news, self._table, self._patch = Line(), Line(), Table(_COLUMNS), PatchView()
        self._body = Container(self._table, self._patch, id="files-and-patch")
        self._at = next((at for at, file in enumerate(work.files) if not work.is_seen(file)), 0)
        self._unfolded: set[str] = set()
        self._content: list[str] = []
        self._lines, self._has_left = self._read(), False
        self._opening = ""
        if work.view == review.ALL and (count := work.changed_since()):
            self._opening = f"{text.count(count, 'file')} changed since your last review: l shows only that"

    def compose(self) -> ComposeResult:
        yield from (self._title, self._body, self._news, KeyHints(_HINTS, id="review-keys"))

    def on_mount(self) -> None:
        self._tell(self._opening)
        self._draw()

    def on_resize(self) -> None:
        is_wide, styles = self.app.size.width >= _WIDE, self._table.styles
        self._body.styles.layout = "horizontal" if is_wide else "vertical"
        styles.width = "30%" if is_wide else "100%"
        rows = min(len(self._work.files) or 1, max(_FILE_ROWS, self.app.size.height // 5))
        styles.height = "100%" if is_wide else rows + 1
        styles.border_right = ("solid" if is_wide else "none", "ansi_bright_black")
        styles.border_bottom = ("none" if is_wide else "solid", "ansi_bright_black")
        self.call_after_refresh(self._table.point_at, self._at)

    def on_key(self, event: events.Key) -> None:
        event.prevent_default().stop()
        self._press(event.key)

    def on_click(self, event: events.Click) -> None:
        event.stop()
        self._press(event.style.meta.get("key", ""))

    def on_table_clicked(self, event: Table.Clicked) -> None:
        event.stop()
        self._do(functools.partial(self._go_to, event.index))

    def on_patch_view_chosen(self) -> None:
        self._press("enter")

    def _press(self, key: str) -> None:
        patch, work = self._patch, self._work
        views = {"t": self._choose_view, "a": lambda: self._load(review.ALL), "l": self._toggle_since}
        of_any: dict[str, Callable[[], object]] = {**views, "s": self._send, "u": self._undo, "m": self._merge}
        of_any |= {"ctrl+g": self._merge, "r": lambda: self._load(work.view)}
        of_file: dict[str, Callable[[], object]] = {"space": self._mark, "c": self._comment, "enter": self._enter}
        of_file |= {"x": lambda: self._revert(whole=False), "X": lambda: self._revert(whole=True)}
        if key in ("escape", "v") and patch.anchor_line is not None:
            patch.anchor_line = None
            patch.refresh()
        elif key in ("escape", "q", "ctrl+c"):
            self._leave(Ending())
        elif key == "v":
            patch.anchor_line = patch.cursor
            self._tell("Move to the other end of the range, and press c")
        elif key in _LINES:
            patch.point_at(patch.cursor + _LINES[key])
        elif key in ("pageup", "pagedown"):
            patch.turn_page(1 if key == "pagedown" else -1)
        elif key in _HUNKS and self._lines:
            hunk = patches.hunk_around(self._lines, patch.cursor)
            if 0 <= (other := hunk.stop if _HUNKS[key] > 0 else hunk.start - 1) < len(self._lines):
                hunk = patches.hunk_around(self._lines, other)
                patch.point_at(hunk.stop - 1)
                patch.point_at(next((at for at in hunk if self._lines[at].sign in "+-"), hunk.start))
        elif key in _FILES:
            self._do(lambda: self._go_to(self._at + _FILES[key]))
        elif job := of_any.get(key) or (work.files and of_file.get(key)):
            self._do(job)

    def _do(self, job: Callable[[], object]) -> None:
        def work() -> None:
            try:
                said, failed = job(), False
            except Exception as error:  # the popup would show it on the screen behind
                said, failed = explain(error), True
            if isinstance(said, Ending):
                self.app.call_from_thread(self._leave, said)
            elif not self._has_left:
                news = "\n".join([str(said or ""), *self._popup.reporter.take_notes()])
                self.app.call_from_thread(self._draw)
                self.app.call_from_thread(self._tell, news, failed)

        self._popup.act(work)

    # In an action's thread. Each returns what there is to say.

    def _go_to(self, index: int) -> None:
        self._at = max(0, min(index, len(self._work.files) - 1))
        self._lines = self._read()

    def _read(self) -> list[patches.Line]:
        if not self._work.files:
            return []
        file, about = self._file, []
        if (why := self._work.folded.get(file.path)) and file.path not in self._unfolded:
            return [patches.Line("\\", f"Folded ({why}). Enter unfolds it.")]
        if file.was != file.path:
            about.append(f"Renamed from {file.was}")
        if file.letter in "MRT" and file.modes[0] != file.modes[1]:
            about.append(f"The mode has changed from {file.modes[0]} to {file.modes[1]}")
        lines = self._work.lines(file) if file.added is not None else []
        self._content = self._work.content(file) if lines else []
        if not lines and (file.added is None or not about):
            about.append("A binary file" if file.added is None else "An empty file")
        return [*(patches.Line("\\", words) for words in about), *lines]

    def _load(self, view: int) -> None:
        path = self._file.path if self._work.files else ""
        self._work.load(view)
        self._go_to(next((at for at, file in enumerate(self._work.files) if file.path == path), 0))

    def _toggle_since(self) -> None:
        self._load(review.ALL if self._work.view == review.SINCE else review.SINCE)

    def _choose_view(self) -> None:
        views = self._work.views()
        if (at := self._popup.choose("Show", list(views.values()))) is not None:
            self._load(list(views)[at])

    def _mark(self) -> str:
        work = self._work
        work.mark(self._file, is_seen := not work.is_seen(self._file))
        order = [*range(self._at, len(work.files)), *range(self._at)]
        if is_seen and (unseen := [at for at in order if not work.is_seen(work.files[at])]):
            self._go_to(unseen[0])
        elif is_seen:
            return f"You have seen them all: {'s sends the comments' if work.comments else 'm merges'}"
        return ""

    def _enter(self) -> None:
        if self._file.path in self._work.folded.keys() - self._unfolded:
            self._unfolded.add(self._file.path)
            self._go_to(self._at)
        else:
            self._comment()

    def _comment(self) -> None:
        chosen = self._patch.chosen
        quoted = [self._lines[at] for at in chosen if self._lines[at].sign in "+- "]
        new = Comment(self._file.path, "", quoted, max(self._work.view, 0))
        old = next(iter(self._placed().get(chosen[-1], ())), None) if len(chosen) == 1 else None
        question = f"Comment on {text.one_line((old or new).place)}" + " (empty deletes it)" * bool(old)
        if (words := self._popup.ask(question, old.words if old else "", lines=True)) is not None:
            self._work.comment((old or new)._replace(words=words), old)

    def _send(self) -> Ending:
        self.app.call_from_thread(self._tell, "Sending…")
        return Ending(self._work.send())

    def _revert(self, *, whole: bool) -> str:
        hunk = [] if whole else [self._lines[at] for at in patches.hunk_around(self._lines, self._patch.cursor)]
        if hunk and hunk[0].sign != "@":
            raise CcmuxError("the cursor is in no hunk: X reverts the whole file")
        said = self._work.revert(self._file, hunk, self._popup.reporter)
        self._load(self._work.view)
        return f"{said}: u undoes that" + ". The turn's diff still shows it" * (self._work.view > 0)

    def _undo(self) -> str:
        done = rewind.undo(config.load(), self._work.session, self._popup.reporter)
        self._load(min(self._work.view, review.ALL) if done.conversation else self._work.view)
        return f"Went back {done.place}"

    def _merge(self) -> Ending | None:
        session, unsent = self._work.session, len(self._work.comments)
        if unsent and not self._popup.confirm(f"Merge, with {text.count(unsent, 'comment')} unsent?"):
            return None
        question = f"Merge {session.name} into {session.target or 'its target'}, and close it?"
        return Ending(merge=True) if unsent or not self._asks_to_merge or self._popup.confirm(question) else None

    # The screen

    @property
    def _file(self) -> File:
        return self._work.files[self._at]

    def _placed(self) -> dict[int, list[Comment]]:
        """Each under its last line; if that has moved, under the nearest that is like it; else at the top."""
        placed: dict[int, list[Comment]] = {}
        for one in (one for one in self._work.comments if one.path == self._file.path):
            last = one.lines[-1] if one.lines else patches.Line("", "")
            alike = [
                (abs(line.new - last.new) + abs(line.old - last.old), at)
                for at, line in enumerate(self._lines)
                if last.sign and line.text == last.text and bool(line.new) == bool(last.new)
            ]
            placed.setdefault(min(alike, default=(0, 0))[1], []).append(one)
        return placed

    def _draw(self) -> None:
        work = self._work
        seen = sum(map(work.is_seen, work.files))
        unsent = f", {text.count(len(work.comments), 'comment')} to send" if work.comments else ""
        counts = f"  {seen}/{len(work.files)} seen{unsent}"
        self._title.show(Text.assemble((f"{work.session.name} › {work.title()}", "bold"), (counts, "dim")))
        self._table.show(list(map(self._cells, work.files)), "Nothing has changed.")
        self._table.point_at(self._at)
        self.on_resize()
        placed = self._placed() if work.files else {}
        remarks = {at: [one.words for one in comments] for at, comments in placed.items()}
        self._patch.show(self._file.path if work.files else "", self._lines, self._content, remarks)

    def _cells(self, file: File) -> Sequence[Cell]:
        work = self._work
        comments, is_seen = sum(one.path == file.path for one in work.comments), work.is_seen(file)
        notes = [text.count(comments, "comment") * bool(comments), work.folded.get(file.path, "")]
        return (
            Text(f"{'✓' if is_seen else ' '} {file.letter}", "green" if is_seen else ""),
            Text(visible(file.path), "dim" if is_seen else ""),
            Text("binary", "dim") if file.added is None else Text(f"+{file.added}", "green"),
            Text("" if file.removed is None else f"-{file.removed}", "red"),
            Text(", ".join(filter(None, notes)), "yellow" if comments else "dim"),
        )

    def _tell(self, news: str, failed: bool = False) -> None:
        self._news.show(Text(text.plain(news).strip(), "bold red" if failed else ""))
        self._news.display = bool(news.strip())

    def _leave(self, ending: Ending) -> None:
        if not self._has_left:
            self._has_left = True
            self.dismiss(ending)


class _Alone(ActionApp[Ending]):
    def __init__(self, work: Review) -> None:
        super().__init__()
        self._work = work

    def compose(self) -> ComposeResult:
        yield self._notice

    def on_mount(self) -> None:
        is_ours = not paths.origin_of(self._work.session.repo)  # else the machine that merges it asks
        self.push_screen(ReviewScreen(self, self._work, asks_to_merge=is_ours), self.exit)


def alone(session: Session, turn: int | None, paths: Sequence[str]) -> Ending:
    with contextlib.closing(Review(session, paths)) as work:
        work.load(turn or review.ALL)
        return _Alone(work).run() or Ending()
