"""Finding secrets in a text, and the one masker. Standard library only."""

import functools
import re
from collections.abc import Iterable, Iterator

from ccmux.masking import names, values
from ccmux.masking.shape import Shape
from ccmux.masking.shapes import DOUBTFUL, NAMED, PRIVATE_KEY, SHAPES
from ccmux.masking.values import compiled

__all__ = ["NAMED", "PRIVATE_KEY", "SHAPES", "Secret", "confirm", "find", "fingerprint", "mask", "masked"]

# The history index is keyed on it. Raise it with every change to what is found.
VERSION = 7

Span = tuple[int, int]

_REACH = 200  # how far back `before` is looked for
_TOKEN_RUN = b"a" * 15  # every token starts with as many characters of _TOKEN_CHARACTERS
_TOKEN_CHARACTERS = bytes(97 if chr(n).isalnum() or chr(n) in "_-.+/:~" else 32 for n in range(128)).ljust(256)
# A letter or digit before a token makes it part of a longer word, unless it is the end of an escape.
_ESCAPE_END = r"(?:\\[nrtbf]|\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|%[0-9A-F]{2}|\[[0-9;]*[mK])\Z"
# A token's prefix before plain words, as in `glpat-PERSONAL_ACCESS_TOKEN`.
_WORDS = r"[a-z]++(?:[_.-]++(?:[a-z]++\d{0,3}+|[A-Z]++|\d{1,4}+))++[_.-]*"
# Passwords that read like names. A lone word after a colon is left out: `"password": "required"` is far more common.
_PLAIN_PASSWORD = (
    r"""(?:PASS[A-Z]*=|(?i:pass[a-z]+) ?= ?\\*["'])[a-z]+"""
    r"""|(?:PASS[A-Z]*=|(?i:pass[a-z]+)\\*["']? ?[:=] ?\\*["'])[A-Za-z-]+\d+\W*"""
)
_STRONG = r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)"
_UUID = "(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?!:[0-9a-f]{32})"  # with that, it is an id and its secret
# In a key's body: an escape or a line number, both passed over, or a run of base64.
_KEY_PIECE = r"\\++(?:u[0-9a-f]{4}|[nrt])?|\d{1,6}(?=\t|\\+t|[^\x00-\x7f])|([A-Za-z0-9+/=]+)"
_KEY_LINE = 40
_KEY_LIMIT = 32_768


class Secret:
    """A secret in a text. A private key has a span for each line, and their sum is its value."""

    def __init__(self, shape: Shape, value: str, spans: list[Span], name: str = "") -> None:
        self.shape = shape
        self.value = value
        self.spans = spans
        self.name = name  # of the variable, if nothing else tells whose it is
        self.start = spans[0][0]
        self.end = spans[-1][1]

    @property
    def masked(self) -> str:
        if self.shape is PRIVATE_KEY:  # keys of one format start and end alike
            return f"[private key {fingerprint(self.value)[:6]}] ({len(self.value)})"
        return masked(self.value)


def fingerprint(value: str) -> str:
    import hashlib

    return hashlib.sha256(value.encode(errors="replace")).hexdigest()[:12]


def masked(value: str) -> str:
    """Enough to tell which secret is meant, and too little to guess it. Many keys of one kind end alike too."""
    if len(value) < 20:
        return f"{value[:1]}… ({len(value)})"
    return f"{value[:4]}…{value.rstrip('=')[-6 if len(value) >= 40 else -4 :]} ({len(value)})"


def mask(text: str) -> str:
    """The text with every secret masked. Mask a text before cutting it short: half a secret is not recognised."""
    pieces, position = [], 0
    for secret in find(text):
        for index, (start, end) in enumerate(secret.spans):
            between = text[position:start]
            pieces.append(between + secret.masked if not index else "" if between.isspace() else between)
            position = end
    return "".join([*pieces, text[position:]]) if pieces else text


def find(text: str) -> list[Secret]:
    """The secrets in a text, in order."""
    hits = list(_hits(text))
    return confirm(text, sorted(hits)) if hits else []


