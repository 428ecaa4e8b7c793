"""GitHub's side: the signature, the payloads, and which of them ask for a run."""

import hmac
from dataclasses import dataclass
from typing import Annotated, TypeVar
from urllib.parse import unquote_to_bytes

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from ccmux import text
from ccmux.config_schema import Webhook
from ccmux.errors import BadInput

SIGNATURE_HEADER = "X-Hub-Signature-256"
EVENT_HEADER = "X-GitHub-Event"

Shape = TypeVar("Shape")
_Name = Annotated[str, Meta(max_length=256)]


class Ignored(Exception):
    """The delivery is sound, but asks for no run. The argument says why."""


@dataclass(frozen=True)
class Issue:
    repository: str  # OWNER/NAME in lower case, or empty if a relay left it out
    number: int
    title: str
    body: str
    labeled_by_stranger: bool = False  # the label came from an author who could not have started a run without it

    def __str__(self) -> str:
        return f"{text.one_line(self.repository)}#{self.number}"


class _User(Struct):
    login: str = ""


class _Label(Struct):
    name: str


class _Repository(Struct):
    name: _Name = ""
    full_name: _Name = ""


class _Issue(Struct):
    number: Annotated[int, Meta(ge=1, lt=2**53)]
    title: str
    body: str | None = None
    author_association: _Name | UnsetType = UNSET
    user: _User | None = None


class _Action(Struct):
    action: _Name


class _Payload(Struct):
    issue: _Issue
    label: _Label | None = None
    repository: _Repository | None = None
    sender: _User | None = None


def signature(secret: str, body: bytes) -> str:
    return "sha256=" + hmac.digest(_bytes(secret), body, "sha256").hex()


def same_secret(given: str, expected: str) -> bool:
    return hmac.compare_digest(_bytes(given), _bytes(expected))


def decode(document: bytes, shape: type[Shape]) -> Shape:
    try:
        return msgspec.json.decode(document.removeprefix(b"\xef\xbb\xbf"), type=shape)
    except msgspec.DecodeError as error:
        raise BadInput(f"the body is not what this route takes: {error}") from None
    except UnicodeDecodeError:
        raise BadInput("the body is not UTF-8") from None
    except RecursionError:
        raise BadInput("the body is nested too deeply") from None


def read(event: str, body: bytes, rules: Webhook) -> Issue | None:
    """The issue that a signed delivery asks to have worked on, or None for a ping."""
    # The body tells the two content types apart: the header is not signed, and relays rewrite it.
    if body.startswith(b"payload="):
        body = unquote_to_bytes(body.removeprefix(b"payload=").partition(b"&")[0].replace(b"+", b" "))
    if event != "issues":
        decode(body, Struct)
        if event == "ping":
            return None
        raise Ignored(f"only issues events start runs, and this is {text.one_line(event, 40)}")
    action = decode(body, _Action).action
    if action not in ("opened", "labeled"):
        raise Ignored(f"an issue starts a run when it is opened or labeled, not {text.one_line(action, 40)}")
    payload = decode(body, _Payload)
    issue, repository = payload.issue, payload.repository
    if repository and not (repository.full_name or repository.name):
        raise BadInput("the repository has no name")
    association = issue.author_association
    # GitHub reports a private member of an organisation as a stranger.
    is_named = bool(issue.user and issue.user.login and issue.user.login.lower() in map(str.lower, rules.logins))
    trusted = is_named or association is UNSET or association.upper() in map(str.upper, rules.associations)
    if action == "opened" and not trusted:
        advice = f"; add the label {rules.label} to start a run" if rules.label else ""
        kind = text.one_line(str(association), 40)
        raise Ignored(f"the author is {kind}, not in webhook.associations or webhook.logins{advice}")
    label = payload.label.name.lower() if payload.label else ""
    if action == "labeled" and not (label and label == rules.label.lower()):
        raise Ignored("the label is not the one in webhook.label")
    return Issue(
        repository=(repository.full_name or repository.name).lower() if repository else "",
        number=issue.number,
        title=issue.title,
        body=issue.body or "",
        labeled_by_stranger=not trusted and payload.sender == issue.user,
    )


def _bytes(value: str) -> bytes:
    return value.encode(errors="surrogatepass")  # aiohttp hands over a header's stray bytes as surrogates
