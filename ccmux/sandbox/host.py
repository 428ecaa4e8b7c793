"""The process outside a sandbox. To its caller it is the command itself: the same streams, signals and exit status.

Meanwhile it serves the proxy and carries commits. Arguments: the session's folder, the command's role, the command.
"""

import contextlib
import fcntl
import os
import resource
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from ccmux import paths, text
from ccmux.errors import CcmuxError
from ccmux.reporter import Reporter
from ccmux.sandbox import bubblewrap, commits, credentials, terminal
from ccmux.sandbox.box import Box, Unavailable, load
from ccmux.system import log

_ENDING = (signal.SIGHUP, signal.SIGTERM)
_PASSED_ON = (*_ENDING, signal.SIGINT, signal.SIGQUIT, signal.SIGWINCH)
# The sandbox says which signal killed its command. It must not be able to stop this process that way.
_FATAL = (*_ENDING, signal.SIGINT, signal.SIGQUIT, signal.SIGKILL, signal.SIGABRT, signal.SIGSEGV, signal.SIGBUS)
_GRACE_SECONDS = 2
_POLL_SECONDS = 0.25
_RETRY_SECONDS = 3
_ENTER = "import os, sys; sys.path.append(sys.argv.pop(1)); from ccmux.sandbox.inside import main; os._exit(main())"


def run(box: Box, role: str, command: list[str]) -> int:
    """Returns the command's exit status, or minus the signal that killed it."""
    upstream = credentials.find(os.environ) if role == "agent" else None
    screen = terminal.Terminal() if terminal.is_ours() else None
    streams = [screen.in_place_of(number) if screen else number for number in range(3)]
    ours, theirs = socket.socketpair()
    carrying = _carrying_commits(box) if box.branch else contextlib.nullcontext()
    with carrying, _listening(box) as (listener, address):
        _pass_signals(ours, screen)
        line = bubblewrap.for_work(box, upstream.placeholders if upstream else {}, address)
        # Moved clear of the single digits, which the shell that starts bwrap may use.
        with open(fcntl.fcntl(theirs, fcntl.F_DUPFD_CLOEXEC, 10), "rb") as channel, theirs:
            line += [sys.executable, "-I", "-S", "-c", _ENTER, str(paths.PACKAGE.parent), str(channel.fileno())]
            sandbox = subprocess.Popen(
                [*line, role, *command],
                stdin=streams[0],
                stdout=streams[1],
                stderr=streams[2],
                pass_fds=[channel.fileno()],
                start_new_session=True,
            )
        signal.signal(signal.SIGALRM, lambda *_: sandbox.kill())
        with screen.connected() if screen else contextlib.nullcontext():
            from ccmux.sandbox.proxy import Proxy  # loads while the sandbox starts

            threading.Thread(target=Proxy(box, upstream).serve, args=(listener,), daemon=True).start()
            _next_byte(ours)
            address.unlink()  # it is mounted by now, and so a kill leaves nothing behind
            code = sandbox.wait()
    ours.setblocking(False)
    killer = _next_byte(ours)
    return -killer if killer in _FATAL else code


def _next_byte(channel: socket.socket) -> int:
    try:
        return int.from_bytes(channel.recv(1))
    except OSError:
        return 0


@contextlib.contextmanager
def _listening(box: Box) -> Iterator[tuple[socket.socket, Path]]:
    address = box.files.sandbox / f"proxy-{os.urandom(4).hex()}"
    listener = socket.socket(socket.AF_UNIX)
    with contextlib.chdir(address.parent):  # the whole path may be longer than a socket's can be
        listener.bind(address.name)
    listener.listen(256)
    try:
        yield listener, address
    finally:
        address.unlink(missing_ok=True)


def _pass_signals(channel: socket.socket, screen: terminal.Terminal | None) -> None:
    def pass_on(number: int, _: object) -> None:
        if number == signal.SIGWINCH and screen:
            screen.resize()
            return
        with contextlib.suppress(OSError):  # the sandbox has ended
            channel.send(bytes([number]), socket.MSG_DONTWAIT)
        if number in _ENDING:
            signal.alarm(signal.alarm(0) or _GRACE_SECONDS)

    for number in _PASSED_ON:
        signal.signal(number, pass_on)


@contextlib.contextmanager
def _carrying_commits(box: Box) -> Iterator[None]:
    """Keep the two branches in step: before the block, during it and after it."""
    over = threading.Event()

    def watch() -> None:
        while not over.wait(_POLL_SECONDS):
            if failure := _carry(box):
                log.failure(failure)
                over.wait(_RETRY_SECONDS)

    _carry(box)
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()
        if failure := _carry(box):
            _complain(failure)


def _carry(box: Box) -> Exception | None:
    try:
        if commits.have_moved(box):
            commits.carry(box, Reporter())
    except (CcmuxError, OSError) as error:
        return error
    return None


def _complain(error: Exception) -> None:
    log.failure(error)
    with contextlib.suppress(OSError):  # the terminal may be gone
        os.write(2, f"ccmux: {text.plain(str(error))}\n".encode())


def main(folder: str, role: str, *command: str) -> int:
    log.catch_crashes()
    os.chdir("/")  # out of the worktree, before any program is looked for
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        box = load(paths.SessionFiles(Path(folder)))
        if not box:
            raise Unavailable("this session's sandbox has not been made", "start the session: ccmux restore")
        code = run(box, role, list(command))
    except (CcmuxError, OSError) as error:
        _complain(error)
        return 126
    if code < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # our memory holds the credential
        if -code != signal.SIGKILL:
            signal.signal(-code, signal.SIG_DFL)
        signal.raise_signal(-code)
    return code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
