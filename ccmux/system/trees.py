"""Walking, copying and removing trees of files, without ever following a symlink."""

import contextlib
import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

Entry = tuple[str, os.stat_result]  # its path below the top, and its lstat


def walk(top: Path, skip: Callable[[str, os.stat_result], bool] = lambda *_: False) -> Iterator[Entry]:
    """All that is below a folder, each folder before its content. A folder that can't be read is an error."""
    pending = [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(f"{top}/{prefix}") as listing:
            names = sorted(entry.name for entry in listing)
        for name in names:
            path = prefix + name
            try:
                found = os.lstat(f"{top}/{path}")
            except FileNotFoundError:
                continue
            if not skip(path, found):
                yield path, found
                if stat.S_ISDIR(found.st_mode):
                    pending.append(f"{path}/")


def size(top: Path) -> int:
    """The bytes in the files that can be seen."""

    def closed(path: str, found: os.stat_result) -> bool:
        return stat.S_ISDIR(found.st_mode) and not os.access(top / path, os.R_OK | os.X_OK)

    return sum(found.st_size for _, found in walk(top, closed) if stat.S_ISREG(found.st_mode))


def copy(source: Path, destination: Path) -> None:
    """Copy a file, a link or a whole folder to a place that is free."""
    found = source.lstat()
    copy_one(str(source), str(destination), found)
    if stat.S_ISDIR(found.st_mode):
        copy_entries(source, destination, walk(source))
        shutil.copystat(source, destination)


def copy_entries(source: Path, destination: Path, entries: Iterable[Entry], *, link: bool = True) -> None:
    """Copy what `walk` gave."""
    folders = []
    for path, found in entries:
        copy_one(f"{source}/{path}", f"{destination}/{path}", found, link=link)
        if stat.S_ISDIR(found.st_mode):
            folders.append(path)
    for path in reversed(folders):
        shutil.copystat(source / path, destination / path)


def remove(path: Path) -> None:
    """Remove whatever is there, read-only folders included. Nothing there is no error."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    folders = [str(path)]
    _open_up(str(path), path.lstat())
    for name, found in walk(path):
        if stat.S_ISDIR(found.st_mode):
            folders.append(f"{path}/{name}")
            _open_up(folders[-1], found)
        else:
            os.unlink(f"{path}/{name}")
    for folder in reversed(folders):
        os.rmdir(folder)


def flush(path: Path | str) -> None:
    """Wait until a file's content, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _open_up(folder: str, found: os.stat_result) -> None:
    if found.st_mode & 0o700 != 0o700:
        os.chmod(folder, 0o700)


def copy_one(source: str, destination: str, found: os.stat_result, *, link: bool = True) -> None:
    """Sockets and devices hold nothing, and are passed over. Turn `link` off if the original may yet be written to."""
    if stat.S_ISDIR(found.st_mode):
        os.mkdir(destination, 0o700)
    elif stat.S_ISLNK(found.st_mode):
        os.symlink(os.readlink(source), destination)
    elif stat.S_ISFIFO(found.st_mode):
        os.mkfifo(destination, stat.S_IMODE(found.st_mode))
    elif stat.S_ISREG(found.st_mode):
        # The original is about to go, so a hard link is as good as a copy, and takes no time or space.
        if link:
            with contextlib.suppress(OSError):
                os.link(source, destination, follow_symlinks=False)
                return
        os.close(os.open(destination, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
        shutil.copyfile(source, destination, follow_symlinks=False)
        flush(destination)
        shutil.copystat(source, destination)
