"""A review of a session's work: what is compared, what the user has seen and said, and what they take back."""

import contextlib
import json
import os
import re
import stat
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ccmux import config, isolation, text
from ccmux.agents import checkpointing, send
from ccmux.checkpoints import turns
from ccmux.checkpoints.store import Checkpoint, Kind, joined, last_turn, split
from ccmux.checkpoints.subpaths import is_under
from ccmux.errors import CcmuxError
from ccmux.reporter import Reporter
from ccmux.sessions.record import Session
from ccmux.system import files, locks, log
from ccmux.system.loose_json import parse_object, record_of
from ccmux.workflows import recover, rewind
from ccmux.worktrees import changes, diff, patches
from ccmux.worktrees.patches import File, Line

ALL, SINCE = 0, -1  # what is compared, if not the turn of that number

_LOCKFILE = re.compile(r"(^|/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum)$|\.(lockb?|lockfile)$")
_GENERATED = re.compile(
    r"\.(min\.js|min\.css|js\.map|css\.map|pb\.go|g\.dart|snap)$|_pb2(_grpc)?\.pyi?$|[._]generated\."
)
_MAX_QUOTED_LINES, _MAX_QUOTED_WIDTH = 60, 400


class Comment(NamedTuple):
    path: str
    words: str
    lines: Sequence[Line] = ()  # none if it is on the whole file
    turn: int = 0  # in whose diff it was made

    @property
    def place(self) -> str:
        numbers = [line.new for line in self.lines if line.new]
        side = "" if numbers else " (removed lines, by their old numbers)"
        if not (numbers := numbers or [line.old for line in self.lines if line.old]):
            return self.path
        return f"{self.path}:{numbers[0]}" + f"-{numbers[-1]}" * (len(numbers) > 1) + side


