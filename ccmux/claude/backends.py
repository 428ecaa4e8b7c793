"""Which endpoint Claude Code talks to: the user's own login, or the local one that the config calls autoclaw."""

from collections.abc import Mapping

from ccmux.config_schema import Config
from ccmux.errors import CcmuxError


def environment(settings: Config, llm: str, inherited: Mapping[str, str]) -> dict[str, str]:
    if llm == "claude":
        return dict(inherited)
    local = settings.autoclaw
    if not local.url:
        raise CcmuxError("autoclaw has no address", "give it one: ccmux config set autoclaw.url URL")
    env = {name: value for name, value in inherited.items() if not name.startswith(("ANTHROPIC_", "CLAUDE_CODE_OAUTH"))}
    # Without a token of some kind, Claude Code would send the user's stored login.
    return env | {"ANTHROPIC_BASE_URL": local.url, "ANTHROPIC_AUTH_TOKEN": local.auth_token or "none"}


def arguments(settings: Config, llm: str) -> list[str]:
    return ["--model", settings.autoclaw.model] if llm == "autoclaw" and settings.autoclaw.model else []
