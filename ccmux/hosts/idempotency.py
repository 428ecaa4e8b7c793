"""Doing a thing at most once, when the connection may be cut before its answer is back."""

import contextlib
import hashlib
import os
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from ccmux import paths
from ccmux.errors import BadInput, CcmuxError
from ccmux.hosts.ssh import Unreachable
from ccmux.system import files, locks

Plan = TypeVar("Plan")

_KEPT_SECONDS = 7 * 86400


def token() -> str:
    return os.urandom(8).hex()


@contextlib.contextmanager
def planned(request: object, kind: type[Plan], make: Callable[[], Plan]) -> Iterator[Plan]:
    """The caller's side. The same request gets the same plan, and so the same tokens, until its outcome is known."""
    file = _folder("pending") / hashlib.sha256(msgspec.json.encode(request)).hexdigest()[:16]
    with locks.held(file.with_suffix(".lock")):
        if not file.exists():
            files.write(file, msgspec.json.encode(make()))
        try:
            yield msgspec.json.decode(file.read_bytes(), type=kind)
        except CcmuxError as error:
            if not isinstance(error, Unreachable):
                file.unlink()
            raise
        file.unlink()


def token_for(request: object, *, is_needed: bool) -> contextlib.AbstractContextManager[str]:
    return planned(request, str, token) if is_needed else contextlib.nullcontext("")


@contextlib.contextmanager
def receipt(token: str) -> Iterator[Path]:
    """The host's side: the file for a call's replies. It waits for a call with this token that is still under way."""
    if not re.fullmatch("[0-9a-f]{16}", token):
        raise BadInput("that is no token of ccmux's")
    file = _folder("receipts") / token
    with locks.held(file.with_suffix(".lock")):
        yield file


def _folder(name: str) -> Path:
    folder = files.private_folder(paths.ccmux_dir() / "hosts" / f".{name}")
    for file in folder.iterdir():
        with contextlib.suppress(FileNotFoundError):  # another ccmux was quicker
            if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                file.unlink()
    return folder
