"""Asking a host. All that it replies is checked against a type, and its words are shown only as plain text."""

import base64
import contextlib
import functools
import itertools
import re
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from types import UnionType
from typing import Any, TypeVar

import msgspec

from ccmux import __version__, text
from ccmux.errors import BadInput, CcmuxError
from ccmux.hosts import idempotency, messages, ssh
from ccmux.hosts.messages import Call, Exit, Hello, Narration, Operation, Output, Question, Reply, Value
from ccmux.hosts.ssh import Host, Unreachable
from ccmux.reporter import Reporter

Result = TypeVar("Result")

_REPLY: msgspec.json.Decoder[Reply] = msgspec.json.Decoder(Reply)
_MAX_NOISE = 200  # lines, which the host's shell may print as it starts
# A command that a message advises: one on a session (not "ccmux turns lists"), or one that sees only its own machine.
_ON_A_SESSION = (
    rb"(?:(?<=: )|(?<=[(`]))ccmux (?:attach|peek|diff|turns|send|answer|rewind|sync|close|reopen|restore|wait|merge|pr)"
    rb"(?: -\w)* (?!lists )[a-zA-Z0-9][\w:-]*+(?:\.[\w:-]++)*+(?!@)"
)
_ON_A_MACHINE = rb"(?<=: )(?=ccmux (?:config|doctor|guard|logs|prune|trash)\b)"


def replies(
    host: Host, operation: Operation, reporter: Reporter, token: str = "", seconds: float = 0
) -> Iterator[Reply]:
    """From the Hello to the Exit. Questions go to the reporter. `seconds` limits the whole; else only the Hello."""
    deadline, call = time.monotonic() + (seconds or ssh.PATIENCE), _call(operation, token)
    ssh.connect(host, seconds or ssh.PATIENCE)
    with _Channel(host, deadline) as channel:
        channel.write(call)
        yield channel.hello()
        if not seconds:
            channel.alarm.cancel()
        while reply := channel.read():
            if isinstance(reply, Question):
                ask = reporter.offer if reply.is_offer else reporter.confirm
                agreed = ask(f"{host.name}: {text.one_line(reply.question)}", text.plain(reply.detail))
                channel.write(messages.line(agreed))
                continue
            yield Narration(_addressed(host, reply.data)) if isinstance(reply, Narration) else reply
            if isinstance(reply, Exit):
                return
    again = "run the same command again: what the host has done is not done twice" if token else "try again"
    raise Unreachable(f"the connection to {host.name} was cut", again)


def values(
    host: Host, operation: Operation, reporter: Reporter, token: str = "", seconds: float = 0
) -> Iterator[Hello | Value]:
    """For ccmux's own operations. What the host says on the way becomes notes, or the error."""
    said, code = b"", 0
    for reply in replies(host, operation, reporter, token, seconds):
        if isinstance(reply, Hello):
            yield reply
        elif isinstance(reply, Value):
            yield Value(checked(host, functools.partial(_plain, reply.value)))
        elif isinstance(reply, Narration):
            said = said[-messages.CHUNK :] + reply.data
        elif isinstance(reply, Exit):
            code = reply.code
    *notes, last = re.split("(?m)^ccmux: ", text.plain(said.decode(errors="replace")).rstrip())
    for note in filter(None, notes if code else [*notes, last]):
        reporter.note(note.rstrip())
    if code:
        problem, _, fix = last.partition("\n")
        raise (BadInput if code == 2 else CcmuxError)(f"{host.name}: {problem}", fix.strip())


def value(
    host: Host, operation: Operation, kind: type[Result] | UnionType, reporter: Reporter, token: str = ""
) -> Result:
    *_, last = values(host, operation, reporter, token)
    given = last.value if isinstance(last, Value) else None
    return checked(host, lambda: msgspec.convert(given, kind, dec_hook=messages.as_path))


def command(
    host: Host, operation: messages.Command, reporter: Reporter, show: Callable[[Output | Narration], None]
) -> int:
    """Run a command of the shell there, and return its exit status."""
    code, request = 1, [host.name, operation.name, repr(operation.parameters)]
    with idempotency.token_for(request, is_needed=operation.name not in messages.READ_ONLY) as token:
        for reply in replies(host, operation, reporter, token):
            if isinstance(reply, Output | Narration):
                show(reply)
            elif isinstance(reply, Exit):
                code = reply.code % 256
    return code