class Review:
    """Close it to record that the user has reviewed the session as it was when last loaded."""

    def __init__(self, session: Session, paths: Sequence[str] = ()) -> None:
        self.session, self._paths, self._settings = session, paths, config.load()
        self._store, self._notes = checkpointing.store_of(session), session.files.folder / "review.json"
        self._open = contextlib.ExitStack()
        self._now: Checkpoint | None = None
        self._reviewed = next(
            (one for one in reversed(self._store.read()) if one.kind is Kind.REVIEW and one.tree), None
        )
        self.view = ALL
        self.files: list[File] = []
        self.folded: dict[str, str] = {}  # why, by path
        self.comments, self._seen = self._read()

    def load(self, view: int) -> None:
        session, now, between = self.session, None, None
        if view > 0:
            between = checkpointing.ends_of(self._settings, session, checkpointing.turn(session, view))
        elif view == SINCE and not self._reviewed:
            raise CcmuxError(f"this is your first review of {session.name}")
        elif view == SINCE and self._reviewed:
            between = (self._reviewed, now := checkpointing.take(self._settings, session))
        else:
            with log.suppress(CcmuxError, OSError):  # all that would land can be shown without
                now = checkpointing.take(self._settings, session)
        with contextlib.ExitStack() as opened:
            sides = opened.enter_context(diff.comparing(session, between))
            found = patches.files(sides, self._paths)
            folded = self._folded(found, may_be_ignored=bool(between))
            self._open.close()
            self._open, self._sides, self.view, self._now = opened.pop_all(), sides, view, now or self._now
        self.files, self.folded = sorted(found, key=lambda file: file.path in folded), folded

    def close(self) -> None:
        self._open.close()
        if self._now and not self._paths:
            with log.suppress(OSError), self._store.locked():
                if (known := self._store.read()) and self._now in known:
                    self._store.append(self._now._replace(id=known[-1].id + 1, kind=Kind.REVIEW, turn=last_turn(known)))

    def title(self) -> str:
        return {ALL: "all that would land", SINCE: "since your last review"}.get(self.view, f"turn {self.view}")

    def views(self) -> dict[int, tuple[str, str]]:
        line, found = turns.of(self._store.read()), {ALL: ("All", "that would land")}
        if self._reviewed:
            found[SINCE] = ("Since", f"your last review, {text.since(self._reviewed.at)} ago")
        said = zip(line[::-1], checkpointing.prompts(self.session, line)[::-1], strict=True)
        return found | {turn.number: (f"Turn {turn.number}", prompt) for turn, prompt in said}

    def changed_since(self) -> int:
        return len(self._store.changes(self._reviewed, self._now)) if self._reviewed and self._now else 0

    def lines(self, file: File) -> list[Line]:
        return patches.lines(self._sides, file)

    def content(self, file: File) -> list[str]:
        return patches.content(self._sides, file)

    def is_seen(self, file: File) -> bool:
        """Until it changes again."""
        return self._seen.get(file.path) == file.blob

    def mark(self, file: File, seen: bool) -> None:
        with self._editing():
            self._seen[file.path] = file.blob * seen

    def comment(self, new: Comment, instead_of: Comment | None = None) -> None:
        """One without words is none."""
        with self._editing():
            self.comments = [one for one in self.comments if one != instead_of] + [new] * bool(new.words.strip())

    def send(self) -> str:
        """All the comments as one prompt. If it fails, they are kept."""
        if not (sent := self._read()[0]):
            raise CcmuxError("there are no comments to send: c makes one")
        delivery = send.send(self.session, as_prompt(sent))
        with self._editing():
            self.comments = [one for one in self.comments if one not in sent]
        return f"{'Queued' if delivery.queued else 'Sent'} {text.count(len(sent), 'comment')} for {self.session.name}"

    def revert(self, file: File, hunk: Sequence[Line], reporter: Reporter) -> str:
        """Take a hunk out of the worktree, or with none, all of the file's change."""
        is_whole = not hunk or file.letter not in "MR"
        patch = patches.of_file(self._sides, file) if is_whole else patches.of_hunk(file, hunk)
        what, paths = (file.path, file.paths) if is_whole else (f"a hunk of {file.path}", [file.path])
        with recover.locked(self.session, reporter) as session:
            rewind.require_rest(session)
            step = checkpointing.take(self._settings, session, Kind.STEP, label=f"revert of {what}", paths=paths)
            try:
                if too_large := [path for path in paths if is_under(path, self._store.details(step).too_large)]:
                    raise CcmuxError(f"{too_large[0]} is too large for a checkpoint, so its revert could not be undone")
                self._apply_in_reverse(patch, file, keep_mode=not is_whole or file.modes[0] == file.modes[1])
            except CcmuxError:
                checkpointing.withdraw(session, step)
                raise
        checkpointing.tell_agent(session, f"In a review, the user has reverted {what}, on purpose. Do not redo it.")
        return f"Reverted {what}"

    def _apply_in_reverse(self, patch: str, file: File, *, keep_mode: bool) -> None:
        worktree, before = self.session.worktree, None
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            before = (worktree / file.path).lstat()
        git = isolation.of(self.session).git()  # it converts line ends as the diff did; a checkpoint's git does not
        if self.view != ALL:
            git = self._sides.git.with_options("-C", str(worktree), "--work-tree=.")
        if (result := git.attempt("apply", "--reverse", "--whitespace=nowarn", stdin=patch)).code:
            log.write(f"git apply --reverse: {result.err}")
            raise CcmuxError(f"{file.path} has changed there since, so nothing was reverted")
        if keep_mode and before and stat.S_ISREG(before.st_mode):  # git writes the file anew
            *steps, name = file.path.split("/")
            with (
                contextlib.suppress(FileNotFoundError),
                files.folder_below(worktree, steps) as folder,
                files.open_untrusted(name, folder) as written,
            ):
                os.fchmod(written.fileno(), stat.S_IMODE(before.st_mode))

    def _folded(self, found: Sequence[File], *, may_be_ignored: bool) -> dict[str, str]:
        git, names = isolation.of(self.session).git(), [file.path for file in found]
        folded = dict.fromkeys(filter(_GENERATED.search, names), "generated")
        folded |= dict.fromkeys(filter(_LOCKFILE.search, names), "lockfile")
        told = split(git.attempt("check-attr", "-z", "--stdin", "linguist-generated", stdin=joined(names)).out)
        folded |= {
            path: "generated" for path, value in zip(told[::3], told[2::3], strict=False) if value in ("set", "true")
        }
        if may_be_ignored:
            folded |= dict.fromkeys(changes.ignored(git, names), "ignored")
        return folded

    def _read(self) -> tuple[list[Comment], dict[str, str]]:
        stored = parse_object(self._notes.read_bytes()) if self._notes.exists() else {}
        comments = (one | {"lines": [Line(*line) for line in one["lines"]]} for one in stored.get("comments", []))
        return [record_of(Comment, one) for one in comments], stored.get("seen", {})

    @contextlib.contextmanager
    def _editing(self) -> Iterator[None]:
        """Another screen may be open on the same session."""
        with locks.held(self._notes.with_suffix(".lock")):
            self.comments, self._seen = self._read()
            yield
            files.write(
                self._notes, json.dumps({"comments": [one._asdict() for one in self.comments], "seen": self._seen})
            )


def as_prompt(comments: Sequence[Comment]) -> str:
    parts = [f"I have reviewed your changes. Please address {text.count(len(comments), 'comment')}:"]
    ordered = sorted(comments, key=lambda one: (one.path, max((line.new or line.old for line in one.lines), default=0)))
    for number, one in enumerate(ordered, 1):
        quoted = [text.shortened(line.sign + line.text.rstrip("\r"), _MAX_QUOTED_WIDTH) for line in one.lines]
        if (more := len(quoted) - _MAX_QUOTED_LINES) > 0:
            quoted[_MAX_QUOTED_LINES:] = [f"… and {text.count(more, 'more line')}"]
        heading = f"{number}. {text.one_line(one.place)}" + f", as turn {one.turn} left it" * bool(one.turn)
        parts.append(
            "\n".join([heading, *[text.fenced(text.plain("\n".join(quoted)))] * bool(quoted), one.words.strip()])
        )
    return "\n\n".join(parts)
