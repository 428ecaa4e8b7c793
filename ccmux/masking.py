"""The shapes of secrets, and the masker. Standard library only.

The patterns read plain text and escaped JSON alike, so that a transcript can be scanned without decoding it.
"""

import functools
import re
from collections.abc import Iterable, Iterator

# The history index is keyed on it. Raise it with every change to what is found.
VERSION = 4

Span = tuple[int, int]


class Shape:
    """One kind of secret. `pattern` is tried where an anchor starts; `before` must end there.

    A shape without `tails` is a token that starts with its anchor. One with them is known by a word near it: its
    anchors are in lower case, one of the tails follows them, and its `value` group is the secret.
    """

    def __init__(self, category: str, severity: str, anchors: str, pattern: str, rotate: str) -> None:
        self.category, self.severity, self.rotate = category, severity, rotate
        self.anchors, self.pattern = anchors.split("|"), pattern
        self.before = ""
        self.tails: tuple[str, ...] = ()

    def near(self, before: str, *tails: str) -> "Shape":
        self.before, self.tails = before, tails or ("",)
        return self

    def literals(self) -> set[str]:
        """What a prefilter for many strings at once should look for."""
        if not self.tails:
            return set(self.anchors)
        words = {spell(anchor) for anchor in self.anchors for spell in (str.lower, str.title, str.upper)}
        return {word + tail for word in words for tail in self.tails}


def _token(category: str, prefixes: str, rest: str, rotate: str, severity: str = "high") -> Shape:
    return Shape(category, severity, prefixes, f"(?:{prefixes.replace('.', '[.]')}){rest}(?![A-Za-z0-9])", rotate)


def _assigned(category: str, severity: str, before: str, words: str, value: str, rotate: str) -> Shape:
    sign = rf"{_QUOTE}\]?[ \t]{{0,24}}(?::=|=>|[:=])[ \t]{{0,24}}{_QUOTE}"
    return Shape(category, severity, words, f"(?i:{words}){sign}{value}", rotate).near(before, *_ASSIGNS)


def _password(anchors: str, pattern: str) -> Shape:
    return Shape("password assignment", "low", anchors, pattern, _ACCOUNT).near("")


def _argument(before: str, flags: str, value: str) -> Shape:
    shape = Shape("password argument", "medium", " -", f" -(?:{flags}){_QUOTE}{value}", _ACCOUNT)
    return shape.near(before, *flags.split("|"))


_A, _B, _BASE64 = "[A-Za-z0-9]", r"[\w-]", "[A-Za-z0-9+/]"
_QUOTE = r"""(?:\\{0,7}["'`])?"""
_ASSIGNS = ("=", ":", " =", " :", "  ", '"', "'", '\\"', "\\\\")
_BLANKS = r"(?:\s|\\+[nrt]){1,40}+"
# Between quotes any punctuation can be part of a password, but `"token=" + encode(x1) + "&"` and `"[0-9]+"` are code.
_QUOTED = r"""(?<=["'])(?![+,.;)\]}\[(])(?=[^"'\d]{0,128}+\d)[^\x00-\x20"'`\\,]{8,128}+(?=\\*["'])"""
_BARE = r"""[^\x00-\x20"'`\\,;&<>()\[\]{}|]{8,}+(?![(\[{<])"""
_WORD = f"(?P<value>{_QUOTED}|{_BARE})"
_CREDENTIAL = r"(?P<value>(?:\d+\|)?[\w.~+/-]{16,}+={0,2})"
_RANDOM = rf"(?P<value>(?:[a-z0-9]{{1,8}}[:_-]){{0,2}}{_BASE64}{{24,}}+={{0,2}})(?![\w.(-])"
_AWS_SECRET = rf"(?P<value>{_BASE64}{{40}})(?![\w+/=])"
# `-----BEGIN PRIVATE KEY` in base64, and the same with RSA, EC and OPENSSH, as kubeconfigs and CI variables hold them.
_ENCODED_KEYS = "|".join(
    f"LS0tLS1CRUdJTiB{kind}" for kind in ("QUklWQVRF", "SU0EgUFJJVkFU", "FQyBQUklWQVRF", "PUEVOU1NIIFBS")
)
_NETRC = ("machine", r"[\w.:-]+", "login", r"(?P<user>[\w.@+-]+)", "password", _WORD)
_ISSUER, _ACCOUNT = "the service that issued it", "change that account's password"
_AWS = "https://console.aws.amazon.com/iam/home#/security_credentials"
_GOOGLE = "https://console.cloud.google.com/apis/credentials"
_GITLAB = "https://gitlab.com/-/user_settings/personal_access_tokens"
_SLACK = "https://api.slack.com/apps"
_OPENAI = "https://platform.openai.com/api-keys"
_NEW_PAIR = "make a new key pair, and revoke the old public key"

