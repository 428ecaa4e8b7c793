"""What a kind of secret is made of."""

BASE64 = "[A-Za-z0-9+/]"
ISSUER, ACCOUNT = "the service that issued it", "change that account's password"
AWS = "https://console.aws.amazon.com/iam/home#/security_credentials"
NEW_PAIR = "make a new key pair, and revoke the old public key"


class Shape:
    """One kind of secret. `pattern` is tried where an anchor starts; `before` must end there.

    A shape without `tails` is a token that starts with its anchor. One with them is known by a word near it: its
    anchors are in lower case, one of the tails follows them, and its `value` group is the secret.
    """

    def __init__(self, category: str, severity: str, anchors: str, pattern: str, rotate: str) -> None:
        self.category, self.severity, self.rotate = category, severity, rotate
        self.anchors, self.pattern = tuple(anchors.split("|")), pattern
        self.before = ""
        self.tails: tuple[str, ...] = ()
        self.must_be_random = False

    def near(self, before: str, *tails: str) -> "Shape":
        self.before, self.tails = before, tails or ("",)
        return self

    def literals(self) -> set[str]:
        """What a prefilter for many strings at once should look for."""
        if not self.tails:
            return set(self.anchors)
        words = {spell(anchor) for anchor in self.anchors for spell in (str.lower, str.title, str.upper)}
        words |= {anchor.title().replace("_", "") for anchor in self.anchors}  # app_id in camel case
        return {word + tail for word in words for tail in self.tails if self.is_tail(word, tail, 0)}

    def is_tail(self, word: str, text: str, position: int) -> bool:
        """A lone space counts only after capitals, and a capital only after small letters. Prose has the others."""
        if not text.startswith(self.tails, position):
            return False
        if " " not in self.tails:
            return True
        following = text[position : position + 2]
        if word.isupper():
            return not following[0].isalpha()
        return following[0] != " " or following[1:] in ("=", ":", "?", " ")


def token(category: str, prefixes: str, rest: str, rotate: str, severity: str = "high") -> Shape:
    starts = prefixes.replace(".", "[.]").replace("+", "[+]")
    return Shape(category, severity, prefixes, f"(?:{starts}){rest}(?![A-Za-z0-9])", rotate)
