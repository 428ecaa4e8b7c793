"""Shell patterns. `fnmatch` knows no `[^a]`, and would compile an expression for each of hundreds of patterns."""

import os

MAX_ENTRIES = 5_000  # past this many folder entries, a pattern is judged by the folder that it starts in


def is_pattern(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text


def matches(text: str, pattern: str) -> bool:
    """`*` also matches slashes and a leading dot."""
    if not is_pattern(pattern):
        return text == pattern
    at = position = 0
    retry: tuple[int, int] | None = None
    while at < len(text):
        if pattern.startswith("*", position):
            position += 1
            retry = at, position
        elif following := _after_one(text[at], pattern, position):
            at, position = at + 1, following
        elif retry:
            at, position = retry = retry[0] + 1, retry[1]
        else:
            return False
    return not pattern[position:].strip("*")


def _after_one(char: str, pattern: str, position: int) -> int:
    """Where the pattern goes on if the character matches here, else 0."""
    wanted = pattern[position : position + 1]
    if wanted == "[":
        negated = pattern.startswith(("!", "^"), position + 1)
        start = position + 1 + negated
        if (end := pattern.find("]", start + 1, start + 80)) > 0:
            members = pattern[start:end]
            ranges = [members[at - 1 : at + 2] for at in range(1, len(members) - 1) if members[at] == "-"]
            found = char in members or any(span[0] <= char <= span[2] for span in ranges)
            return end + 1 if found != negated else 0
    return position + 1 if wanted in ("?", char) else 0


class Globber:
    """Expands patterns on disk, within one allowance for them all."""

    def __init__(self) -> None:
        self._left = MAX_ENTRIES

    def expand(self, pattern: str) -> list[str]:
        found = ["/"]
        for piece in pattern.split("/"):
            if is_pattern(piece):
                found = [os.path.join(folder, name) for folder in found for name in self._names(folder, piece)]
            else:
                found = [os.path.join(folder, piece) for folder in found]
        return [path for path in found if os.path.lexists(path)]

    def _names(self, folder: str, piece: str) -> list[str]:
        try:
            names = os.listdir(folder)[: self._left] if self._left else []
        except (OSError, ValueError):
            return []
        self._left -= len(names)
        return [name for name in names if (piece[0] == "." or name[0] != ".") and matches(name, piece)]