PRIVATE_KEY = Shape(
    "private key", "high", "-----begin ", "-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----", _NEW_PAIR
).near("")

# Where two shapes claim the same text, the earlier one has it.
SHAPES = (
    PRIVATE_KEY,
    _token("encoded private key", _ENCODED_KEYS, f"{_BASE64}{{100,}}+={{0,2}}", _NEW_PAIR),
    _token("anthropic key", "sk-ant-", f"{_B}{{20,}}+", "https://console.anthropic.com/settings/keys"),
    _token("openrouter key", "sk-or-v1-", f"{_A}{{40,}}+", "https://openrouter.ai/settings/keys"),
    _token("openai key", "sk-", f"(?:(?:proj|svcacct|admin)-{_B}{{20,}}+|{_A}{{20,}}+)", _OPENAI),
    _token("aws key", "AKIA|ASIA", "[A-Z0-9]{16}", _AWS),
    _token("github token", "ghp_|gho_|ghu_|ghs_|ghr_", f"{_A}{{36,}}+", "https://github.com/settings/tokens"),
    _token("github token", "github_pat_", r"\w{50,}+", "https://github.com/settings/tokens"),
    _token("gitlab token", "glpat-|gldt-|glrt-|glptt-", rf"{_B}{{20,}}+(?:\.[0-9a-z]{{2}}\.[0-9a-z]{{9}})?", _GITLAB),
    _token("slack token", "xoxa-|xoxb-|xoxp-|xoxr-|xoxs-|xoxe-|xapp-", "[A-Za-z0-9-]{10,}+", _SLACK),
    _token("slack webhook", "hooks.slack.com/services/", rf"T\w{{6,14}}/B\w{{6,14}}/{_A}{{20,}}+", _SLACK),
    _token("google key", "AIza", f"{_B}{{35}}", _GOOGLE),
    _token("google oauth secret", "GOCSPX-", f"{_B}{{28}}", _GOOGLE),
    _token("google access token", "ya29.", r"[\w.-]{40,}+", "https://myaccount.google.com/connections", "medium"),
    _token("stripe key", "sk_live_|rk_live_", f"{_A}{{24,}}+", "https://dashboard.stripe.com/apikeys"),
    _token("webhook secret", "whsec_", "[A-Za-z0-9+/]{32,}+={0,2}", _ISSUER, "medium"),
    _token("npm token", "npm_", f"{_A}{{36,}}+", "https://www.npmjs.com/settings/~/tokens"),
    _token("pypi token", "pypi-AgE", f"{_B}{{50,}}+", "https://pypi.org/manage/account/"),
    _token("rubygems key", "rubygems_", "[0-9a-f]{48}", "https://rubygems.org/profile/api_keys"),
    _token("huggingface token", "hf_", f"{_A}{{34,}}+", "https://huggingface.co/settings/tokens"),
    _token("docker token", "dckr_pat_|dckr_oat_", f"{_B}{{27,}}+", "https://app.docker.com/settings"),
    _token("sendgrid key", "SG.", rf"{_B}{{22}}\.{_B}{{43}}", "https://app.sendgrid.com/settings/api_keys"),
    _token("digitalocean token", "dop_v1_|doo_v1_|dor_v1_", "[0-9a-f]{64}", "https://cloud.digitalocean.com/account"),
    _token("shopify token", "shpat_|shpss_|shpca_|shppa_", "[0-9a-fA-F]{32}", "the app's page in the Shopify admin"),
    _token("groq key", "gsk_", f"{_A}{{48,}}+", "https://console.groq.com/keys"),
    _token("xai key", "xai-", f"{_A}{{70,}}+", "https://console.x.ai"),
    _token("linear key", "lin_api_", f"{_A}{{40}}", "https://linear.app/settings/account/security"),
    _token("supabase key", "sbp_|sb_secret_", f"{_B}{{30,}}+", "https://supabase.com/dashboard"),
    _token("tailscale key", "tskey-", f"[a-z]{{3,8}}-{_B}{{30,}}+", "https://login.tailscale.com/admin/settings/keys"),
    _token("vault token", "hvs.", f"{_B}{{24,}}+", "vault token revoke"),
    _token("sentry token", "sntrys_|sntryu_", r"[\w+/=]{60,}+", "https://sentry.io/settings/auth-tokens/"),
    _token("grafana token", "glsa_", f"{_A}{{32}}_[0-9a-f]{{8}}", "the service account's page in Grafana"),
    _token("atlassian token", "ATATT3", r"[\w=-]{100,}+", "https://id.atlassian.com/manage-profile/security"),
    _token("databricks token", "dapi", "[0-9a-f]{32}", "the developer settings of your workspace"),
    _token("notion token", "ntn_", f"{_A}{{40,}}+", "https://www.notion.so/profile/integrations"),
    _token("postman key", "PMAK-", "[0-9a-f]{24}-[0-9a-f]{34}", "the API keys in Postman's settings"),
    _token(
        "doppler token", "dp.st.|dp.pt.|dp.sa.", rf"(?:{_B}{{2,35}}\.)?{_A}{{40,}}+", "https://dashboard.doppler.com"
    ),
    _token("perplexity key", "pplx-", f"{_A}{{48}}", "https://www.perplexity.ai/settings/api"),
    _token("replicate token", "r8_", f"{_A}{{37}}", "https://replicate.com/account/api-tokens"),
    _token("discord webhook", "discord.com/api/webhooks/", rf"\d{{17,20}}/{_B}{{60,}}+", "the channel's integrations"),
    _token("age key", "AGE-SECRET-KEY-1", "[A-Z0-9]{58}", "make a new key with age-keygen, and encrypt again"),
    _token("jwt", "eyJ", rf"{_B}{{8,400}}+\.eyJ{_B}{{4,}}+\.{_B}{{10,}}+", f"sign out at {_ISSUER}", "medium"),
    _assigned("aws secret key", "high", "(?i:secret.?access|aws.?secret).?", "key", _AWS_SECRET, _AWS),
    Shape("aws secret key", "high", "akia", rf"AKIA[A-Z0-9]{{16}}(?:[,:]|{_BLANKS}){_AWS_SECRET}", _AWS).near(""),
    Shape("aws secret key", "high", "_access_key ", f"(?i:_access_key) {_QUOTE}{_AWS_SECRET}", _AWS).near(""),
    _assigned("wireguard key", "high", "Private|Preshared", "key", f"(?P<value>{_BASE64}{{42,43}}=)", "wg genkey"),
    _assigned(
        "azure storage key", "high", "Account", "key", f"(?P<value>{_BASE64}{{86}}==)", "https://portal.azure.com"
    ),
    Shape("url credentials", "medium", "@", r"@(?!sha256:)[\w\[$]", _ACCOUNT).near(
        r"""://(?P<user>[^\s/:"'`\\]{0,64}):(?!\d+[?#,;])(?P<value>[^\s/"'`\\]{6,128})"""
    ),
    Shape("bearer token", "medium", "bearer ", f"(?i:bearer) {_CREDENTIAL}", _ISSUER).near(""),
    _assigned("authorization header", "medium", "", "authorization", f"(?i:basic|token) {_CREDENTIAL}", _ISSUER),
    _assigned("registry login", "medium", '["_]', "auth", rf"(?P<value>{_A}{{20,}}+={{0,2}})(?![\w.(/-])", _ACCOUNT),
    Shape("netrc password", "medium", "machine ", _BLANKS.join(_NETRC), _ACCOUNT).near(""),
    _argument(r"curl\b[^|;&]*", "u |-user ", rf"(?P<user>[\w.@-]{{1,64}}):{_WORD}"),
    _argument(r"(?:mysql|mariadb)[^|;&\n\\]*", "p", f"(?P<user>){_WORD}"),
    _argument(r"sshpass|docker login[^|;&\n\\]*", "p ", f"(?P<user>){_WORD}"),
    _argument(r"redis-cli[^|;&\n\\]*", "a ", f"(?P<user>){_WORD}"),
    _argument(rf"echo {_QUOTE}(?P<user>){_WORD}{_QUOTE} ?\| ?sudo", "S", ""),
    _argument("", "-password |-token |-api-key ", _WORD),
    _assigned("password assignment", "low", "", "password|passwd|passphrase|secret|token", _WORD, _ISSUER),
    _assigned("password assignment", "low", "(?i:api|secret|access|private|signing|master).?", "key", _WORD, _ISSUER),
    _assigned("password assignment", "low", "(?i:secret)_", "key_base", _WORD, _ISSUER),
    _assigned("password assignment", "low", "[A-Z](?<!PUBLIC)(?<!PUB)(?<!GPG)(?<!CACHE)_", "key", _RANDOM, _ISSUER),
    _assigned("password assignment", "low", "[A-Z]_|SSH|;|(?i:db|smtp|mail|admin)_?", "pass|pwd", _WORD, _ACCOUNT),
    _password("password '|identified by '", f"(?i:password|identified by) '{_WORD}'"),
    _password("<password>", r"""<(?i:password)>(?P<value>[^\s<"\\]{8,128}+)</"""),
    _password("_password", f"_PASSWORD{_BLANKS}value: {_QUOTE}{_WORD}"),  # a Kubernetes manifest
)

