"""The guard's policy for a session."""

import json

from ccmux import paths
from ccmux.config_schema import Config
from ccmux.sessions.store import Session
from ccmux.system import files


def install(settings: Config, session: Session) -> list[str]:
    """Write the session's policy. Returns the hook command that enforces it."""
    files.write(session.files.policy, json.dumps({"worktree": str(session.worktree)}))
    return [*paths.hook_command("pre_tool_use.py"), str(session.files.policy)]
