"""Joining two sockets."""

import contextlib
import socket
import threading


def join(one: socket.socket, other: socket.socket) -> None:
    """Pass bytes both ways until both have ended."""
    back = threading.Thread(target=_pour, args=(other, one), daemon=True)
    back.start()
    _pour(one, other)
    back.join()


def _pour(source: socket.socket, sink: socket.socket) -> None:
    how = socket.SHUT_WR
    try:
        while data := source.recv(65536):
            sink.sendall(data)
    except OSError:
        how = socket.SHUT_RDWR  # wakes the other direction too
    with contextlib.suppress(OSError):
        sink.shutdown(how)
