"""The model's address and the user's credential, which stay outside, and the placeholders that go in."""

from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from ccmux.claude import providers
from ccmux.sandbox.box import Unavailable

PLACEHOLDER = "placeholder-for-the-ccmux-sandbox"

_KEY, _TOKEN, _SUBSCRIPTION = "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"


class Upstream(NamedTuple):
    url: str
    secrets: dict[str, str]  # by variable
    headers: dict[str, str]

    @property
    def placeholders(self) -> dict[str, str]:
        """Of the same kind as the credential, because Claude Code words its requests by the kind."""
        return dict.fromkeys(self.secrets, PLACEHOLDER)


def find(env: Mapping[str, str]) -> Upstream:
    for name in providers.SWITCHES:
        if env.get(name, "").lower() not in ("", "0", "false"):
            raise Unavailable(
                f"{name} is set, but the sandbox reaches only an Anthropic Messages endpoint",
                f"unset it and set {_KEY}, or leave --sandbox out",
            )
    given = {name: value for name in (_KEY, _TOKEN, _SUBSCRIPTION) if (value := env.get(name, "").strip())}
    secrets = {name: value for name, value in given.items() if name != _SUBSCRIPTION} or given
    if not secrets:
        raise Unavailable(
            "the sandbox has no credential for the model: it can't use Claude Code's stored login",
            f"set {_KEY}, or run `claude setup-token` and set {_SUBSCRIPTION} to what it prints",
        )
    headers = {}
    for line in env.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines():
        name, colon, value = line.partition(":")
        if colon:
            headers[name.strip().lower()] = value.strip()
    for name, value in secrets.items():
        if not (value.isascii() and value.isprintable()):
            raise Unavailable(f"{name} holds a line break, or a character that is not ASCII", "copy it again")
        headers |= {"x-api-key": value} if name == _KEY else {"authorization": f"Bearer {value}"}
    return Upstream(_address(env), secrets, headers)


def _address(env: Mapping[str, str]) -> str:
    url = env.get("ANTHROPIC_BASE_URL", "").strip().rstrip("/") or "https://api.anthropic.com"
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username
    except ValueError:
        is_usable = False
    if not is_usable:
        raise Unavailable(
            "the model's address is not a plain http or https URL",
            "correct ANTHROPIC_BASE_URL, or autoclaw.url; a password belongs in ANTHROPIC_AUTH_TOKEN",
        )
    return url
