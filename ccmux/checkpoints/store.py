"""Where a session's checkpoints are kept: a git dir of their own, and a log that names what is in it.

It holds all that a checkpoint needs, but for what the session's base commit has. A ref in the project keeps that.
"""

import contextlib
import json
import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import IO, Any, NamedTuple

from ccmux import text
from ccmux.errors import CcmuxError
from ccmux.system import files, locks
from ccmux.system.loose_json import parse_object, record_of

_PATIENCE_SECONDS = 300  # git waits for ever on a pipe named .gitignore
_NO_PROGRAMS = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false")


class Kind(StrEnum):
    START = "start"  # of a turn
    CALL = "call"  # before one that destroys files
    END = "end"
    STEP = "step"  # before a rewind, a revert or a sync: what `rewind --undo` goes back to
    UNDO = "undo"  # before an undo, or before the rest of a rewind that was killed
    REVIEW = "review"  # what the user has seen
    LOOK = "look"  # only to compare with


class Checkpoint(NamedTuple):
    id: int
    kind: Kind
    at: float
    turn: int = 0  # the START of the last turn before it
    tree: str = ""  # empty if it failed or was thinned out
    head: str = ""
    details: str = ""  # a blob
    label: str = ""  # the prompt, the command or the step; masked
    problem: str = ""  # why it has no tree
    prompt_id: str = ""
    conversation: str = ""  # that a turn began in, or that a step left
    moves_to: int | None = None  # a rewind makes this the last turn
    paths: Sequence[str] = ()  # all that a step changed, if it left the rest alone
    undoes: int = 0


class Details(NamedTuple):
    """What a tree can't say."""

    branch: str  # the ref that HEAD names; empty if it is detached
    staged: list[str]  # how the index differs from HEAD, as `git update-index --index-info` takes it
    intended: dict[str, str]  # by `git add -N`, with their modes
    operation: dict[str, str]  # the files of a merge or rebase in progress
    tips: dict[str, str]  # other branches that a rewind is about to move
    umask: int
    modes: dict[str, int]  # where they are not what that gives
    empty_folders: list[str]
    left_out: list[str]  # a tool made them
    too_large: list[str]  # or unreadable


class Source(NamedTuple):
    """What is checkpointed. It goes to the launcher as JSON."""

    worktree: str
    git_dir: str  # the project's
    admin_dir: str  # the worktree's own folder in it
    base: str
    agent_git: list[str]  # runs git on the agent's HEAD and index. From a sandbox, what it prints is untrusted
    agent_git_dir: str
    rebuildable: list[str] | None
    also_rebuildable: list[str]
    max_file: int  # bytes
    max_total: int


class Change(NamedTuple):
    path: str
    old: str  # blobs; empty where there is no file
    new: str
    mode: int  # the new one, as git has it


def pin(session_id: str) -> str:
    return f"refs/ccmux/checkpoints/{session_id}"


def environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name[:4] != "GIT_" or name[:10] == "GIT_CONFIG"}
    return kept | {"GIT_OPTIONAL_LOCKS": "0"}


def plain_git(git_dir: str | Path, *options: str) -> list[str]:
    return ["git", f"--git-dir={git_dir}", *_NO_PROGRAMS, *options]


