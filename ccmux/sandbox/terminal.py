"""A terminal for the sandbox alone. Were the user's own its controlling terminal, it could type into it."""

import contextlib
import os
import select
import termios
import threading
import tty
from collections.abc import Iterator

_EXTPROC = 0o200000
_POLL_SECONDS = 0.25


def is_ours() -> bool:
    """Whether the output is a terminal in whose foreground we run."""
    try:
        return os.tcgetpgrp(1) == os.getpgrp()
    except OSError:
        return False


class Terminal:
    def __init__(self) -> None:
        self._master, self._slave = os.openpty()
        self._modes = termios.tcgetattr(1)
        termios.tcsetattr(self._slave, termios.TCSANOW, self._modes)
        self.resize()

    def in_place_of(self, descriptor: int) -> int:
        return self._slave if os.isatty(descriptor) else descriptor

    def resize(self) -> None:
        with contextlib.suppress(termios.error):
            termios.tcsetwinsize(self._master, termios.tcgetwinsize(1))

    @contextlib.contextmanager
    def connected(self) -> Iterator[None]:
        """Pass keys in and output out. Enter it once the sandbox has its end, and leave it once the sandbox is gone."""
        os.close(self._slave)
        keyboard = os.open("/dev/tty", os.O_RDONLY)
        tty.setraw(1, termios.TCSANOW)
        output = threading.Thread(target=self._show, daemon=True)
        output.start()
        threading.Thread(target=self._type, args=(keyboard,), daemon=True).start()
        try:
            yield
        finally:
            output.join(2)
            with contextlib.suppress(termios.error):  # the window may be gone
                termios.tcsetattr(1, termios.TCSADRAIN, self._modes)

    def _type(self, keyboard: int) -> None:
        with contextlib.suppress(OSError):
            while data := os.read(keyboard, 65536):
                _write(self._master, data)

    def _show(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                self._mirror_mode()
                if select.select([self._master], [], [], _POLL_SECONDS)[0]:
                    _write(1, os.read(self._master, 65536))  # it raises when the sandbox has gone

    def _mirror_mode(self) -> None:
        """The launcher tells by ICANON whether Claude Code is at the keyboard. EXTPROC keeps the flag from acting."""
        with contextlib.suppress(termios.error):
            inner, outer = termios.tcgetattr(self._master), termios.tcgetattr(1)
            if (inner[tty.LFLAG] ^ outer[tty.LFLAG]) & termios.ICANON:
                outer[tty.LFLAG] ^= termios.ICANON | _EXTPROC
                outer[tty.CC][termios.VEOF] = b"\xff"  # the one key that would still be taken; UTF-8 has no such byte
                termios.tcsetattr(1, termios.TCSANOW, outer)


def _write(sink: int, data: bytes) -> None:
    with contextlib.suppress(OSError):  # the caller goes on reading, so that the other side is not left blocked
        while data:
            data = data[os.write(sink, data) :]