_REACH = 200  # how far back `before` is looked for
_TELLING = 120  # a placeholder gives itself away by then; further on, a long secret can hold anything
_TOKEN_RUN = b"a" * 15  # every token starts with as many characters of _TOKEN_CHARACTERS
_TOKEN_CHARACTERS = bytes(97 if chr(n).isalnum() or chr(n) in "_-.+/" else 32 for n in range(128)).ljust(256)
# A letter or digit before a token makes it part of a longer word, unless it is the end of an escape.
_ESCAPE_END = r"(?:\\[nrtbf]|\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|%[0-9A-F]{2}|\[[0-9;]*[mK])\Z"
# These are long enough that a random key has less than one chance in a million of holding one.
_PLACEHOLDER = (
    r"(?i:example|placeholder|redacted|changeme|x{6}|abcdefg|12345678|a1b2c3d4|abc123|deadbeef"
    r"|(?<![a-z0-9])(?:your|here|fake|dummy|test|mock|sample|invalid)(?![a-z0-9]))|(.)\1{11}"
    # From the documentation of jwt.io, Supabase, GitHub, Google, Stripe, HTTP and OAuth.
    "|eyJzdWIiOiIxMjM0NTY3ODkw|eyJpc3MiOiJzdXBhYmFzZS1kZW1v|16C7e42F292c6912|DaGmWKa4JsXZ|4eC39HqLyjWD"
    "|QWxhZGRpbjpvcGVu|dXNlcjpwYXNz|dXNlcm5hbWU6cGFzc3dvcmQ|2YotnFZFEjr1|tGzv3JOkF0XG|czZCaGRSa3F0"
)
_STAND_IN = (
    r"(?i:passw(?:or)?d|secret|^(?:your|my_|test|fake|dummy|mock)|^xxx[_.-]|^postgres$|^mysql|^hunter2$)"
    r"|(?i:(?:^|_)(?:token|key)$|^(?:my|root|admin|user|db)?_?(?:pass|pwd?)\d*$)"
    r"|xxxx|XXXX|\*\*\*|\.\.\.|…|[<{]|^[$%#@:=~]|^\.{0,2}/[\w.-]+/|\$[A-Z_]{3}|://"
)
# A token's prefix before plain words, as in `glpat-PERSONAL_ACCESS_TOKEN`.
_WORDS = r"[a-z]++(?:[_.-]++(?:[a-z]++\d{0,3}+|[A-Z]++|\d{1,4}+))++[_.-]*"
# Where a listing goes on, which opens nothing.
_CURSOR = r"(?i:next|page|continuation)_?\Z"
# Names in code: words in any case, joined by capitals or punctuation, perhaps numbered.
_NAME = (
    r"[_*!?+-]{0,2}(?:(?:[A-Z]?[a-z]{2,}+|[A-Z]{2,}(?![a-z])|(?<=[_./-])[vV](?=\d))\d{0,3}+[_./:?!=*-]{0,2}+)++"
    r"|[\w$]+(?:[?!]?\.[a-zA-Z_]\w*)+\W*"
)
# Passwords that read like names. A lone word after a colon is left out: `"password": "required"` is far more common.
_PLAIN_PASSWORD = (
    r"""(?:PASS[A-Z]*=|(?i:pass[a-z]+) ?= ?\\*["'])[a-z]+"""
    r"""|(?:PASS[A-Z]*=|(?i:pass[a-z]+)\\*["']? ?[:=] ?\\*["'])[A-Za-z-]+\d+\W*"""
)
# In a key's body: an escape or a line number, both passed over, or a run of base64.
_KEY_PIECE = r"\\++(?:u[0-9a-f]{4}|[nrt])?|\d{1,6}(?=\t|\\+t|[^\x00-\x7f])|([A-Za-z0-9+/=]+)"
_KEY_LINE = 40
_KEY_LIMIT = 32_768


