"""A terminal for the sandbox alone. On the user's own it could have no job control, and no /dev/tty, or else it could
type into it."""

import contextlib
import os
import termios
import threading
import tty
from collections.abc import Iterator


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
        output = threading.Thread(target=_copy, args=(self._master, 1), daemon=True)
        output.start()
        threading.Thread(target=_copy, args=(keyboard, self._master), daemon=True).start()
        try:
            yield
        finally:
            output.join(2)
            with contextlib.suppress(termios.error):  # the window may be gone
                termios.tcsetattr(1, termios.TCSADRAIN, self._modes)


def _copy(source: int, sink: int) -> None:
    with contextlib.suppress(OSError):
        while data := os.read(source, 65536):
            with contextlib.suppress(OSError):  # go on reading, so that the writer is not left blocked
                while data:
                    data = data[os.write(sink, data) :]