def confirm(text: str, hits: Iterable[tuple[int, int]]) -> list[Secret]:
    """The secrets among the hits of a prefilter: rising positions of anchors, each with its index in SHAPES."""
    found: list[tuple[int, Secret]] = []
    read = [range(0)] * len(SHAPES)  # no shape reads the same value twice, which keeps the time linear
    for position, index in hits:
        if position in read[index] or not (match := compiled(SHAPES[index].pattern).match(text, position)):
            continue
        shape = SHAPES[index]
        secret = _named(match) if shape is NAMED else (_in_context if shape.tails else _as_token)(shape, match)
        if secret or match.end() - position > _REACH:
            read[index] = range(match.start("value") if shape is NAMED and not secret else position, match.end())
        if secret:
            found.append((index, secret))
    kept: list[tuple[int, Secret]] = []
    for index, secret in sorted(found, key=lambda item: (item[1].start, item[0])):
        if not kept or kept[-1][1].end <= secret.start:
            kept.append((index, secret))
        elif index < kept[-1][0] or _goes_on(kept[-1][1], secret):
            kept[-1] = index, secret
    return [secret for _, secret in kept]


def _goes_on(token: Secret, named: Secret) -> bool:
    """Whether a variable's value only starts like a known token. The rest of it must not be left to be read."""
    rest = named.value[len(token.value) :]
    is_one_word = named.shape is NAMED and named.start == token.start and compiled(r"[\w.:+/=-]+").fullmatch(rest)
    return bool(is_one_word) and not token.shape.tails and (rest[0] in "-_" or values.is_random(rest))


@functools.cache
def _anchors() -> tuple[dict[bytes, list[int]], dict[str, list[int]]]:
    """The indexes of the shapes: by the word that is near them, and by the start of their prefix."""
    words: dict[bytes, list[int]] = {}
    prefixes: dict[str, list[int]] = {}
    for index, shape in enumerate(SHAPES):
        for anchor in shape.anchors:
            if shape.tails:
                words.setdefault(anchor.encode(), []).append(index)
            elif index not in prefixes.setdefault(anchor[:3], []):
                prefixes[anchor[:3]].append(index)
    return words, prefixes


def _hits(text: str) -> Iterator[tuple[int, int]]:
    words, prefixes = _anchors()
    narrow = text.encode("ascii", "replace")  # a byte for each character, so positions hold
    lower = narrow.lower()
    for word, indexes in words.items():
        position = lower.find(word)
        while position >= 0:
            for index in indexes:
                if SHAPES[index].is_tail(text[position : position + len(word)], text, position + len(word)):
                    yield position, index
            position = lower.find(word, position + 1)
    runs = narrow.translate(_TOKEN_CHARACTERS) + b" "
    end = 0
    while (start := runs.find(_TOKEN_RUN, end)) >= 0:
        end = runs.find(b" ", start)
        for position in [at for at in range(start, end - len(_TOKEN_RUN) + 1) if text[at : at + 3] in prefixes]:
            for index in prefixes[text[position : position + 3]]:
                if text.startswith(SHAPES[index].anchors, position):
                    yield position, index


def _as_token(shape: Shape, match: re.Match[str]) -> Secret | None:
    text, (start, end), value = match.string, match.span(), match[0]
    previous = text[start - 1 : start]
    if previous.isascii() and previous.isalnum() and not compiled(_ESCAPE_END).search(text, max(0, start - 24), start):
        return None
    if previous in ("+", "/") and text[end : end + 1] in ("+", "/") and "/" not in value:  # amid base64
        return None
    if shape.must_be_random and (previous in ("+", "/", "-", "_") or not values.is_random(value)):
        return None
    if values.is_placeholder(value) or compiled(_WORDS).fullmatch(value):
        return None
    if shape.category == "jwt" and compiled(r"(?i:anon_?key)(?:[\W\d]|\\[nt]|value)+\Z").search(
        text, max(0, start - 40), start
    ):
        return None  # Supabase's, which every browser gets
    return Secret(shape, value, [(start, end)])


