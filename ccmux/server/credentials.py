"""The two secrets that the server asks its callers for."""

import secrets

from ccmux import config
from ccmux.config_schema import Config


def generate() -> Config:
    """Make those that are missing. One that exists stays, since GitHub or a script already has it."""
    with config.editing() as document:
        section = document["n8n"] = document.get("n8n") or {}
        config.check(document)
        for key in ("webhookSecret", "authToken"):
            section[key] = section.get(key) or secrets.token_hex(32)
    return config.check(document)
