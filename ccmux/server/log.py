"""The server's log: masked, and written by a thread, so that a paused terminal never holds a delivery up."""

import contextlib
import logging
import queue
import threading
import time
from collections.abc import Callable, Iterator

from ccmux.history import masked
from ccmux.reporter import Reporter
from ccmux.system import log as shared_log

log = logging.getLogger("ccmux.serve")

_BACKLOG = 10_000


def safe(message: object) -> str:
    """For a log, a reply or an event."""
    return masked.whole(str(message))


class ServerReporter(Reporter):
    def note(self, line: str) -> None:
        log.info("%s", line)


class _Handler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.lines: queue.SimpleQueue[str] = queue.SimpleQueue()
        self.setFormatter(logging.Formatter("%(asctime)s %(level)s%(message)s", "%Y-%m-%d %H:%M:%S"))

    def emit(self, record: logging.LogRecord) -> None:
        record.level = f"{record.levelname}: " if record.levelno > logging.INFO else ""
        if self.lines.qsize() < _BACKLOG:
            self.lines.put(self.format(record))


@contextlib.contextmanager
def written_by(write: Callable[[str], object]) -> Iterator[None]:
    handler = _Handler()

    def pump() -> None:
        while line := handler.lines.get():
            shared_log.write(f"serve: {line.split(' ', 2)[2]}")  # it has its own times
            with contextlib.suppress(OSError):  # the terminal may be gone
                write(safe(line))
            if handler.lines.empty():
                time.sleep(0.02)  # waking for each line of a burst would take turns from the replies

    writer = threading.Thread(target=pump, daemon=True)
    writer.start()
    log.setLevel(logging.INFO)
    logging.root.addHandler(handler)  # asyncio and aiohttp log there too
    try:
        yield
    finally:
        logging.root.removeHandler(handler)
        handler.lines.put("")
        writer.join(timeout=2)
