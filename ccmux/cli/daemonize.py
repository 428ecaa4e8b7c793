"""A command that closes a session may be running inside it, and has to outlive it."""

import contextlib
import os
import signal
from collections.abc import Iterator

from ccmux.agents import stop
from ccmux.errors import CcmuxError
from ccmux.sessions.record import Session


def ignore_hangup() -> None:
    signal.signal(signal.SIGHUP, signal.SIG_IGN)


@contextlib.contextmanager
def if_called_by_its_agent(session: Session) -> Iterator[None]:
    """Claude Code kills all that it started when it ends, so an agent's own close goes on in a process apart."""
    ignore_hangup()
    if not stop.is_called_by_its_agent(session):
        yield
        return
    readable, writable = os.pipe()
    if os.fork():
        os.close(writable)
        with open(readable, "rb") as verdict:
            os._exit(int(verdict.read() or 1))
    os.setsid()
    parent = os.getpid()
    if os.fork():
        os._exit(0)
    while os.getppid() == parent:
        os.sched_yield()
    try:
        yield
    except CcmuxError as error:
        with contextlib.suppress(BrokenPipeError):
            os.write(writable, b"%d" % error.exit_code)
        raise
    with contextlib.suppress(BrokenPipeError):
        os.write(writable, b"0")
