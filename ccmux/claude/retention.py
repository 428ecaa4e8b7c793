"""How long Claude Code keeps what it has recorded."""

import re

from ccmux.claude import folders
from ccmux.system import log
from ccmux.system.loose_json import parse_object

SETTING = "cleanupPeriodDays"
_DEFAULT_DAYS = 30


def days() -> int:
    """The user's setting, unless an administrator has one."""
    period = _DEFAULT_DAYS
    server, *local = folders.policy_files()
    for path in (folders.config_dir() / "settings.json", *local, server):
        with log.suppress(OSError):
            found = parse_object(path.read_bytes()).get(SETTING) if path.is_file() else None
            period = found if type(found) is int and found > 0 else period
    return period


def is_kept(name: str) -> bool:
    """Whether this path in Claude Code's folder is a memory or a setting, which never expires."""
    return bool(re.fullmatch(r"projects/[^/]+/memory|agent-memory|CLAUDE\.md|settings\.json|\.claude\.json", name))
