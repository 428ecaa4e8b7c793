"""Every kind of secret. The patterns read plain text and escaped JSON alike, so a transcript needs no decoding."""

from ccmux.masking import names
from ccmux.masking.providers import TOKENS
from ccmux.masking.shape import ACCOUNT, AWS, BASE64, ISSUER, NEW_PAIR, Shape

_QUOTE = r"""(?:\\{0,7}+["'`])?"""
_ASSIGNS = ("=", ":", " =", " :", "  ", '"', "'", '\\"', "\\\\")
_SIGN = rf"{_QUOTE}\]?[ \t]{{0,24}}+(?::=|=>|\?=|:-|[:=])[ \t]{{0,24}}+{_QUOTE}"
_BLANKS = r"(?:\s|\\+[nrt]){1,40}+"
_NEXT_LINE = r"(?:[\s\d,→]|\\+[nrt]|\xe2\x86\x92){1,40}+"  # it may be numbered
# A Kubernetes manifest, or the same in JSON.
_VALUE_FIELD = rf"{_QUOTE}{_NEXT_LINE}{_QUOTE}[vV]alue{_QUOTE}: ?{_QUOTE}"
# These are no sure sign of an assignment: `ENV NAME value`, `getenv("NAME", "value")`, XML, a block of YAML.
_LOOSE_SIGN = rf"""(?<=[A-Z\d])(?:[ \t]{{1,40}}|\\*["'], ?(?=\\*["'])){_QUOTE}|>|: [|>]-?{_NEXT_LINE}"""
# Between quotes any punctuation can be part of a password, but `"token=" + encode(x1) + "&"` and `"[0-9]+"` are code.
_QUOTED = r"""(?<=["'])(?![+,.;)\]}\[(])(?=[^"'\d]{0,128}+\d)[^\x00-\x20"'`\\,]{8,128}+(?=\\*["'])"""
# So it can in a line of a .env, but not in a query or a connection string.
_TO_THE_END = (
    r"""(?<=[A-Z]=)(?![^\s"'\\]{0,128}?[&;,]\w{1,40}=)"""
    r"""[^\x00-\x20"'`\\]{8,128}+(?<![,;)\]}>])(?=[\r\n]|\\+[rn]|\\*"|\Z)"""
)
_PLAIN = r"""[^\x00-\x20"'`\\,;&<>()\[\]{}|]"""
_BARE = rf"{_PLAIN}++(?:\{{{_PLAIN}++\}}?+{_PLAIN}*+|(?:\}}|\|(?=[\w-]{{20}})){_PLAIN}++){{0,16}}+(?![(\[{{<])"
_WORD = rf"(?P<value>{_QUOTED}|{_TO_THE_END}|(?=(?:{_PLAIN}|[{{}}|]){{8}}){_BARE})"
_CREDENTIAL = r"(?P<value>(?:\d+\|)?[\w.~+/%-]{16,}+={0,2})"
_AWS_SECRET = rf"(?P<value>{BASE64}{{40}})(?![\w+/=])"
_USER_AND_PASSWORD = r"""(?P<user>[^\s/:"'`\\]{0,64}+):(?!\d+[?#,;])(?P<value>[^\s/"'`\\]{6,128})"""
# Fifty characters, of which a fifth are signs that would end any other value.
_DJANGO = r"(?P<value>(?:django-insecure-)?(?=[\w-]*+[!@#$%^&*(=+)])[a-z\d!@#$%^&*(_=+)-]{50})(?![^\s\"'\\])"
_FOUR_GROUPS = r"(?P<value>[a-z]{4}(?: [a-z]{4}){3})(?! ?\w)"  # as Google shows an app password
_SEED_PHRASE = r"(?P<value>[a-z]{3,8}(?: [a-z]{3,8}){11}(?:(?: [a-z]{3,8}){3}){0,4})(?! ?\w)"  # as in BIP 39
_NEW_WALLET = "move the funds to a new wallet"
_NETRC = ("machine", r"[\w.:-]+", "login", r"(?P<user>[\w.@+-]+)", "password", _WORD)


def _assigned(category: str, severity: str, before: str, word: str, value: str, rotate: str) -> Shape:
    return Shape(category, severity, word, f"(?i:{word}){_SIGN}{value}", rotate).near(before, *_ASSIGNS)


def _password(anchors: str, pattern: str) -> Shape:
    return Shape("password assignment", "low", anchors, pattern, ACCOUNT).near("")


def _argument(before: str, flags: str, value: str) -> Shape:
    shape = Shape("password argument", "medium", " -", f" -(?:{flags}){_QUOTE}{value}", ACCOUNT)
    return shape.near(before, *flags.split("|"))


def _amid(category: str, before: str, anchor: str, after: str, rotate: str) -> Shape:
    """A token whose mark is not at its start."""
    pattern = f"{anchor.replace('.', '[.]')}{after}(?![A-Za-z0-9])"
    return Shape(category, "high", anchor.lower(), pattern, rotate).near(f"(?P<head>{before})")


PRIVATE_KEY = Shape(
    "private key", "high", "-----begin ", "-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----", NEW_PAIR
).near("")

