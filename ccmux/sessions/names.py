"""A session's name becomes a folder, a branch and a window name, so it must be safe as all three."""

import itertools
import re
from collections.abc import Container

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


def check(name: str) -> None:
    for pattern, fault in _FAULTS:
        if re.search(pattern, name):
            raise BadInput(f"the name {name[:140]!r} {fault}", f"try: {suggest(name)}")


def suggest(words: str) -> str:
    """A valid name that recalls the words."""
    return "-".join(re.findall("[a-z0-9]+", words.lower())[:5])[:40].rstrip("-") or "task"


def first_free(stem: str, *taken: Container[str]) -> str:
    """The stem, or else STEM-2 and so on."""
    choices = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in choices if not any(name in each for each in taken))
