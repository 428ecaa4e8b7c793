"""What a value says of itself: that a machine drew it, that a person chose it, or that it only stands for a secret."""

import functools
import itertools
import re

TELLING = 120  # a placeholder gives itself away by then; further on, a long secret can hold anything

# These are long enough that a random key has less than one chance in a million of holding one.
_EXAMPLE = (
    r"(?i:example|placeholder|redacted|changeme|x{6}|abcdefg|12345678|a1b2c3d4|abc123|deadbeef"
    r"|(?<![a-z0-9])(?:your|here|fake|dummy|mock|sample|invalid)(?![a-z0-9]))"
    # From the documentation of jwt.io, Supabase, GitHub, Google, Stripe, Azurite, HTTP and OAuth.
    "|eyJzdWIiOiIxMjM0NTY3ODkw|eyJpc3MiOiJzdXBhYmFzZS1kZW1v|16C7e42F292c6912|DaGmWKa4JsXZ|4eC39HqLyjWD|Eby8vdM02xNO"
    "|QWxhZGRpbjpvcGVu|dXNlcjpwYXNz|dXNlcm5hbWU6cGFzc3dvcmQ|2YotnFZFEjr1|tGzv3JOkF0XG|czZCaGRSa3F0"
)
_FILLER = r"(?i:(?<![a-z0-9])test(?![a-z0-9]))|(.)\1{11}"  # which some providers' real keys have too
# Whatever else it holds: an expansion, an address, a masked secret (also as bytes), or one that is encrypted or hashed.
_ELSEWHERE = (
    r"\$[{(]|\{\{|#\{|^<.*>$|^\{[\w.:-]*\}$|://|…|\xe2\x80\xa6|\.\.\.|\*\*\*|^(?:\.{1,2}|~)/|^/[a-z.][a-z\d._-]{1,15}/"
    r"|^(?:arn|encrypted|vault|projects)[:/]|^ENC\[|^\$(?:2[abxy]|argon2i?d?|[156]|apr1)\$|^pbkdf2_|\.(?:json|pem|key|p8|p12|txt|ya?ml)$"
)
_REFERENCE = (
    r"[{<][\w.:|-]*[}>]|^[{<]|^\$\w+(?:[./:-].*)?$|\$[A-Z_]{3}|^%(?:\w+%|\(|[sdv]\b)|^[@:][A-Za-z_./-]+$|^[=~]"
    r"|^/[\w.-]+/|xxxx|XXXX|^(?i:xxx)[_.-]|^(?i:your)|(?i:(?:^|_)(?:token|key))$"
)
_STOCK_WORDS = (
    r"(?i:(?:my|the|an?|some|new|old|not|very|super|top|strong|secure|real|root|admin|user|db|database|app|api|client|dev"
    r"|local|default|test|fake|dummy|mock|wrong|postgres|mysql|redis|jwt|secret|p[a@]ssw[o0]rd|passwd|pass|pwd?|token|key"
    r"|value|hunter2)[_.-]?)++"
)
_PUBLIC = r"pk_(?:live|test)_|pk[.-]|phc_|pub(?:key)?[-_]|ssh-|age1|sha\d+[-:]|AAAA[BCE][23]|0x[0-9a-fA-F]{40}$|toolu_"
_PUBLIC += "|price_"
# Names in code: words in any case, joined by capitals or punctuation, perhaps numbered.
_NAME = (
    r"[_*!?+-]{0,2}(?:(?:[A-Z]?[a-z]{2,}+|[A-Z]{2,}(?![a-z])|(?<=[_./-])[vV](?=\d))\d{0,3}+[_./:?!=*-]{0,2}+)++"
    r"|[\w$]+(?:[?!]?\.[a-zA-Z_]\w*)+\W*"
)
# Hexadecimal, or a long run that goes back and forth between digits and letters.
_IN_ONE_CASE = r"(?=[\d-]*+[a-fA-F])(?=[a-fA-F-]*+\d)(?=[\da-fA-F-]{16})[\w-]{0,24}?(?:[\da-f]{12}|[\dA-F]{12})"
_IN_ONE_CASE += r"|(?=[a-z\d]{16})(?:[a-z]*+\d++){2}[a-z]|(?=[A-Z\d]{16})(?:[A-Z]*+\d++){2}[A-Z]"
# For a to z, the letters that commonly come next in English and in code. Half of all random pairs are not here.
_FOLLOWERS = (
    "bcdfgiklmnprstuvwxy acdeijloprstuy acdehiklmorstuy abcdefilmnoprstu abcdefghiklmnopqrstuvwxy adefilorstuy "
    "aeghilmnorstu aeiortu abcdefgklmnoprstvxz osu aeilsw acdefilnopstuvy abdeilmopstu acdefghiklmnoprstuvy "
    "abcdfgiklmnoprstuvw acdefhiloprstuy lu abcdefgiklmnoprstuvwy acdefghiklmnopqrstuwy abcdefhilmnoprstuvwy "
    "abcdefgilmnoprst aeio aehilnors aceipt eimnpst ei"
)