class Secret:
    """A secret in a text. A private key has a span for each line, and their sum is its value."""

    def __init__(self, shape: Shape, value: str, spans: list[Span]) -> None:
        self.shape = shape
        self.value = value
        self.spans = spans
        self.start = spans[0][0]
        self.end = spans[-1][1]

    @property
    def masked(self) -> str:
        if self.shape is PRIVATE_KEY:
            return f"[private key] ({len(self.value)})"
        return masked(self.value)


def fingerprint(value: str) -> str:
    import hashlib

    return hashlib.sha256(value.encode(errors="replace")).hexdigest()[:12]


def masked(value: str) -> str:
    """Enough to tell which secret is meant, and too little to guess it."""
    return f"{value[:4]}…{value[-2:]} ({len(value)})" if len(value) >= 20 else f"{value[:1]}… ({len(value)})"


def mask(text: str) -> str:
    """The text with every secret masked. Mask a text before cutting it short: half a secret is not recognised."""
    pieces, position = [], 0
    for secret in find(text):
        for index, (start, end) in enumerate(secret.spans):
            between = text[position:start]
            pieces.append(between + secret.masked if not index else "" if between.isspace() else between)
            position = end
    return "".join([*pieces, text[position:]]) if pieces else text


def looks_random(word: str) -> bool:
    """Whether a word could be a secret of no known shape."""
    return len(word) >= 12 and word not in (word.lower(), word.upper()) and not _compiled(_NAME).fullmatch(word)


