"""Finding a place in a transcript of any size, without reading all of it into memory."""

import os
from collections.abc import Iterator
from io import BufferedReader

_BLOCK = 1 << 16


def start_of_line(file: BufferedReader, offset: int) -> int:
    """Of the line that holds the offset."""
    while offset > 0:
        start = max(0, offset - _BLOCK)
        if (newline := os.pread(file.fileno(), offset - start, start).rfind(b"\n")) >= 0:
            return start + newline + 1
        offset = start
    return 0


def offset_of_line(file: BufferedReader, number: int) -> int | None:
    """The first line is 1. None if the file has fewer."""
    left = number - 1
    for offset, block in _blocks(file):
        newlines = len(block) - len(block.replace(b"\n", b""))  # by memchr, and so faster than `count`
        if newlines > left or (newlines == left and not block.endswith(b"\n")):
            return offset + len(block) - len(block.split(b"\n", left)[-1])
        left -= newlines
    return None


def offset_of_text(file: BufferedReader, wanted: bytes) -> int | None:
    earlier = b""
    for offset, block in _blocks(file):
        if (found := (earlier + block).find(wanted)) >= 0:
            return offset - len(earlier) + found
        earlier = block[-len(wanted) :]
    return None


def _blocks(file: BufferedReader) -> Iterator[tuple[int, bytes]]:
    offset = 0
    while block := os.pread(file.fileno(), _BLOCK, offset):
        yield offset, block
        offset += len(block)
