"""One pass over raw bytes, which finds the secrets in them and the records that are worth decoding."""

import bisect
import functools
import operator
import re
import threading
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

import hyperscan

from ccmux import masking

# With their quotes, these occur only as JSON of their own: within a string the closing one would be escaped.
CALLS = (b'"type":"tool_use"', b'"type": "tool_use"')
RESULT = b'"tool_use_id"'
MODE = b'"permissionMode"'
NOTES = (b'"custom-title"', b'"agent-name"', b'"ai-title"', b'"continued-in"')
MARKS = (*CALLS, RESULT, MODE, *NOTES, b'"hook_non_blocking_error"', b'"hook_cancelled"')

# grep and jq put colour codes within a secret, or between it and its name.
COLOUR_STARTS = (b"\x1b[", b"\\u001b[")
_COLOURS = re.compile(rb"(?:(?:\x1b|\\\\{0,3}u001b)\[[0-9;]{0,40}[mK])+")

_COLOUR_LITERALS = frozenset(range(len(MARKS), len(MARKS) + len(COLOUR_STARTS)))

BLOCK_BYTES = 250_000  # it stays in the processor's cache from one pass to the next
LINE_BYTES = 32_000_000
_KEY_BYTES = 32_768


class Sifted(NamedTuple):
    secrets: list[masking.Secret]  # their spans count bytes
    marks: list[tuple[int, bytes]]


def blocks(file: IO[bytes]) -> Iterator[bytes]:
    """The rest of a file, cut where no secret is: at the end of a line, and not within a private key."""
    while block := file.read(BLOCK_BYTES):
        block += file.readline(LINE_BYTES)
        if (begin := block.rfind(b"-----BEGIN", -_KEY_BYTES)) >= 0 and block.find(b"-----END", begin) < 0:
            block += _rest_of_key(file)
        yield block if block.endswith(b"\n") else block + _rest_of_word(file)


class Literals:
    """Finds any number of byte strings in one pass."""

    def __init__(self, literals: Sequence[bytes]) -> None:
        self._lengths = [len(literal) for literal in literals]
        self._database = hyperscan.Database()
        self._own = threading.local()  # threads can't share a scratch
        self._database.compile([b"".join(b"\\x%02x" % byte for byte in literal) for literal in literals])

    def find(self, block: bytes) -> list[tuple[int, int]]:
        """The start of each match, overlapping ones too, and which literal it is. In order."""
        found: list[tuple[int, int]] = []
        if not hasattr(self._own, "scratch"):
            self._own.scratch = hyperscan.Scratch(self._database)

        def note(literal: int, _start: int, end: int, _flags: int, _context: object) -> None:
            found.append((end - self._lengths[literal], literal))

        self._database.scan(block, note, scratch=self._own.scratch)
        return sorted(found)


def sift(block: bytes) -> Sifted:
    sifted, is_coloured = _sift(block)
    if not is_coloured or not (shown := _as_shown(block)):
        return sifted
    starts = [secret.start for secret in shown]
    for secret in sifted.secrets:  # a colour code may be all that parts a token from the word before it
        earlier = bisect.bisect_left(starts, secret.end)
        if not earlier or shown[earlier - 1].end <= secret.start:
            shown.append(secret)
    return Sifted(sorted(shown, key=lambda secret: secret.start), sifted.marks)


def _as_shown(block: bytes) -> list[masking.Secret]:
    """The secrets that a terminal would show. Their spans leave out the colour codes."""
    cuts, removed = [], [0]  # where each code was taken out, and how much had gone by then
    for code in _COLOURS.finditer(block):
        cuts.append(code.start() - removed[-1])
        removed.append(removed[-1] + len(code[0]))

    def in_block(start: int, end: int) -> Iterator[masking.Span]:
        first, last = bisect.bisect_right(cuts, start), bisect.bisect_left(cuts, end)
        edges = [start, *cuts[first:last], end]
        for index, gone in enumerate(removed[first : last + 1]):
            yield edges[index] + gone, edges[index + 1] + gone

    return [
        masking.Secret(it.shape, it.value, [part for span in it.spans for part in in_block(*span)], it.name)
        for it in _sift(_COLOURS.sub(b"", block))[0].secrets
    ]


def _sift(block: bytes) -> tuple[Sifted, bool]:
    """Also whether there is a colour code."""
    search, shapes_of = _prefilter()
    found, first = search.find(block), len(MARKS)
    marks = [(start, MARKS[literal]) for start, literal in found if literal < first]
    hits = [(start, shape) for start, literal in found for shape in shapes_of[literal]]
    is_coloured = not _COLOUR_LITERALS.isdisjoint(map(operator.itemgetter(1), found))
    secrets = masking.confirm(block.decode("latin-1"), sorted(hits)) if hits else []
    for secret in secrets:
        secret.value = secret.value.encode("latin-1").decode(errors="surrogateescape")
    return Sifted(secrets, marks), is_coloured


@functools.cache
def _prefilter() -> tuple[Literals, list[list[int]]]:
    shapes_of: dict[bytes, list[int]] = {literal: [] for literal in (*MARKS, *COLOUR_STARTS)}
    for index, shape in enumerate(masking.SHAPES):
        for literal in shape.literals():
            shapes_of.setdefault(literal.encode(), []).append(index)
    return Literals(list(shapes_of)), list(shapes_of.values())


def _rest_of_key(file: IO[bytes]) -> bytes:
    rest = line = b""
    while len(rest) < _KEY_BYTES and b"-----END" not in line and (line := file.readline(LINE_BYTES)):
        rest += line
    return rest


def _rest_of_word(file: IO[bytes]) -> bytes:
    word = b""
    while len(word) < 4096 and not word[-1:].isspace() and (byte := file.read(1)):
        word += byte
    return word
