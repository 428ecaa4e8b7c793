"""File reads and writes that a crash, a full disk or a planted link can't turn into harm."""

import codecs
import contextlib
import itertools
import os
import stat
from collections.abc import Iterable, Iterator
from io import BufferedReader, BufferedWriter
from pathlib import Path

from ccmux.errors import BadInput


def private_folder(folder: Path) -> Path:
    """Make the folder, and any missing parent, 0700."""
    if not folder.is_dir():
        private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


@contextlib.contextmanager
def replacing(path: Path, mode: int = 0o600) -> Iterator[BufferedWriter]:
    """A file that takes the place of `path` only if the block ends well. A symlink at `path` is kept."""
    target = path.resolve()
    draft = private_folder(target.parent) / f".ccmux-{os.urandom(6).hex()}.tmp"
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            yield file
            file.flush()
            os.fchmod(file.fileno(), mode)
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def write(path: Path, content: str | bytes, mode: int = 0o600) -> None:
    with replacing(path, mode) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def append_rotating(path: Path, data: bytes, limit: int) -> None:
    """A file that would grow past the limit first takes the place of PATH.1."""
    with contextlib.suppress(FileNotFoundError):
        if path.stat().st_size + len(data) > limit:
            path.replace(f"{path}.1")
    private_folder(path.parent)
    with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)


def write_users_file(path: Path, content: str | bytes) -> Path | None:
    """Change a file that is the user's, keeping its mode. Returns the backup, if there was a file to back up."""
    if not path.exists():
        write(path, content, 0o644)
        return None
    backup = back_up(path)
    write(path, content, stat.S_IMODE(path.stat().st_mode))
    return backup


def back_up(path: Path) -> Path:
    names = (f"{path.name}.ccmux-bak{f'.{number}' if number else ''}" for number in itertools.count())
    backup = next(path.with_name(name) for name in names if not os.path.lexists(path.with_name(name)))
    write(backup, path.read_bytes(), stat.S_IMODE(path.stat().st_mode))
    return backup


def read_users_text(path: Path, errors: str = "strict") -> str:
    """A text file as a person saved it, less any BOM and carriage returns. `errors` is as for `bytes.decode`.

    UTF-16, which PowerShell's `>` writes, is always refused: git and Claude Code would misread it too.
    """
    data = path.read_bytes()
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data[:64]:
        raise BadInput(
            f"{path} is not UTF-8 text: it is saved as UTF-16, or is binary",
            "save it as UTF-8, as with: iconv -f UTF-16 -t UTF-8",
        )
    try:
        return data.decode("utf-8-sig", errors).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        raise BadInput(f"{path} is not UTF-8 text (byte {error.start})", "save it as UTF-8") from None


def open_untrusted(path: Path | str, folder: int | None = None) -> BufferedReader:
    """Open a regular file that someone else may have swapped for a link or a pipe."""
    return open(regular_descriptor(path, os.O_RDONLY | os.O_NOFOLLOW, folder), "rb")


def regular_descriptor(path: Path | str, flags: int, folder: int | None = None) -> int:
    """As `os.open`, but it refuses all except a regular file, and never waits at a pipe."""
    descriptor = os.open(path, flags | os.O_NONBLOCK, 0o600, dir_fd=folder)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(f"{path} is not a regular file")
    return descriptor


@contextlib.contextmanager
def folder_below(root: Path | str, steps: Iterable[str]) -> Iterator[int]:
    """An open folder, reached a step at a time: any on the way may have been swapped for a link, which is an error."""
    with contextlib.ExitStack() as stack:
        folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
        stack.callback(os.close, folder)
        for step in steps:
            folder = os.open(step, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
            stack.callback(os.close, folder)
        yield folder


def remove_empty_parents(path: Path, below: Path) -> None:
    with contextlib.suppress(OSError):  # one is not empty
        for folder in path.parents:
            if below not in folder.parents:
                break
            folder.rmdir()


def read_pointer(pointer: Path, prefix: str = "") -> Path | None:
    """Where one of git's one-line pointer files leads."""
    if pointer.is_symlink() or not pointer.is_file():
        return None
    line = os.fsdecode(pointer.read_bytes()).rstrip("\r\n").removeprefix(prefix)
    target = pointer.parent / line
    return target.parent.resolve() / target.name
