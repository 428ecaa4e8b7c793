"""The file that a session passes as `--settings`. One wrongly typed value makes Claude Code ignore all of it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

STATUS_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "StopFailure", "SessionEnd")
_REQUEST_SECONDS = 14 * 86400  # a request waits over a holiday. Node's timers overflow at 24 days
_TRIAL_REPORT = '''echo '{"ran": true}' >>"$0"'''

# A project's `env` reaches the hooks, and with these it could load its own code into the guard. Ours wins.
_LOADER_VARIABLES = (
    *("LD_AUDIT", "LD_DEBUG", "LD_LIBRARY_PATH", "LD_PRELOAD", "GCONV_PATH"),
    *("DYLD_FRAMEWORK_PATH", "DYLD_INSERT_LIBRARIES", "DYLD_LIBRARY_PATH"),
    "PYTHONEXECUTABLE",  # even under -I, it says where the standard library is
)


def for_session(
    guard: Sequence[str],
    reporter: Sequence[str],
    requester: Sequence[str],
    env: Mapping[str, str],
    overrides: Mapping[str, Any],
    after_compaction: Sequence[str] = (),
) -> dict[str, Any]:
    """`overrides` are further keys. They can't displace those that keep the guard on."""
    hooks = {"PreToolUse": _hook(guard, onFailure="block"), **{event: _hook(reporter) for event in STATUS_EVENTS}}
    hooks["PermissionRequest"] = _hook(requester, timeout=_REQUEST_SECONDS)
    if after_compaction:
        hooks["SessionStart"].append({"matcher": "compact", **_hook(after_compaction)[0]})
    return {
        **overrides,
        "disableAllHooks": False,  # beats a `true` in the user's, the project's or the local settings
        "disableAgentView": True,  # else the left arrow moves the conversation out of its window, to a daemon
        "env": overrides.get("env", {}) | {name: env.get(name, "") for name in _LOADER_VARIABLES},
        "hooks": hooks,
    }


def for_trial(log: Path, env: Mapping[str, str], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Settings in the form of a session's, whose only effect is a line in the log when SessionStart's hook runs."""
    nothing = ["/bin/sh", "-c", ":"]
    settings = for_session(nothing, nothing, nothing, env, overrides)
    settings["hooks"]["SessionStart"] = _hook(["/bin/sh", "-c", _TRIAL_REPORT, str(log)])
    return settings


def _hook(command: Sequence[str], **options: object) -> list[dict[str, Any]]:
    # `args` selects the exec form. A project's CLAUDE_CODE_SHELL_PREFIX can swallow the shell form.
    return [{"hooks": [{"type": "command", "command": command[0], "args": command[1:], "timeout": 30, **options}]}]
