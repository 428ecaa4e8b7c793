"""Transcript text, made safe to store and to show."""

import functools

from ccmux import masking, text


def printable(raw: str) -> str:
    """`text.plain`, which nearly all text can be spared."""
    return raw if raw.replace("\n", " ").replace("\t", " ").isprintable() else text.plain(raw)


def whole(raw: str) -> str:
    """Escape sequences go first, because one in the middle of a secret would hide it from the masker."""
    return masking.mask(printable(raw))


def line(raw: str, width: int) -> str:
    """It is cut last, because half a secret is not recognised."""
    return cut(whole(raw), width)


@functools.lru_cache(256)
def name(raw: str) -> str:
    """Of a model or a branch, say, which many records repeat."""
    return line(raw, 200)


def cut(masked: str, width: int) -> str:
    """Masked text, on one line. Joining the lines can put a secret beside the word that gives it away."""
    joined = " ".join(masked.split(maxsplit=width)[:width])
    shown = joined if masked.startswith(joined) else masking.mask(joined)
    return text.shortened(shown, width)
