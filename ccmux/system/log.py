"""ccmux.log, which all our processes share. It is masked, and it rotates."""

import contextlib
import os
import shlex
import sys
import threading
import time
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path

from ccmux import paths, text
from ccmux.errors import CcmuxError
from ccmux.system import files

MAX_BYTES = 1_000_000


def path() -> Path:
    return paths.ccmux_dir() / "ccmux.log"


def write(message: str) -> None:
    from ccmux import masking  # most processes log nothing

    entry = text.shortened(masking.mask(text.plain(message)).rstrip(), 20_000).replace("\n", "\n  ")
    with contextlib.suppress(OSError):  # there is nowhere left to say so
        files.append_rotating(path(), f"{time.strftime('%F %T')} [{os.getpid()}] {entry}\n".encode(), MAX_BYTES)


def failure(error: BaseException) -> None:
    """A line for an error that has a cause outside ccmux, and the traceback for any other."""
    if isinstance(error, CcmuxError | OSError):
        places = [frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__)]
        write(f"{' > '.join(name for name in places if name != 'suppress')}: {error}")
    else:
        write("".join(traceback.format_exception(error)))


@contextlib.contextmanager
def suppress(*kinds: type[Exception]) -> Iterator[None]:
    """For a failure that must not stop us. A case that is expected belongs in `contextlib.suppress`."""
    try:
        yield
    except kinds as error:
        failure(error)


@contextlib.contextmanager
def timed(command: Sequence[str]) -> Iterator[None]:
    started = time.monotonic()
    yield
    if os.environ.get("CCMUX_DEBUG") == "1":
        write(f"{(time.monotonic() - started) * 1000:.0f} ms: {shlex.join(command)}")


def catch_crashes() -> None:
    """From now on, an error that ends this process or one of its threads is logged too."""

    def crashed(kind: type[BaseException], error: BaseException | None, *_: object) -> None:
        if isinstance(error, Exception):
            failure(error)
            sys.__excepthook__(kind, error, error.__traceback__)

    sys.excepthook, threading.excepthook = crashed, lambda crash: crashed(crash.exc_type, crash.exc_value)