def find(text: str) -> list[Secret]:
    """The secrets in a text, in order."""
    hits = list(_hits(text))
    return confirm(text, sorted(hits)) if hits else []


def confirm(text: str, hits: Iterable[tuple[int, int]]) -> list[Secret]:
    """The secrets among the hits of a prefilter: rising positions of anchors, each with its index in SHAPES."""
    found: list[tuple[int, Secret]] = []
    read_to = [0] * len(SHAPES)  # no shape reads the same text twice, which keeps the time linear
    for position, index in hits:
        if position < read_to[index] or not (match := _compiled(SHAPES[index].pattern).match(text, position)):
            continue
        shape = SHAPES[index]
        secret = _in_context(shape, match) if shape.tails else _as_token(shape, match)
        if secret or match.end() - position > _REACH:
            read_to[index] = match.end()
        if secret:
            found.append((index, secret))
    kept: list[tuple[int, Secret]] = []
    for index, secret in sorted(found, key=lambda item: item[1].start):
        if not kept or kept[-1][1].end <= secret.start:
            kept.append((index, secret))
        elif index < kept[-1][0]:
            kept[-1] = index, secret
    return [secret for _, secret in kept]


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


@functools.cache
def _anchors() -> tuple[dict[bytes, list[int]], dict[bytes, list[int]], dict[str, list[int]]]:
    """The indexes of the shapes: by the word that is assigned to, written backwards; by other word; by prefix."""
    assigned: dict[bytes, list[int]] = {}
    words: dict[bytes, list[int]] = {}
    prefixes: dict[str, list[int]] = {}
    for index, shape in enumerate(SHAPES):
        for anchor in shape.anchors:
            if shape.tails == _ASSIGNS:
                assigned.setdefault(anchor.encode()[::-1], []).append(index)
            elif shape.tails:
                words.setdefault(anchor.encode(), []).append(index)
            else:
                prefixes.setdefault(anchor[:3], []).append(index)
    return assigned, words, prefixes


@functools.cache
def _searches() -> tuple[re.Pattern[bytes], re.Pattern[str]]:
    """For an assignment read backwards, as `re` is quick only when a pattern starts with a literal; for a prefix."""
    prefixes = (re.escape(anchor) for shape in SHAPES if not shape.tails for anchor in shape.anchors)
    return re.compile(rb""":[ \t"'`\\\]]{0,33}+(%b)""" % b"|".join(_anchors()[0])), re.compile("|".join(prefixes))


