"""The files in which a secret can lie."""

import contextlib
import os
import stat
from collections.abc import Collection, Iterable, Iterator
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import IO, NamedTuple

from ccmux import paths, trash
from ccmux.checkpoints.store import Store
from ccmux.claude import folders
from ccmux.errors import CcmuxError
from ccmux.history import transcripts
from ccmux.paths import SessionFiles
from ccmux.system import files, log

TRANSCRIPT = "transcript"
TRASHED = "trash"
PROMPT_HISTORY = "prompt history"
SAVED_WORK = "saved work"  # a closed session's own files, which `reopen` brings back
CHECKPOINTS = "checkpoint"  # the git dir of a session's, whose files are blobs
FILE_HISTORY = "file history"
COPY = "copy"

# In a Claude folder, these repeat what conversations held, and can outlive them.
_LEFT_BEHIND = {"file-history": FILE_HISTORY, "paste-cache": "pasted text", "plans": "plan", "debug": "debug log"}
_LEFT_BEHIND |= {"tasks": "task list", "todos": "task list"}
# These copy your shell's set-up and .claude.json, whose credentials are in use and no leak. Old versions kept prompt
# history in .claude.json too. Claude Code 2.1 drops it from there, but not from the backups.
_COPIES = ["session-env", "shell-snapshots", "backups"]
_NOT_OF_A_SESSION = ("sandbox", "settings.json", "policy.json")
_MAX_DEPTH = 40
_MAX_BYTES = 4 * 10**9  # a sparse file costs its maker nothing


class Source(NamedTuple):
    path: str
    root: str  # no link below this folder is followed; empty for a file of the user's, which may be a link
    kind: str
    conversation: str
    session: str  # the id of the session that writes it, or of the item in the trash
    inode: int
    size: int
    changed: int

    @contextlib.contextmanager
    def folder(self) -> Iterator[tuple[int, str]]:
        """The open folder that holds the file, and its name there. A link on the way is an error."""
        path = self.path if self.root else os.path.realpath(self.path)
        top = self.root or os.path.dirname(path)
        *steps, name = path[len(top) :].lstrip("/").split("/")
        with files.folder_below(top, steps) as folder:
            yield folder, name

    def open(self) -> BufferedReader:
        with self.folder() as (folder, name):
            return files.open_untrusted(name, folder)

    def open_at(self, blob: str | None) -> IO[bytes]:
        return dict(self.contents([blob]))[blob] if blob else self.open()

    @property
    def store(self) -> Store:
        """Of checkpoints. Their files are git's blobs, which can be deleted but not changed."""
        return Store(Path(self.path).parent)

    def contents(self, blobs: Collection[str]) -> Iterator[tuple[str, IO[bytes]]]:
        return zip(blobs, map(BytesIO, self.store.contents(blobs)), strict=True) if blobs else iter(())


def reason(error: OSError | CcmuxError) -> str:
    """Why a source can't be read or changed."""
    return error.problem if isinstance(error, CcmuxError) else error.strerror or str(error)


def audited() -> list[Source]:
    homes, found = _claude_folders(), []
    for file in transcripts.walk()[0]:
        root, kind = homes[file.sandbox][1], "saved tool output" if file.kind == "other" else TRANSCRIPT
        stamp = file.inode, file.size, file.changed
        found.append(Source(file.path, root, kind, file.conversation, file.sandbox, *stamp))
    for sandbox, (home, root) in homes.items():
        found += _at(f"{home}/history.jsonl", root, PROMPT_HISTORY, sandbox)
        for folder in (home, *_folders(f"{home}/projects", follow=not sandbox)):
            found += _at(f"{folder}/memory", root, "memory", sandbox)
        for name, kind in _LEFT_BEHIND.items():
            found += _with_conversations(_at(f"{home}/{name}", root, kind, sandbox))
    scratch = str(folders.scratch_dir())
    for project in _folders(scratch, follow=False):
        for conversation in _folders(project, follow=False):
            found += _with_conversations(_at(f"{conversation}/tasks", scratch, "task output"))
    return [*found, *_of_ccmux(), *_of_the_trash()]


def copies() -> list[Source]:
    """What `redact` cleans besides the audited files."""
    found: list[Source] = []
    for sandbox, (home, root) in _claude_folders().items():
        for name in _COPIES:
            found += _at(f"{home}/{name}", root, COPY, sandbox)
    state = folders.state_file()
    for backup in (*state.parent.glob(f"{state.name}.backup*"), *paths.ccmux_dir().glob("state.db.damaged-*")):
        found += _at(str(backup), "", COPY)
    return _with_conversations(found)


def _with_conversations(found: Iterable[Source]) -> list[Source]:
    return [source._replace(conversation=_conversation_in(source.path)) for source in found]


def _claude_folders() -> dict[str, tuple[str, str]]:
    """The user's and each sandbox's, with the root of its sources."""
    sandboxes = {sandbox: (str(home), str(home)) for sandbox, home in folders.sandbox_dirs().items()}
    return {"": (str(folders.config_dir()), ""), **sandboxes}


def _of_ccmux() -> Iterator[Source]:
    home = str(paths.ccmux_dir())
    for folder in _folders(f"{home}/sessions", follow=True):
        session, kept = os.path.basename(folder), SessionFiles(Path(folder)).checkpoints
        yield from _at(folder, folder, "session log", session, skip=(*_NOT_OF_A_SESSION, kept.name))
        for source in _at(f"{kept}/log.jsonl", folder, "session log", session):
            yield source
            yield source._replace(path=f"{kept}/git", kind=CHECKPOINTS)  # it changes when its log does
    yield from _at(f"{home}/handoffs", "", "handoff")
    for file in paths.ccmux_dir().glob("*.log*"):
        yield from _at(str(file), "", "ccmux log")


def _of_the_trash() -> Iterator[Source]:
    for folder in _folders(str(trash.root()), follow=False):
        item = os.path.basename(folder)
        if not item.startswith("."):
            yield from _at(f"{folder}/worktree", folder, SAVED_WORK, item)
            yield from _at(f"{folder}/{trash.RECORD}", folder, TRASHED, item)
            for source in _at(f"{folder}/files", folder, TRASHED, item):
                yield source._replace(conversation=_conversation_in(source.path[len(folder) :]))


def _at(path: str, root: str, kind: str, session: str = "", skip: Collection[str] = ()) -> Iterator[Source]:
    """The file at a path, or the files below it. Without a root, the path itself may be a link."""
    pending = [(path, root, 0)]
    while pending:
        path, root, depth = pending.pop()
        with log.suppress(OSError), contextlib.suppress(FileNotFoundError, NotADirectoryError):
            found = os.stat(path, follow_symlinks=not root)
            if stat.S_ISREG(found.st_mode) and 0 < found.st_size <= _MAX_BYTES:
                yield Source(path, root, kind, "", session, found.st_ino % 2**63, found.st_size, found.st_ctime_ns)
            elif stat.S_ISDIR(found.st_mode) and depth < _MAX_DEPTH:
                pending += [
                    (f"{path}/{name}", root or path, depth + 1) for name in os.listdir(path) if name not in skip
                ]


def _folders(path: str, *, follow: bool) -> list[str]:
    if not follow and os.path.islink(path):
        return []
    try:
        with os.scandir(path) as entries:
            return [entry.path for entry in entries if entry.is_dir(follow_symlinks=follow)]
    except OSError:
        return []


def _conversation_in(path: str) -> str:
    names = (part.partition(".")[0] for part in reversed(path.split("/")) if len(part) >= 36)
    return next(filter(folders.is_conversation_id, names), "")
