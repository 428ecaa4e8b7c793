"""The files in a session's checkpoints. They are git's blobs, which can be deleted but not changed."""

from collections.abc import Collection, Iterator
from io import BytesIO
from pathlib import Path
from typing import IO

from ccmux.audit.sources import Source
from ccmux.checkpoints import thinning
from ccmux.checkpoints.store import Store


def names(source: Source) -> dict[str, str]:
    """Each blob, with a path that it had in the worktree."""
    return thinning.blobs(_store(source))


def contents(source: Source, blobs: Collection[str]) -> Iterator[tuple[str, IO[bytes]]]:
    return zip(blobs, map(BytesIO, _store(source).contents(blobs)), strict=True) if blobs else iter(())


def open_at(source: Source, blob: str | None) -> IO[bytes]:
    """The file that a place is in, whether that is a blob or the source itself."""
    return dict(contents(source, [blob]))[blob] if blob else source.open()


def forget(source: Source, blobs: Collection[str]) -> None:
    thinning.forget(_store(source), blobs, "it held a secret, and was redacted")


def _store(source: Source) -> Store:
    return Store(Path(source.path).parent)