NAMED = Shape(
    "named credential",
    "medium",
    "|".join(names.WORDS),
    rf"(?P<word>(?i:{'|'.join(names.WORDS)}))(?P<suffix>(?:[_\d-]|(?<=[a-z])[A-Z])[\w-]{{0,48}}+)?"
    rf"(?>(?P<sign>(?>{_SIGN})(?![|>])|(?>{_VALUE_FIELD}))|{_LOOSE_SIGN})"
    "(?:(?:Basic|Bot|Token|SSWS|FlyV1|ApiKey(?:-v1)?) )?+"
    rf"(?=[^\s\\]{{8}}){_WORD[:-1]}|(?<=>)[\w+/=.-]{{12,}}+(?=</))",
    ISSUER,
).near("", *_ASSIGNS, *" _->12\n\r\t", " ?", "\\n", "\\r", *"ABCDEFGHIJKLMNOPQRSTUVWXYZ")

# What the shapes of a password or a name give when the value may as well be a test's or a tutorial's.
DOUBTFUL = _password("password '|identified by '", f"(?i:password|identified by) '{_WORD}'")

# Where two shapes claim the same text, the earlier one has it.
SHAPES = (
    PRIVATE_KEY,
    *TOKENS,
    _amid("terraform token", "[A-Za-z0-9]{14}", ".atlasv1.", r"[\w=-]{60,}+", "https://app.terraform.io/app/settings"),
    *(
        _amid("entra id secret", r"[\w~.-]{3}", mark, r"[\w~.-]{31,34}", "the app in Entra ID")
        for mark in ("7Q~", "8Q~")
    ),
    _amid("telegram token", r"\d{8,10}", ":AA", r"[\w-]{32,33}", "/revoke, to @BotFather"),
    _amid("maxmind key", "[A-Za-z0-9]{6}_[A-Za-z0-9]{29}", "_mmk", "", "the license keys of your MaxMind account"),
    _assigned("aws secret key", "high", "(?i:secret.?access|aws.?secret).?", "key", _AWS_SECRET, AWS),
    Shape("aws secret key", "high", "akia", rf"AKIA[A-Z0-9]{{16}}(?:[,:]|{_BLANKS}){_AWS_SECRET}", AWS).near(""),
    Shape("aws secret key", "high", "_access_key ", f"(?i:_access_key) {_QUOTE}{_AWS_SECRET}", AWS).near(""),
    _assigned("wireguard key", "high", "Private|Preshared", "key", f"(?P<value>{BASE64}{{42,43}}=)", "wg genkey"),
    _assigned(
        "azure storage key", "high", "Account", "key", f"(?P<value>{BASE64}{{86}}==)", "https://portal.azure.com"
    ),
    _assigned("django key", "high", "(?i:secret_?)", "key", _DJANGO, "make a new SECRET_KEY"),
    *(_assigned("app password", "medium", "", word, _FOUR_GROUPS, ACCOUNT) for word in ("password", "pass")),
    *(_assigned("seed phrase", "high", "", word, _SEED_PHRASE, _NEW_WALLET) for word in ("mnemonic", "seed_phrase")),
    Shape("url credentials", "medium", "@", r"@(?!sha256:)[\w\[$]", ACCOUNT).near(f"://{_USER_AND_PASSWORD}"),
    Shape("signed url", "medium", "sig=", r"sig=(?P<value>[\w%+/-]{40,}+=?)", ISSUER).near("[?&]"),
    Shape(
        "webhook url",
        "medium",
        "webhook",
        rf"(?i:webhook(?:_?url)?){_SIGN}https://[\w.-]+/(?P<value>(?=[^\s\"'\\]{{0,200}}?[A-Za-z0-9]{{20}})[\w/@.-]++)",
        ISSUER,
    ).near("", *_ASSIGNS, "_url", "_URL", "Url"),
    Shape("bearer token", "medium", "bearer ", f"(?i:bearer) {_CREDENTIAL}", ISSUER).near(""),
    _assigned("authorization header", "medium", "", "authorization", f"(?i:basic|token) {_CREDENTIAL}", ISSUER),
    _assigned("registry login", "medium", '["_]', "auth", r"(?P<value>[A-Za-z0-9]{20,}+={0,2})(?![\w.(/+-])", ACCOUNT),
    Shape("netrc password", "medium", "machine ", _BLANKS.join(_NETRC), ACCOUNT).near(""),
    _argument(r"curl\b[^|;&]*", "u |-user ", rf"(?P<user>[\w.@-]{{1,64}}):{_WORD}"),
    _argument(r"(?:mysql|mariadb)[^|;&\n\\]*", "p", f"(?P<user>){_WORD}"),
    _argument(r"sshpass|docker login[^|;&\n\\]*", "p ", f"(?P<user>){_WORD}"),
    _argument(r"redis-cli[^|;&\n\\]*", "a ", f"(?P<user>){_WORD}"),
    _argument(rf"echo {_QUOTE}(?P<user>){_WORD}{_QUOTE} ?\| ?sudo", "S", ""),
    _argument("", "-password |-token |-api-key ", _WORD),
    NAMED,
    DOUBTFUL,
    _password("<password>", r"""<(?i:password)>(?P<value>[^\s<"\\]{8,128}+)</"""),
)
