"""Each session has a block of ports to itself, starting at CCMUX_PORT."""

import socket
from collections.abc import Iterable

from ccmux.config_schema import Ports
from ccmux.errors import CcmuxError


def free_block(options: Ports, taken: Iterable[int]) -> int:
    size = options.block_size
    reserved = {port for first in taken for port in range(first, first + size)}
    for first in range(options.start, 65536 - size + 1, size):
        block = range(first, first + size)
        if reserved.isdisjoint(block) and all(map(_is_free, block)):
            return first
    raise CcmuxError(
        f"no block of {size} ports is free from {options.start} up", "lower ports.start or ports.blockSize"
    )


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True
