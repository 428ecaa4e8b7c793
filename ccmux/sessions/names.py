"""A session's name becomes a folder, a branch and a window name, so it must be safe as all three."""

import itertools
import re
import unicodedata
from collections.abc import Container

from anyascii import anyascii

from ccmux import masking, text
from ccmux.errors import BadInput

BRANCH_PREFIX = "ccmux/"

_FAULTS = (
    (r"\A\Z", "is empty"),
    (r"(?s).{129}", "is longer than 128 characters"),
    (r"[^A-Za-z0-9._/-]", "may hold only letters, digits and . _ / -"),
    (r"\A-", "starts with -"),
    (r"\A/|//|/\Z", "has an empty part"),
    (r"(\A|/)\.", "has a part that starts with ."),
    (r"\.\.|\.\Z", "holds .. or ends with ., which git refuses"),
    (r"\.lock(/|\Z)", "has a part that ends with .lock, which git refuses"),
)
_FILLER = (
    "an?|the|this|that|these|those|its?|is|are|be|to|of|in|on|at|for|from|with|and|or|so|as|by|i|we|you|me|my|our|"
    "please|can|could|would|should|der|die|das|de[nms]?|eine?|und|les?|las?|une?|du|et|el|los|del"
)
_MAX_WORDS, _MAX_LENGTH = 5, 40


def check(name: str) -> None:
    for pattern, fault in _FAULTS:
        if re.search(pattern, name):
            raise BadInput(f"the name {name[:140]!r} {fault}", f"try: {suggest(name)}")


def suggest(words: str) -> str:
    """A valid name that recalls the first words, in whatever script. No secret gets into it: a branch is pushed."""
    start = text.plain(words.lstrip()[:4000])
    for secret in masking.find(start):
        start = start.replace(secret.value, " ")
    start = re.sub(r"\b(?=\w*\d)\w{20,}", " ", start, flags=re.ASCII)  # a hash, or a secret of no known shape
    start = re.sub(
        r"\bhttps?://\S*/(\S+/\S+)|['’]", r"\1", unicodedata.normalize("NFC", start)
    )  # a link's end tells most
    spelt = anyascii(re.sub("([\u3400-\u9fff])", r" \1 ", start))  # each Han character is a word
    found = re.findall("[a-z0-9]+", spelt.lower().replace("'", ""))
    telling = [word for word in found if not re.fullmatch(_FILLER, word)]
    name = "-".join((telling if telling and len(found) > 2 else found)[:_MAX_WORDS])  # "my tree" needs both
    return (name if len(name) <= _MAX_LENGTH else name[: _MAX_LENGTH + 1].rsplit("-", 1)[0][:_MAX_LENGTH]) or "task"


def is_prompt(argument: str) -> bool:
    """It has white space, or is in a script that is written without."""
    return any(letter.isspace() or unicodedata.category(letter) == "Lo" for letter in argument)


def of_attempts(stem: str, count: int) -> list[str]:
    """The stem is the name of their group."""
    return [stem] if count == 1 else [f"{stem}-{number}" for number in range(1, count + 1)]


def first_free(stem: str, *taken: Container[str]) -> str:
    """The stem, or else STEM-2 and so on."""
    choices = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in choices if not any(name in each for each in taken))
