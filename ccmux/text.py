"""Text for people."""

import re
import time
from collections.abc import Iterable, Sequence

_ESCAPE_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]P^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


def plain(text: str) -> str:
    """Drop whatever a terminal would obey, but for tabs and newlines, and whatever UTF-8 can't encode."""
    if text.isprintable():  # most lines, which are spared the time that the pattern takes to compile
        return text
    return re.sub(f"{_ESCAPE_SEQUENCE}|{_CONTROL}", "", text).encode(errors="replace").decode()


def one_line(text: str, width: int | None = None) -> str:
    line = " ".join(plain(text).split())
    return line if width is None else shortened(line, width)


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some(items: Sequence[str], limit: int = 3) -> str:
    """`a, b, c and 4 more`."""
    shown = ", ".join(items[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit} more"


def age(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{int(seconds // length)}{unit}"
    return f"{max(0, int(seconds))}s"


def since(moment: float) -> str:
    return age(time.time() - moment)


def clock(moment: float) -> str:
    """A time to come, with its day if that is not plain."""
    return time.strftime("%H:%M" if moment - time.time() < 20 * 3600 else "%a %H:%M", time.localtime(moment))


def size(length: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if length >= scale:
            return f"{length / scale:.1f} {unit}"
    return f"{length:.0f} B"


def fenced(content: str) -> str:
    """A Markdown code block that nothing in the content can end."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", content)), default=0))
    return f"{fence}text\n{content}\n{fence}"


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """The question to ask about a mistyped word, or nothing if no choice is near it."""
    import difflib  # a launcher has no use for it

    by_lower = {choice.lower(): choice for choice in choices}
    begun = [choice for choice in by_lower if choice.startswith(word.lower())]
    near = begun if len(begun) == 1 else difflib.get_close_matches(word.lower(), by_lower, n=1)
    return f"did you mean {by_lower[near[0]]}?" if near else ""
