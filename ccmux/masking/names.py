"""What the name of a variable or a field says of its value."""

from ccmux.masking.values import compiled

PASSWORDS = ("password", "passwd", "passphrase", "pass", "pwd")
_COMMON = (*PASSWORDS, "secret", "token", "key", "pat", "auth", "bearer", "credential", "credentials")
WORDS = (*_COMMON, "appid", "app_id", "certificate", "hec", "keystring")
# What a provider calls its credential, where the same word from any other means something public.
_PROVIDERS_OWN = (
    "(?i)(?:(?:weather|owm|wolfram|exchange).*app.?id|agora.*certificate|splunk.*hec|keystring|airbrake.*key)$"
)

# How much a name says, from least to most.
NOTHING = 0
PUBLISHED = 1  # a token that is meant for a browser
LIKELY = 2  # a random value is a secret
SURE = 3  # any literal is

_OF_A_KEY = "api|secret|access|private|signing|master|auth|license|encryption|admin|sdk|write|subscription|ingest"
_GLUED = f"{_OF_A_KEY}|app|ssh|db|smtp|mail"
_PUBLIC = "public|pub|publishable|anon"
_OTHER_TOKENS = (
    "next|page|pagination|continuation|cursor|sync|resume|cancel|cancellation|idempotency|lock|csrf|xsrf|key"
)
_OTHER_KEYS = (
    "cache|idempotency|idempotence|dedup|dedupe|partition|sort|range|hash|row|shard|foreign|unique|lookup|index|object|"
    "file|blob|bucket|s3|site|gpg|pgp|host|kms|project|issue|trace|span|request|message|event|lock|build|query|item|"
    "node|parent|record|entity|task|job|run|map|state|translation|flag|instrumentation|websocket|last|start|next"
)
# After the word, these say that the value is something about the credential.
_ABOUT = (
    "id|ids|uid|uuid|guid|sid|name|names|file|filename|path|dir|url|uri|endpoint|host|arn|ref|alias|label|type|kind|"
    "hash|hashed|sha|md|digest|checksum|fingerprint|thumbprint|signature|etag|version|prefix|suffix|hint|pattern|regex|"
    "address|addr|contract|mint|account|program|owner|issuer|audience|tenant|project|vault|manager|store|ring|pair|"
    "header|field|param|format|algorithm|alg|model|commit|revision|rev|code|chars|alphabet|encrypted|enc|salt|nonce"
)


def around(text: str, position: int) -> str:
    """The part of a name that ends at the position."""
    start = max(0, position - 64)
    backwards = compiled(r"[\w.-]*").match(text[start:position][::-1])
    lead = backwards[0][::-1] if backwards else ""
    is_escaped = text.endswith("\\", 0, position - len(lead))
    return compiled("^(?:[nrt]|u[0-9a-f]{4})").sub("", lead) if is_escaped else lead


def says(lead: str, word: str, suffix: str) -> int:
    """For a name in three parts, of which the second is one of WORDS."""
    before, after, kind = _words(lead), _words(suffix), word.lower()
    if compiled(_PROVIDERS_OWN).search(lead + word + suffix):
        return SURE
    if kind not in _COMMON:
        return NOTHING
    last = before[-1] if before else ""
    is_glued = lead[-1:].isalpha() and not (word[0].isupper() and (lead[-1].islower() or word[1].islower()))
    if is_glued and len(kind) < 5 and not _ends_with(_GLUED, last) and not (kind == "key" and len(last) > 4):
        return NOTHING  # monkey, bypass, compat
    if kind == "secret" and after == ["id"] and last in ("vault", "role", "approle"):
        return SURE
    if any(each in _COMMON or _among(_ABOUT, each) for each in after):
        return NOTHING
    if kind == "token" and _among(_OTHER_TOKENS, last):
        return NOTHING
    if kind == "key" and (_among(_OTHER_KEYS, last) or not (last or word.isupper())):
        return NOTHING
    if kind in ("key", "token") and any(_among(_PUBLIC, each) for each in (*before, *after)):
        return PUBLISHED if kind == "token" or _among(_OF_A_KEY, last) else NOTHING
    if kind in ("pass", "pwd"):
        is_sure = lead.isupper() or word == "Pwd" or _ends_with(_GLUED, last)
    elif kind == "key":
        is_sure = _ends_with(_OF_A_KEY, last)
    else:
        is_sure = kind in (*PASSWORDS, "secret", "token")
    return SURE if is_sure and not suffix else LIKELY


def _words(name: str) -> list[str]:
    return [word.lower() for word in compiled("[sS]3|[A-Z]?[a-z]+|[A-Z]+(?![a-z])").findall(name)]


def _ends_with(choices: str, word: str) -> bool:
    return word.endswith(tuple(choices.split("|")))


def _among(choices: str, word: str) -> bool:
    return f"|{word}|" in f"|{choices}|"
