"""Transcript text, made safe to store and to show."""

from ccmux import masking, text


def printable(raw: str) -> str:
    """`text.plain`, which nearly all text can be spared."""
    return raw if raw.replace("\n", " ").replace("\t", " ").isprintable() else text.plain(raw)


def whole(raw: str) -> str:
    """Escape sequences go first, because one in the middle of a secret would hide it from the masker."""
    return masking.mask(printable(raw))


def line(raw: str, width: int) -> str:
    """It is cut last, because half a secret is not recognised."""
    joined = " ".join(whole(raw).split(maxsplit=width)[:width])
    return text.one_line(joined if joined == raw else masking.mask(joined), width)
