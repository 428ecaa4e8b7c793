"""The variables that send Claude Code to a provider other than an Anthropic Messages endpoint."""

_PROVIDERS = ("ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD", "BEDROCK", "FOUNDRY", "GATEWAY", "MANTLE", "VERTEX")
SWITCHES = tuple(f"CLAUDE_CODE_USE_{provider}" for provider in _PROVIDERS)
