"""Each session has a block of ports to itself, starting at CCMUX_PORT."""

import socket
from collections.abc import Iterable

from ccmux import paths
from ccmux.config_schema import Ports
from ccmux.errors import CcmuxError
from ccmux.system import files


def free_block(options: Ports, taken: Iterable[int]) -> int:
    size = options.block_size
    reserved = {port for first in (*taken, *_reserved().values()) for port in range(first, first + size)}
    for first in range(options.start, 65536 - size + 1, size):
        block = range(first, first + size)
        if reserved.isdisjoint(block) and all(map(_is_free, block)):
            return first
    raise CcmuxError(
        f"no block of {size} ports is free from {options.start} up", "lower ports.start or ports.blockSize"
    )


def reserve(key: str, options: Ports, taken: Iterable[int]) -> int:
    """A block for something that is no session. It is the same each time, and no session is given it."""
    if not (first := _reserved().get(key)):
        files.write(paths.ccmux_dir() / "ports" / f"{key}.{(first := free_block(options, taken))}", "")
    return first


def _reserved() -> dict[str, int]:
    found = paths.ccmux_dir().glob("ports/*.*")
    return {file.stem: int(file.suffix[1:]) for file in found if file.suffix[1:].isdigit()}


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True