@functools.cache
def compiled(pattern: str) -> re.Pattern[str]:
    """On first use: the guard and the launcher must start quickly, and most texts need few patterns or none."""
    return re.compile(pattern, re.ASCII)


def is_random(value: str) -> bool:
    """Whether its characters follow one another as they do in no words and numbers."""
    if compiled(_IN_ONE_CASE).search(value, 0, TELLING):
        return True
    odd = pairs = 0
    for run in compiled("[A-Za-z0-9]{2,}").findall(value, 0, TELLING):
        pairs += len(run) - 1
        pieces = compiled("[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+").findall(run)
        odd += sum(pair not in _common_pairs() for piece in pieces for pair in itertools.pairwise(piece.lower()))
        odd += sum(not (_is_word(first) and _is_word(second)) for first, second in itertools.pairwise(pieces))
    return odd >= 4 and odd >= 0.3 * pairs


def is_slug(value: str) -> bool:
    """Such as `oauth2-pkce-s256`, whose abbreviations would pass for random."""
    return len(value) < 24 and not compiled("[A-Za-z0-9]{8}").search(value)


def is_name(value: str) -> bool:
    return bool(compiled(_NAME).fullmatch(value))


def is_public(value: str) -> bool:
    return bool(compiled(_PUBLIC).match(value))


def is_example(value: str) -> bool:
    return len(set(value)) < 4 or bool(compiled(_EXAMPLE).search(value, 0, TELLING))


def is_placeholder(value: str) -> bool:
    return is_example(value) or bool(compiled(_FILLER).search(value, 0, TELLING))


def stands_in(value: str) -> bool:
    """Whether it only stands where a password would. A real one can hold any word and any sign."""
    if is_example(value) or compiled(_ELSEWHERE).search(value, 0, TELLING):
        return True
    if is_random(value):
        return is_placeholder(value) and not compiled("[A-Za-z0-9]{24}").search(value)
    is_spelt_out = compiled(r"[a-z_.-]+|[A-Z_]+").fullmatch(value) and compiled("(?i)passw|secret").search(value)
    signs = is_spelt_out or compiled(_STOCK_WORDS).fullmatch(value) or compiled(_REFERENCE).search(value, 0, TELLING)
    return bool(signs) or is_placeholder(value)


def is_stock(value: str) -> bool:
    """`Password123!` is what a tutorial would have, but some people's too."""
    return bool(compiled(rf"{_STOCK_WORDS}\d{{0,4}}\W?|(?i:test|fake|dummy|mock).*").fullmatch(value))


def is_literal(value: str) -> bool:
    """Whether what follows `password =` is a password rather than code or prose."""
    if not compiled("[A-Za-z]").search(value):
        return False
    if len(value) > 100 or not is_name(value):
        return bool(compiled(r"[\d!#%*+@^]|[a-z][A-Z]").search(value))
    return bool(compiled(r"[^./_-]*\d[^./_-]*").fullmatch(value))


def _is_word(piece: str) -> bool:
    return len(piece) > 2 or (len(piece) == 2 and piece.isdigit())


@functools.cache
def _common_pairs() -> set[tuple[str, str]]:
    letters = {(chr(code), second) for code, followers in enumerate(_FOLLOWERS.split(), 97) for second in followers}
    return letters | {(first, second) for first in "0123456789" for second in "0123456789"}
