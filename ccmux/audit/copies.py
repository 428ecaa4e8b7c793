"""Finding each copy of a known secret, also where it is bare, encoded or cut short."""

import functools
import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote, unquote

from ccmux import masking
from ccmux.audit import prefilter

MARK = b"[REDACTED]"

_START = 20  # so much of a value identifies a copy that was cut short
# A password or a false alarm can be part of an id or a folder, without which a conversation can't be resumed.
_WITHIN_ID = re.compile(rb'"(?:\w*[uU]uid|\w*UUID|sessionId|id|tool_use_id|type|role|model|cwd|version)": ?"[^"\n]*\Z')
_NAME = re.compile(r"(?:[A-Z]?[a-z]{2,}+[_.-]?)++|[A-Z_]+|[\d.]+")
_GOES_ON = re.compile(rb"[\w+/=-]")


class Target(NamedTuple):
    """A secret's value. It is only ever in memory."""

    fingerprint: str
    value: str
    pieces: tuple[bytes, ...]  # the value, or a private key's lines
    is_key: bool
    is_guess: bool  # it was found only by the name before it
    seen_in: frozenset[str] = frozenset()  # the files in which the audit knows it for a secret
    can_hide: bool = False  # a bare copy of it is not known for one

    @property
    def is_word(self) -> bool:
        """Such a password is replaced only where it is used as one: elsewhere it is ordinary text."""
        return len(self.value) < 24 and bool(_NAME.fullmatch(self.value))


class Finder:
    def __init__(self, targets: Sequence[Target]) -> None:
        self._values = {target.value for target in targets}
        self._keys = [target.value for target in targets if target.is_key]
        self._by_start: dict[bytes, list[tuple[bytes, Target]]] = {}
        for target in targets:
            for piece in target.pieces:
                for form in _forms(piece) if len(piece) >= 12 or not target.is_key else ():
                    self._by_start.setdefault(form[:_START], []).append((form, target))
        self._candidates = list(self._by_start.values())
        self._candidates += [[] for _ in prefilter.COLOUR_STARTS]  # a copy in colours is known only once it is sifted
        self._search = prefilter.Literals([*self._by_start, *prefilter.COLOUR_STARTS])

    def spans(self, block: bytes) -> list[masking.Span]:
        """Where the copies are, in order and without overlap."""
        hits = self._search.find(block)
        if not hits:
            return []
        found: list[masking.Span] = []
        of_other_keys: set[int] = set()  # keys of one format can share their first line
        for secret in prefilter.sift(block).secrets:
            is_key = secret.shape is masking.PRIVATE_KEY
            if secret.value in self._values or (is_key and any(key.startswith(secret.value) for key in self._keys)):
                found += secret.spans
            elif is_key:
                of_other_keys.update(start for start, _ in secret.spans)
        for start, index in hits:
            for form, target in self._candidates[index]:
                is_near = block.startswith(form[: len(form) // 2 + 1], start)
                if is_near and not (target.is_key and start in of_other_keys):
                    found += _copy_at(block, start, form, target)
        merged: list[masking.Span] = []
        for start, end in sorted(found):
            if merged and start < merged[-1][1]:
                start, end = merged[-1][0], max(end, merged.pop()[1])
            merged.append((start, end))
        return merged

    def redacted(self, block: bytes, *, is_json: bool, only_bare: bool = False) -> tuple[bytes, int]:
        """`only_bare` leaves the copies that the audit recognises."""
        pieces: list[bytes] = []
        spans, position = self.spans(block), 0
        if only_bare and spans:
            known = [span for secret in prefilter.sift(block).secrets for span in secret.spans]
            spans = [(start, end) for start, end in spans if not any(start < to and at < end for at, to in known)]
        is_binary = bool(spans) and b"\0" in block  # then the length must stay
        for start, end in spans:
            before = block[position:start]
            if is_json and not is_binary and (len(before) - len(before.rstrip(b"\\"))) % 2:
                before = before[:-1]  # the secret's first letter completed an escape
            pieces += before, b"*" * (end - start) if is_binary else MARK
            position = end
        return b"".join([*pieces, block[position:]]), len(spans)


@functools.lru_cache(maxsize=1)
def finder_of(targets: tuple[Target, ...]) -> Finder:
    return Finder(targets)


def _forms(piece: bytes) -> set[bytes]:
    """As it is, and as JSON and URLs spell it."""
    value = piece.decode(errors="replace")
    escaped = json.dumps(value)[1:-1]
    spellings = (escaped, escaped.replace("/", "\\/"), escaped.replace("/", "\\\\/"), quote(value, safe=""))
    decoded = unquote(value)
    is_plain = len(decoded) >= 8 and not re.search(r'["\\\s]', decoded)
    return {piece, *(each.encode() for each in (*spellings, *([decoded] if is_plain else [])))}


def _copy_at(block: bytes, start: int, form: bytes, target: Target) -> Iterator[masking.Span]:
    if target.is_word or _WITHIN_ID.search(block, max(0, start - 300), start):
        return
    there = block[start : start + len(form)]
    length = next((at for at, byte in enumerate(there) if byte != form[at]), len(there))
    ends_here = not _GOES_ON.match(block, start + length)
    is_whole = length == len(form) and (length >= 12 or not block[start + length : start + length + 1].isalnum())
    if is_whole or (ends_here and not target.is_guess and not _is_shared(form, length)):
        yield start, start + length


def _is_shared(form: bytes, length: int) -> bool:
    """The start of a JWT, up to its signature, is no secret."""
    return form.startswith(b"eyJ") and length <= form.rfind(b".") + 1
