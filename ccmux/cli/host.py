"""`ccmux __host`: what another machine's ccmux runs here, through ssh."""

import base64
import contextlib
import io
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

import click
import msgspec

from ccmux import __version__
from ccmux.cli import catalog, host_operations, output, recovery
from ccmux.errors import BadInput, CcmuxError
from ccmux.hosts import idempotency, messages
from ccmux.hosts.messages import Call, Command, Exit, Hello, Narration, Operation, Output, Question, Reply, Value
from ccmux.reporter import Reporter
from ccmux.system import files

Boundary = Callable[[Callable[[], int]], int]  # runs a job, and turns what it raises into a message and a status


class Caller(Reporter):
    """The other machine. Work goes on to its end if the connection is cut, and any question is then answered no."""

    def __init__(self) -> None:
        super().__init__()
        self._answers, self._replies = open(os.dup(0), "rb"), open(os.dup(1), "wb", buffering=0)  # noqa: SIM115
        self._turn = threading.Lock()
        self.is_gone = False
        self.record: list[bytes] | None = None
        for descriptor in range(3):  # else a child could read the answers, or write among the replies
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(_Stream(self, Output)), "utf-8", "replace")
        sys.stderr = io.TextIOWrapper(io.BufferedWriter(_Stream(self, Narration)), "utf-8", "replace")

    def read(self) -> bytes:
        return self._answers.readline(messages.MAX_LINE)

    def reply(self, reply: Reply) -> None:
        line = messages.line(reply)
        if self.record is not None and not isinstance(reply, Question):
            self.record.append(line)
        self.write(line)

    def write(self, lines: bytes) -> None:
        try:
            with self._turn:
                while lines:
                    lines = lines[self._replies.write(lines) :]
        except OSError:
            self.is_gone = True

    def confirm(self, question: str, detail: str = "") -> bool:
        return bool(self._ask(Question(question, detail, is_offer=False)))

    def offer(self, question: str, detail: str = "") -> bool | None:
        return self._ask(Question(question, detail, is_offer=True))

    def _ask(self, question: Question) -> bool | None:
        self.reply(question)
        if not (answer := self.read()):
            self.record = None  # when it is run again, it asks again
        return {b"true\n": True, b"false\n": False}.get(answer)


class _Stream(io.RawIOBase):
    def __init__(self, caller: Caller, kind: type[Output] | type[Narration]) -> None:
        self._caller, self._kind = caller, kind

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        for start in range(0, len(data), messages.CHUNK):
            self._caller.reply(self._kind(bytes(data[start : start + messages.CHUNK])))
        return len(data)


def serve(arguments: list[str], group: click.Group, boundary: Boundary) -> int:
    """With an argument, that is the call, and there is a terminal."""
    if arguments:
        return _perform(_operation(msgspec.json.decode(base64.b32decode(arguments[0]), type=Call)), group, None)
    caller = Caller()
    caller.write(b"\n" + messages.line(Hello(__version__, os.cpu_count() or 1)))  # the shell may have begun a line
    if not (line := caller.read()).endswith(b"\n"):
        return 1
    call, finished = msgspec.json.decode(line, type=Call), threading.Event()

    def job() -> int:
        code = _perform(_operation(call), group, caller)
        finished.set()
        return code

    with idempotency.receipt(call.token) if call.token else contextlib.nullcontext() as receipt:
        if receipt and receipt.exists():
            output.warn("this was done before the connection was cut, and is not done again")
            caller.write(receipt.read_bytes())
            return 0
        caller.record = [] if receipt else None
        end = messages.line(Exit(boundary(job)))
        if receipt and finished.is_set() and caller.record is not None:
            files.write(receipt, b"".join([*caller.record, end]))
        caller.write(end)
    return 0


def _operation(call: Call) -> Operation:
    if messages.release(call.version) != messages.release(__version__):
        raise CcmuxError(f"this is ccmux {__version__}, not {call.version}", "install the same on both machines")
    operation: Operation = msgspec.json.decode(call.operation, type=Operation)
    return operation


def _perform(operation: Operation, group: click.Group, caller: Caller | None) -> int:
    with click.Context(group, obj=caller or Reporter) as context:
        if not isinstance(operation, Command):
            for value in host_operations.perform(operation):
                assert caller
                caller.reply(Value(value))
                if caller.is_gone:
                    break
            return 0
        if operation.name not in catalog.ON_HOSTS or not (command := group.get_command(context, operation.name)):
            raise BadInput(f"{operation.name} can't be run from another machine")
        if caller:
            os.environ["COLUMNS"], caller.can_ask = str(operation.columns), operation.can_ask
        recovery.run()
        parameters = {name: tuple(it) if isinstance(it, list) else it for name, it in operation.parameters.items()}
        with contextlib.suppress(click.exceptions.Exit):
            return context.invoke(command, **parameters) or 0
        return 1
