"""A few words of a transcript, safe to show and to store."""

import re
from typing import IO

from ccmux import masking, text
from ccmux.audit import prefilter
from ccmux.history import masked
from ccmux.masking import values

_WIDTH = 160
_AROUND = 40_000  # holds a whole private key, without which its lines would not be recognised
_ESCAPE = re.compile(r"""\\+(?:([nrt])|u001b\[[0-9;]*m|(?=["']))""")


def of_command(command: str, part: str = "") -> str:
    """All of it if it is short, else what is around the part."""
    line = " ".join(safe(command).split())
    start = line.find(" ".join(safe(part).split())[:30]) - 30 if len(line) > _WIDTH else 0
    return text.one_line(line if start <= 0 else f"…{line[start:]}", _WIDTH)


def around(file: IO[bytes], offset: int, fingerprint: str, *, is_json: bool) -> str:
    """What stands beside a secret. It is read afresh each time, so that no cache holds it."""
    first = file.seek(max(0, offset - _AROUND))
    block = file.read(2 * _AROUND)
    secrets = prefilter.sift(block).secrets
    secret = next((each for each in secrets if each.start == offset - first), None)
    if not secret or masking.fingerprint(secret.value) != fingerprint:
        return ""
    blanked = bytearray(block)
    for start, end in (span for each in secrets for span in each.spans):
        blanked[start:end] = b"*" * (end - start)

    def side(start: int, end: int, nearest: int) -> str:
        raw = blanked[max(0, start) : end].decode(errors="replace").replace(secret.value, secret.masked)
        if is_json:  # the rest of the record is no help
            raw = re.split(r'(?<!\\)"', raw)[nearest]
        return re.sub(r"\s+", " ", safe(_ESCAPE.sub(lambda escape: " " if escape[1] else "", raw)))

    before, after = side(secret.start - 400, secret.start, -1), side(secret.end, secret.end + 400, 0)
    return "…" * (len(before) > 70) + before[-70:] + secret.masked + after[:50] + "…" * (len(after) > 50)


def safe(raw: str) -> str:
    """A word that looks random may be a password, even with nothing beside it to say so."""
    return re.sub(r"[A-Za-z0-9]{12,}", lambda word: _shown(word[0]), masked.whole(raw))


def _shown(word: str) -> str:
    is_mixed = word not in (word.lower(), word.upper()) and not values.is_name(word)
    return masking.masked(word) if is_mixed or re.fullmatch("[0-9a-f]{32,}", word) else word
