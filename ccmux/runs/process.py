"""One start of Claude Code, as a stream of lines that never keeps the loop from its clock."""

import contextlib
import os
import selectors
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple, Self

from ccmux.system import processes

MAX_LINE = 32 << 20  # a longer one is dropped; those with an image in them reach a few megabytes

_TICK_SECONDS = 0.25
_GRACE_SECONDS = 20  # a sandbox needs a moment to hand its commits over
_PIPE_SIZE = 1 << 20  # the most that Linux lets one hold


class Line(NamedTuple):
    data: bytes
    is_stderr: bool


class Lines:
    """Cuts a stream into lines, in bounded memory."""

    def __init__(self, limit: int = MAX_LINE) -> None:
        self._limit = limit
        self._begun = bytearray()

    def feed(self, data: bytes) -> Iterator[bytes]:
        for number, piece in enumerate(data.split(b"\n")):
            if number:
                if 0 < len(self._begun) <= self._limit:
                    yield bytes(self._begun)
                self._begun.clear()
            if len(self._begun) <= self._limit:
                self._begun += piece


class Process:
    """It stays in our process group, so that Ctrl-C and a closing window reach it even if we are killed."""

    def __init__(self, command: Sequence[str], folder: Path) -> None:
        pipe = subprocess.PIPE
        self._child = subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0)
        assert self._child.stdin and self._child.stdout and self._child.stderr
        self._stdin: IO[bytes] = self._child.stdin
        os.set_blocking(self._stdin.fileno(), False)
        self._unsent, self._last = bytearray(), False
        self._streams = {self._child.stdout.fileno(): (Lines(), False), self._child.stderr.fileno(): (Lines(), True)}
        self._outputs = selectors.DefaultSelector()
        for descriptor in self._streams:
            self._outputs.register(descriptor, selectors.EVENT_READ)

    @property
    def exit_code(self) -> int | None:
        return self._child.returncode

    @property
    def is_listening(self) -> bool:
        return not self._last

    def send(self, data: bytes) -> None:
        if self.is_listening and len(self._unsent) < MAX_LINE:  # a sandbox can ask without ever reading
            self._unsent += data

    def end_input(self) -> None:
        self._last = True

    def lines(self) -> Iterator[Line | None]:
        """All that it prints until it exits, with a None at least every quarter of a second."""
        # Not until the pipes close: something that it left running may hold them open.
        while self._child.poll() is None:
            self._write()
            if self._outputs.get_map():
                yield from self._read(0.005 if self._unsent else _TICK_SECONDS)
            else:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._child.wait(_TICK_SECONDS)
            yield None
        yield from self._read(0)
        for lines, is_stderr in self._streams.values():  # a last line may lack its newline
            yield from (Line(line, is_stderr) for line in lines.feed(b"\n"))

    def _write(self) -> None:
        if self._stdin.closed:
            return
        with contextlib.suppress(BlockingIOError, BrokenPipeError):
            del self._unsent[: os.write(self._stdin.fileno(), self._unsent)]
        if self._last and not self._unsent:
            self._stdin.close()

    def _read(self, patience: float) -> Iterator[Line]:
        for key, _ in self._outputs.select(patience):
            lines, is_stderr = self._streams[key.fd]
            if not (data := os.read(key.fd, _PIPE_SIZE)):
                self._outputs.unregister(key.fileobj)
            for line in lines.feed(data):
                yield Line(line, is_stderr)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._child.poll() is None:
            self._end()
        self._outputs.close()
        self._child.__exit__(None, None, None)

    def _end(self) -> None:
        family = set(processes.descendants(self._child.pid))
        self._child.terminate()
        deadline = time.monotonic() + _GRACE_SECONDS
        for _ in self.lines():  # it can't exit while it waits to write
            if time.monotonic() > deadline:
                self._child.kill()
            family |= set(processes.descendants(self._child.pid))  # it may start more as it ends
        processes.end(family)