def _hits(text: str) -> Iterator[tuple[int, int]]:
    (assigned, words, prefixes), (assignment, any_prefix) = _anchors(), _searches()
    narrow = text.encode("ascii", "replace")  # a byte for each character, so positions hold
    lower = narrow.lower()
    if ":" in text or "=" in text:
        for found in assignment.finditer(lower[::-1].replace(b"=", b":")):
            yield from ((len(text) - found.end(), index) for index in assigned[found[1]])
    for word, indexes in words.items():
        position = lower.find(word)
        while position >= 0:
            yield from ((position, index) for index in indexes)
            position = lower.find(word, position + 1)
    runs = narrow.translate(_TOKEN_CHARACTERS) + b" "
    end = 0
    while (start := runs.find(_TOKEN_RUN, end)) >= 0:
        end = runs.find(b" ", start)
        for match in any_prefix.finditer(text, start, end):
            yield from ((match.start(), index) for index in prefixes[match[0][:3]])


def _as_token(shape: Shape, match: re.Match[str]) -> Secret | None:
    text, (start, end), value = match.string, match.span(), match[0]
    previous = text[start - 1 : start]
    if previous.isascii() and previous.isalnum() and not _compiled(_ESCAPE_END).search(text, max(0, start - 24), start):
        return None
    if previous in ("+", "/") and text[end : end + 1] in ("+", "/") and "/" not in value:  # amid base64
        return None
    if _is_placeholder(value) or _compiled(_WORDS).fullmatch(value):
        return None
    return Secret(shape, value, [(start, end)])


def _in_context(shape: Shape, match: re.Match[str]) -> Secret | None:
    text, holder = match.string, match
    if shape is PRIVATE_KEY:
        return _private_key(text, match.end(), in_diff=text[match.start() - 1 : match.start()] == "+")
    if shape.before:
        lead = _compiled(rf"(?:{shape.before})\Z").search(text, max(0, match.start() - _REACH), match.start())
        if not lead:
            return None
        holder = match if "value" in match.re.groupindex else lead
    start, value = holder.start("value"), holder["value"]
    if "user" in holder.re.groupindex:  # only a password can stand here
        if value == holder["user"] or ("@" in value and value.partition("@")[0] in (holder["user"], "pass")):
            return None
    elif shape.severity != "high":
        value = value.rstrip(".:")
        if not _is_literal(value) and not _compiled(_PLAIN_PASSWORD).fullmatch(match[0]):
            return None
        if _compiled(_CURSOR).search(text, max(0, match.start() - 13), match.start()):
            return None
    if _is_placeholder(value) or (shape.severity != "high" and _compiled(_STAND_IN).search(value, 0, _TELLING)):
        return None
    return Secret(shape, value, [(start, start + len(value))])


def _is_placeholder(value: str) -> bool:
    return len(set(value)) < 4 or bool(_compiled(_PLACEHOLDER).search(value, 0, _TELLING))


def _is_literal(value: str) -> bool:
    """Whether what follows `password =` is a password rather than code or prose."""
    if not _compiled("[A-Za-z]").search(value):
        return False
    if len(value) > 100 or not _compiled(_NAME).fullmatch(value):
        return bool(_compiled(r"[\d!#%*+@^]|[a-z][A-Z]").search(value))
    return bool(_compiled(r"[^./_-]*\d[^./_-]*").fullmatch(value))


def _private_key(text: str, start: int, in_diff: bool) -> Secret | None:
    """The body after a BEGIN line, whether its lines are escaped, numbered, prefixed, quoted or cut short."""
    stop = text.find("-----", start, start + _KEY_LIMIT)
    closed = stop >= 0 and text.startswith(("END", "-END"), stop + 5)  # a diff adds a dash
    spans: list[Span] = []
    position = start
    words = prefix = 0  # short pieces: since the last full line, and before it, where grep or a log puts its own
    for piece in _compiled(_KEY_PIECE).finditer(text, start, stop if stop >= 0 else start + _KEY_LIMIT):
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
    return None if _compiled("EXAMPLE|[xX]{12}").search(value) else Secret(PRIVATE_KEY, value, spans)