def run(
    git: Sequence[str],
    *args: str,
    stdin: str | IO[bytes] = "",
    stdout: IO[bytes] | None = None,
    env: Mapping[str, str] | None = None,
    ok: Sequence[int] = (0,),
) -> str:
    """The exact output of a command that must end with a status in `ok`."""
    given: dict[str, Any] = {"input": os.fsencode(stdin)} if isinstance(stdin, str) else {"stdin": stdin}
    given |= {"stdout": stdout or subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": _PATIENCE_SECONDS}
    try:
        done = subprocess.run([*git, *args], cwd="/", env=env or environment(), **given)
    except subprocess.TimeoutExpired:
        raise CcmuxError(f"git {args[0]} gave no answer in {_PATIENCE_SECONDS} s") from None
    if done.returncode not in ok:
        raise CcmuxError(f"git {args[0]} failed: {text.one_line(done.stderr.decode(errors='replace'), 300)}")
    return os.fsdecode(done.stdout or b"")


def split(output: str) -> list[str]:
    return output.split("\0")[:-1]


def joined(entries: Iterable[str], end: str = "\0") -> str:
    return "".join(entry + end for entry in entries)


class Store:
    def __init__(self, folder: Path) -> None:
        """`folder` is a session's `files.checkpoints`."""
        self.folder, self.git_dir = folder, folder / "git"
        self.cache = folder / "cache.json"  # what the last checkpoint knew. Without it, the next reads every file
        self.borrowed = folder / "borrowed"  # the path of the project's objects
        self.base = folder / "base"  # the commit whose objects it borrows
        self.note = folder / "note"  # for the agent, with its next prompt
        self._log = folder / "log.jsonl"

    def locked(self) -> contextlib.AbstractContextManager[int]:
        return locks.held(self.folder / "lock")

    def env(self, *, borrowing: bool = True) -> dict[str, str]:
        """Write without borrowing: git would skip an object that the project has now, and may drop later."""
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= {"GIT_DIR": str(self.git_dir), "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        env["GIT_LITERAL_PATHSPECS"] = "1"
        if borrowing:  # quoted, as a colon would part it
            quoted = os.fsdecode(self.borrowed.read_bytes()).replace("\\", "\\\\").replace('"', '\\"')
            env["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = f'"{quoted}"'
        return env

    def git(self, *args: str, worktree: str = "", borrowing: bool = True, **options: Any) -> str:
        git = ["git", "-C", worktree, "--work-tree=."] if worktree else ["git"]
        return run(git, *args, env=self.env(borrowing=borrowing), **options)

    def read(self) -> list[Checkpoint]:
        try:
            records = map(parse_object, self._log.read_bytes().split(b"\n"))
        except (FileNotFoundError, NotADirectoryError):
            return []
        return [record_of(Checkpoint, record | {"kind": Kind(record["kind"])}) for record in records if record]

    def get(self, number: int) -> Checkpoint:
        return next(one for one in self.read() if one.id == number)

    def append(self, checkpoint: Checkpoint) -> None:
        """The caller holds the lock."""
        with open(self._log, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(_line(checkpoint))

    def rewrite(self, log: Iterable[Checkpoint]) -> None:
        """The caller holds the lock."""
        files.write(self._log, b"".join(map(_line, log)))

    def details(self, checkpoint: Checkpoint) -> Details:
        return record_of(Details, json.loads(self.git("cat-file", "blob", checkpoint.details)))

    def changes(self, old: Checkpoint, new: Checkpoint, *options: str) -> list[Change]:
        if old.tree == new.tree:
            return []
        entries = split(self.git("diff-tree", "-r", "-z", "--no-renames", *options, old.tree, new.tree))
        rows = ((about.split(" "), path) for about, path in zip(entries[::2], entries[1::2], strict=True))
        return [
            Change(path, was * (letter != "A"), now * (letter != "D"), int(mode, 8))
            for (_, mode, was, now, letter), path in rows
        ]

    def contents(self, blobs: Iterable[str]) -> Iterator[bytes]:
        """The bytes of each, in order."""
        pipe = subprocess.PIPE
        with subprocess.Popen(["git", "cat-file", "--batch"], stdin=pipe, stdout=pipe, env=self.env(), cwd="/") as git:
            assert git.stdin and git.stdout
            for blob in blobs:
                git.stdin.write(f"{blob}\n".encode())
                git.stdin.flush()
                if len(header := git.stdout.readline().split()) != 3:
                    raise CcmuxError(f"the checkpoints in {self.folder} have lost the object {blob}")
                yield git.stdout.read(int(header[2]) + 1)[:-1]


def last_turn(log: Sequence[Checkpoint]) -> int:
    """The START of the turn that the next one would follow."""
    if not log:
        return 0
    return log[-1].id if log[-1].kind is Kind.START else log[-1].turn if log[-1].moves_to is None else log[-1].moves_to


def _line(checkpoint: Checkpoint) -> bytes:
    """It begins with the newline, so that a line that a full disk cut short spoils no other."""
    defaults = Checkpoint._field_defaults
    told = {name: value for name, value in checkpoint._asdict().items() if value != defaults.get(name, ...)}
    return b"\n" + json.dumps(told, separators=(",", ":")).encode()
