"""What a Claude Code with nobody at the keyboard may do, and the answers to what it still asks."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from ccmux.claude import folders
from ccmux.claude.headless import flags
from ccmux.system import log
from ccmux.system.loose_json import Json, parse_object, part

# Unlike bypass mode, allow rules work for root, and leave out MCP tools, which the guard can't judge.
_TOOLS = "Bash,Monitor,Read,Edit,Write,NotebookEdit,WebFetch,WebSearch,Skill,Workflow"
_NEED_A_PERSON = "AskUserQuestion,EnterPlanMode,ExitPlanMode"
_OWN_MODE = ("--permission-mode", "--dangerously-skip-permissions", "--permission-prompt-tool")


def arguments(users_arguments: Sequence[str], *, sandboxed: bool) -> list[str]:
    """Nothing waits for a person. A user who names a mode gets that mode, with nothing added."""
    if any(flag in _OWN_MODE for flag in flags(users_arguments)):
        return ["--permission-prompts", "none"]
    return [
        *("--permission-mode", "bypassPermissions" if sandboxed else "acceptEdits"),
        f"--allowedTools={_TOOLS}",  # in a sandbox too: a setting can forbid bypass mode
        f"--disallowedTools={_NEED_A_PERSON}",
        *("--permission-prompt-tool", "stdio"),
    ]


def answer(question: Json, worktree: Path) -> bytes:
    """The reply to a `control_request`. It comes after the guard has let the call pass, or has asked about it."""
    request = part(question, "request")
    if _is_only_a_sensitive_file(request, worktree):
        decision = {"behavior": "allow"}
    else:
        why = request.get("hook_ask_reason") or request.get("decision_reason") or "a permission rule asks about it"
        advice = "Go on without it, or use a simpler command if Claude Code could not follow this one."
        decision = {"behavior": "deny", "message": f"Nobody can approve this in a run ({why}). {advice}"}
    response = {"subtype": "success", "request_id": question.get("request_id"), "response": decision}
    return json.dumps({"type": "control_response", "response": response}).encode() + b"\n"


def _is_only_a_sensitive_file(request: Json, worktree: Path) -> bool:
    """Whatever the allow rules say, Claude Code asks before an edit of .pre-commit-config.yaml, .npmrc and the like."""
    path = request.get("blocked_path") or part(request, "input").get("file_path")
    return (
        request.get("decision_reason_type") == "safetyCheck"
        and request.get("classifier_approvable") is True  # it is false for a dangerous `rm`
        and not request.get("hook_asked")
        and isinstance(path, str)
        and Path(os.path.normpath(path)).is_relative_to(worktree)
    )


def is_trusted(*places: Path) -> bool:
    """Whether the user has said yes to Claude Code's question about one of these folders. `-p` never asks it."""
    known = part(_read(folders.state_file()), "projects")
    return any(part(known, str(place)).get("hasTrustDialogAccepted") is True for place in places)


def distrusting_arguments(*checkouts: Path) -> list[str]:
    """Leave out the project's hooks, variables and MCP servers, but keep what its settings forbid."""
    written = (
        _read(place / ".claude" / name) for place in checkouts for name in ("settings.json", "settings.local.json")
    )
    lists = [part(settings, "permissions").get(kind) for settings in written for kind in ("deny", "ask")]
    rules = dict.fromkeys(rule for rules in lists if isinstance(rules, list) for rule in rules if isinstance(rule, str))
    return ["--setting-sources", "user", *(f"--disallowedTools={rule}" for rule in rules)]


def _read(path: Path) -> Json:
    with log.suppress(OSError):
        if path.is_file():
            return parse_object(path.read_bytes())
    return {}