def on_terminal(host: Host, operation: Operation) -> list[str]:
    """The command line of an operation that takes over the terminal, and so can't be sent on stdin."""
    ssh.connect(host)
    line = ssh.command(host, "__host", base64.b32encode(_call(operation, "")).decode(), terminal=True)
    # The host may not know our kind of terminal.
    return ["/bin/sh", "-c", 'cd "$0" && TERM=xterm-256color exec "$@"', str(host.folder), *line]


def checked(host: Host, decode: Callable[[], Result]) -> Result:
    try:
        return decode()
    except (ValueError, TypeError, RecursionError) as error:
        problem = f"{host.name} gave an answer that ccmux does not understand: {text.one_line(str(error), 100)}"
        raise CcmuxError(problem, f"install ccmux {__version__} there again") from None


def _addressed(host: Host, said: bytes) -> bytes:
    """Advice is followed here, where another session may have the same name."""
    name = host.name.encode()
    return re.sub(_ON_A_MACHINE, b"on %b, " % name, re.sub(_ON_A_SESSION, rb"\g<0>@" + name, said))


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return text.plain(value) if isinstance(value, str) else value


def _call(operation: Operation, token: str) -> bytes:
    try:
        return messages.line(Call(msgspec.Raw(msgspec.json.encode(operation)), token))
    except UnicodeEncodeError:
        raise CcmuxError("that is not UTF-8 text", "save or type it as UTF-8") from None


class _Channel(contextlib.ExitStack):
    """A socket, not pipes: the shared connection keeps their ends, so a hung host would hold a read for ever."""

    def __init__(self, host: Host, deadline: float) -> None:
        super().__init__()
        self._host, self._deadline = host, deadline
        self._socket, theirs = socket.socketpair()
        self._lines = self.enter_context(self.enter_context(self._socket).makefile("rb"))
        self._complaints = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        with theirs:
            streams: Any = {"stdin": theirs, "stdout": theirs, "stderr": self._complaints}
            self._ssh = self.enter_context(subprocess.Popen(ssh.command(host, "__host"), cwd=host.folder, **streams))
        self.alarm = threading.Timer(deadline - time.monotonic(), self._hang_up)
        self.callback(self._hang_up)
        self.alarm.daemon = True
        self.alarm.start()

    def write(self, data: bytes) -> None:
        with contextlib.suppress(ConnectionError):  # the next read finds that it is cut
            self._socket.sendall(data)

    def read(self) -> Reply | None:
        line = self._line(messages.MAX_LINE)
        return checked(self._host, lambda: _REPLY.decode(line)) if line.endswith(b"\n") else None

    def hello(self) -> Hello:
        name, install = self._host.name, f"install ccmux {__version__} there, as you did here"
        for line in itertools.islice(iter(lambda: self._line(10_000), b""), _MAX_NOISE):
            with contextlib.suppress(ValueError, RecursionError):
                hello = msgspec.json.decode(line, type=Hello)
                if messages.release(hello.version) == messages.release(__version__):
                    return hello
                raise Unreachable(f"{name} has ccmux {text.one_line(hello.version, 20)}, not {__version__}", install)
        code = self._ssh.wait()
        self._complaints.seek(0)
        said = text.one_line(self._complaints.read(2000).decode(errors="replace"), 200)
        if "refused by peer" in said:
            fix = "close some of its windows here, or raise MaxSessions in its sshd_config"
            raise Unreachable(f"the sshd of {name} allows no more on one connection", fix)
        if code == 255 or time.monotonic() > self._deadline:
            raise ssh.silent(self._host)
        if code in (126, 127):
            where = f"or say where it is: ccmux config set hosts.{name}.command PATH"
            raise Unreachable(f"ccmux was not found on {name}: {said}", f"{install},\n  {where}")
        raise Unreachable(f"{name} does not answer as ccmux {__version__} would: {said}", install)

    def _line(self, limit: int) -> bytes:
        with contextlib.suppress(ConnectionError):
            return self._lines.readline(limit)
        return b""

    def _hang_up(self) -> None:
        self.alarm.cancel()
        self._ssh.kill()
        with contextlib.suppress(OSError):  # it is shut already
            self._socket.shutdown(socket.SHUT_RDWR)