def _named(match: re.Match[str]) -> Secret | None:
    word, suffix, start, value = match["word"], match["suffix"] or "", match.start("value"), match["value"]
    lead = names.around(match.string, match.start())
    said = names.says(lead, word, suffix)
    if not said or values.stands_in(value := value.rstrip(".:")):
        return None
    if match["sign"] == ":" and match.string.endswith(":", 0, match.start() - len(lead)):
        return None  # a part of an ARN, or of a key in Redis
    name, is_password = (lead + word + suffix).strip(".-"), word.lower() in names.PASSWORDS
    is_code = compiled(r"[A-Za-z_$][\w$]{0,15}(?:[?!]?\.[A-Za-z_$#][\w$]{0,15})+\W*").fullmatch(value)
    is_long = len(value) >= 8 if is_password and match["sign"] else len(value) >= 12 and not values.is_slug(value)
    is_short_hex = said == names.SURE and compiled(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{12,}").fullmatch(value)
    is_drawn = is_long and not is_code and bool(is_short_hex or values.is_random(value))
    if is_drawn and said == names.LIKELY and not name.isupper():  # in a program's data, most keys tell things apart
        is_drawn = len(value) >= 20 and not compiled(_UUID).search(value)
    is_sure = said == names.SURE and bool(match["sign"])
    is_chosen = is_sure and is_password and name.isupper() and bool(compiled(_STRONG).match(value))
    if is_drawn and said > names.PUBLISHED and not values.is_public(value):
        shape = NAMED
    elif is_sure and (values.is_literal(value) or compiled(_PLAIN_PASSWORD).fullmatch(match[0])):
        shape = NAMED if is_chosen and not values.is_stock(value) and values.is_literal(value) else DOUBTFUL
    elif is_drawn and said == names.PUBLISHED:
        shape = DOUBTFUL
    else:
        return None
    return Secret(shape, value, [(start, start + len(value))], name)


def _in_context(shape: Shape, match: re.Match[str]) -> Secret | None:
    text, holder = match.string, match
    if shape is PRIVATE_KEY:
        return _private_key(text, match.end(), in_diff=text[match.start() - 1 : match.start()] == "+")
    if shape.before:
        lead = compiled(rf"(?:{shape.before})\Z").search(text, max(0, match.start() - _REACH), match.start())
        if not lead:
            return None
        if "head" in lead.re.groupindex:
            value = lead[0] + match[0]
            return None if values.is_placeholder(value) else Secret(shape, value, [(lead.start(), match.end())])
        holder = match if "value" in match.re.groupindex else lead
    start, value = holder.start("value"), holder["value"]
    if "user" in holder.re.groupindex:  # only a password can stand here
        if value == holder["user"] or ("@" in value[1:] and value.partition("@")[0] in (holder["user"], "pass")):
            return None
    elif shape.severity != "high":
        value = value.rstrip(".:")
        if not (values.is_random(value) if " " in value else values.is_literal(value)):
            return None
    if values.is_placeholder(value) if shape.severity == "high" else values.stands_in(value):
        return None
    return Secret(DOUBTFUL if values.is_stock(value) else shape, value, [(start, start + len(value))])


def _private_key(text: str, start: int, in_diff: bool) -> Secret | None:
    """The body after a BEGIN line, whether its lines are escaped, numbered, prefixed, quoted or cut short."""
    stop = text.find("-----", start, start + _KEY_LIMIT)
    closed = stop >= 0 and text.startswith(("END", "-END"), stop + 5)  # a diff adds a dash
    spans: list[Span] = []
    position = start
    words = prefix = 0  # short pieces: since the last full line, and before it, where grep or a log puts its own
    for piece in compiled(_KEY_PIECE).finditer(text, start, stop if stop >= 0 else start + _KEY_LIMIT):
        if not piece[1]:
            continue
        first, last = piece.start() + (in_diff and piece[1][0] == "+"), piece.end()
        if first - position > _REACH:
            break
        is_line = last - first >= _KEY_LINE
        if is_line or (spans and words == prefix and last - first >= (1 if closed else 8)):
            spans.append((first, last))
            position = last
        prefix, words = (words, 0) if is_line else (prefix, words + 1)
        if words > prefix and not closed and spans:
            break
    value = "".join(text[first:last] for first, last in spans)
    if not spans or (not closed and spans[0][0] - start > 100) or value.lower() == value or len(set(value)) < 16:
        return None
    return None if compiled("EXAMPLE|[xX]{12}").search(value) else Secret(PRIVATE_KEY, value, spans)
