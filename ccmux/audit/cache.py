"""What each file held when it was last read."""

import contextlib
import functools
import os
import zlib
from pathlib import Path

import msgspec

from ccmux import __version__, paths
from ccmux.audit.results import Scanned
from ccmux.audit.sources import CHECKPOINTS, Source
from ccmux.claude import folders
from ccmux.history import parallel
from ccmux.reporter import Reporter
from ccmux.system import files, log

# The code that decides what is found, and how it is stored.
_RULES = ("audit/*.py", "claude/records.py", "guard/**/*.py", "masking/*.py")


def path() -> Path:
    return paths.cache_dir() / f"audit-{zlib.crc32(bytes(folders.config_dir())):08x}.msgpack"


def results(
    wanted: list[Source], everything: list[Source], reporter: Reporter | None
) -> tuple[list[tuple[Source, Scanned]], dict[str, str]]:
    """What each wanted file holds now, and the files that can't be read, with the reason."""
    known, jobs, sizes, unreadable = _load(), [], [], {}
    for source in wanted:
        earlier = known.get(os.fsencode(source.path))
        if not earlier or earlier.stamp != (source.inode, source.size, source.changed):
            grew = earlier and earlier.stamp[0] == source.inode and earlier.stamp[1] < source.size
            # In a plain text a private key spans lines, so that is read from the top.
            goes_on = (grew and source.path.endswith(".jsonl")) or source.kind == CHECKPOINTS
            jobs.append((source, earlier if goes_on else None))
            sizes.append(source.size - (jobs[-1][1] or Scanned()).read_to)
    if jobs:
        from ccmux.audit import scan  # the guard and the prefilter are slow to load

        for (source, _), result in parallel.run(scan.scan, jobs, sizes, "Scanning", reporter):
            if isinstance(result, str):
                unreadable[source.path] = result
                known.pop(os.fsencode(source.path), None)
            else:
                known[os.fsencode(source.path)] = result
    kept = {key: known[key] for source in everything if (key := os.fsencode(source.path)) in known}
    if jobs or len(kept) < len(known):
        body = msgspec.msgpack.encode(kept)
        with log.suppress(OSError):  # a full disk must not hold back the report
            files.write(path(), _seal(body) + body)
    return [(source, kept[os.fsencode(source.path)]) for source in wanted if source.path not in unreadable], unreadable


def _load() -> dict[bytes, Scanned]:
    with log.suppress(OSError, msgspec.DecodeError), contextlib.suppress(FileNotFoundError, NotADirectoryError):
        content = path().read_bytes()
        if content[:4] == _seal(content[4:]):
            return msgspec.msgpack.decode(content[4:], type=dict[bytes, Scanned])
    return {}


def _seal(body: bytes) -> bytes:
    """It differs if the cache is damaged, or was made by other rules."""
    return zlib.crc32(body, _edition(paths.PACKAGE)).to_bytes(4)


@functools.cache
def _edition(package: Path) -> int:
    modules = sorted(module for pattern in _RULES for module in package.glob(pattern))
    return zlib.crc32(b"".join([__version__.encode(), *(module.read_bytes() for module in modules)]))
