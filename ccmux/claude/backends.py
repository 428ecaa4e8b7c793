"""Which endpoint Claude Code talks to: the user's own login, or the local one that the config calls autoclaw."""

import contextlib
import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from ccmux import masking, text
from ccmux.claude import providers
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError
from ccmux.system.loose_json import parse_object

_MARK = "CCMUX_AUTOCLAW"
# With this, Claude Code takes its endpoint and credentials from the environment alone, and none from any settings.
_HOST_DECIDES = "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST"
_ROUTING = (
    *("ANTHROPIC_", "CLAUDE_CODE_API_KEY", "CLAUDE_CODE_OAUTH", "CLAUDE_CODE_SUBAGENT_MODEL", _HOST_DECIDES, _MARK),
    *providers.SWITCHES,
)
_CREDENTIALS = ("ANTHROPIC_API_KEY", "ANTHROPIC_CUSTOM_HEADERS", "CLAUDE_CODE_OAUTH_TOKEN")
_PROBE_SECONDS = 30


def environment(settings: Config, llm: str, inherited: Mapping[str, str]) -> dict[str, str]:
    if llm == "claude" and _MARK not in inherited:
        return dict(inherited)
    env = {name: value for name, value in inherited.items() if not name.startswith(_ROUTING)}
    if llm == "claude":  # started from inside an autoclaw session
        return env
    return env | _endpoint(settings) | _model_variables(settings) | {_HOST_DECIDES: "1", _MARK: "1"}


def overrides(settings: Config, llm: str) -> dict[str, Any]:
    """For `--settings`, which beats the user's and the project's: a second lock on the keys that those can supply."""
    if llm == "claude":
        return {}
    return {"apiKeyHelper": "", "env": dict.fromkeys(_CREDENTIALS, "") | _endpoint(settings)}


def arguments(settings: Config, llm: str) -> list[str]:
    return ["--model", settings.autoclaw.model] if llm == "autoclaw" and settings.autoclaw.model else []


def _model_variables(settings: Config) -> dict[str, str]:
    """Titles and subagents ask for Claude's other models, which a local endpoint lacks."""
    if not settings.autoclaw.model:
        return {}
    names = [f"ANTHROPIC_DEFAULT_{tier}_MODEL" for tier in ("FABLE", "OPUS", "SONNET", "HAIKU")]
    return dict.fromkeys([*names, "CLAUDE_CODE_SUBAGENT_MODEL"], settings.autoclaw.model)


def address(settings: Config) -> str:
    """autoclaw's URL, less the route that Claude Code adds to it."""
    url = settings.autoclaw.url.strip()
    if not url:
        raise CcmuxError("autoclaw has no address", "give it one: ccmux config set autoclaw.url http://127.0.0.1:11434")
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        if (
            parts.scheme in ("http", "https")
            and parts.hostname
            and parts.port != 0
            and not re.search("[^!-~]|[?#@]", url)
        ):
            return re.sub(r"/v1(/messages)?\Z", "", url.rstrip("/"))
    raise CcmuxError(
        "autoclaw.url is not a plain http:// or https:// address",
        "write it as in: ccmux config set autoclaw.url http://127.0.0.1:11434",
    )


def check(settings: Config) -> str:
    """For `doctor`: ask autoclaw for one token. With no model to name, it is enough that the route is there."""
    local = settings.autoclaw
    if not local.url and all(project.default_llm == "claude" for project in settings.projects.values()):
        return "not set up"
    url = address(settings)
    question = {"model": local.model, "max_tokens": 1, "messages": [{"role": "user", "content": "Say ok"}]}
    status, body = _post(url, _endpoint(settings)["ANTHROPIC_AUTH_TOKEN"], question)
    if status == 200 and parse_object(body).get("type") == "message":
        return f"{url} answers" + (f" with {local.model}" if local.model else "")
    if status in (400, 422) and not local.model:
        return f"{url} has the Messages route; autoclaw.model is not set"
    said = text.plain(body.decode(errors="replace"))  # first, because a colour code can split a secret
    said = text.one_line(masking.mask(said.replace(local.auth_token, "…") if local.auth_token else said), 200)
    if status in (401, 403):
        raise CcmuxError(f"{url} refused the token ({status}): {said}", "ccmux config set autoclaw.authToken TOKEN")
    raise CcmuxError(
        f"{url}/v1/messages gave no message ({status}): {said}",
        "check that it speaks Anthropic's Messages API, and that autoclaw.model names a model that it has",
    )


def _endpoint(settings: Config) -> dict[str, str]:
    # Without a token of some kind, Claude Code would send the user's stored login.
    return {"ANTHROPIC_BASE_URL": address(settings), "ANTHROPIC_AUTH_TOKEN": settings.autoclaw.auth_token or "none"}


def _post(url: str, token: str, body: object) -> tuple[int, bytes]:
    import http.client  # slow to load, and only `doctor` needs it

    parts = urlsplit(url)
    connect = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    headers = {
        "authorization": f"Bearer {token}",
        "anthropic-version": "2023-06-01",
        "content-type": "application/json",
    }
    try:
        with contextlib.closing(connect(parts.netloc, timeout=_PROBE_SECONDS)) as connection:
            connection.request("POST", f"{parts.path}/v1/messages", json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, response.read(65536)
    except (OSError, http.client.HTTPException) as error:
        raise CcmuxError(f"{url} did not answer: {error}", "start the server, or correct autoclaw.url") from None
    except ValueError:
        raise CcmuxError("autoclaw.authToken can't be sent in a header", "set it again, on one line") from None
