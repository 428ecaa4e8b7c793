"""Answer Claude Code about one tool call. Whatever goes wrong, the answer is a denial.

It is never `allow`, which would skip the user's own permission prompt: a call that passes gets no answer at all.
"""

import json
import os
import sys
import time

from ccmux.checkpoints import request
from ccmux.guard import judge
from ccmux.guard.policy import Policy

MAX_INPUT = 64_000_000
MAX_LOG = 2_000_000  # then it becomes denials.jsonl.old
_MAX_SHOWN = 2
_MAX_WORDS = 300
_MAX_LOGGED = 500
_MAX_MASKED = 20_000


def main(policy_path: str, cache: str) -> int:
    try:
        policy = Policy.load(policy_path)
    except Exception as error:
        return _fail(f"the session's policy can't be read ({error}). Ask the user to restart the session.")
    try:
        call = json.loads(sys.stdin.buffer.read(MAX_INPUT))
        tool, arguments, cwd = call.get("tool_name"), call.get("tool_input"), call.get("cwd")
        if not (isinstance(tool, str) and isinstance(arguments, dict) and isinstance(cwd, str) and cwd[:1] == "/"):
            raise judge.Malformed("it lacks a tool, its input or a working folder")
        policy.allow_memory_beside(str(call.get("transcript_path")))
        verdict = judge.verdict(policy, tool, arguments, cwd)
    except Exception as error:
        return _fail(f"this call could not be judged ({type(error).__name__}: {error}). Try it in a simpler form.")
    if verdict.action != "deny":
        warning = request.before_call(os.path.dirname(policy_path), call, verdict.destroys)
        sys.stdout.write(warning if verdict.action == "pass" else "")
    if verdict.action != "pass":
        decision = {"permissionDecision": verdict.action, "permissionDecisionReason": explain(verdict, policy.session)}
        sys.stdout.write(json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}) + "\n")
        try:  # noqa: SIM105 (contextlib is slow to import)
            _log(policy.log, verdict, tool, arguments, cache)
        except OSError:
            pass  # a full disk changes no verdict
    return 0


def explain(verdict: judge.Verdict, session: str) -> str:
    lines = [
        f"ccmux guard [{finding.rule}]: this {finding.summary}: {_one_line(finding.words)}\n{finding.advice}"
        for finding in verdict.findings[:_MAX_SHOWN]
    ]
    if verdict.action == "deny":
        how = "--path PATH" if verdict.findings[0].rule == "outside-worktree" else f"--rule {verdict.findings[0].rule}"
        lines.append(
            f"Nothing was run. Don't work around this; the user can lift it: ccmux guard allow {session} {how}"
        )
    return "\n".join(lines)


def _one_line(words: str) -> str:
    line = " ".join(words.split())
    return line if len(line) <= _MAX_WORDS else (line[:_MAX_WORDS].rpartition(" ")[0] or line[:_MAX_WORDS]) + " …"


def _fail(problem: str) -> int:
    sys.stderr.write(f"ccmux guard: {problem}\n")
    return 2


def _masked(value: object, cache: str) -> str:
    sys.pycache_prefix = cache
    from ccmux import masking

    shown = str(value)[:_MAX_MASKED]
    if not shown.replace("\n", "").isprintable():  # a colour code can split a secret
        from ccmux import text

        shown = text.plain(shown)
    return " ".join(masking.mask(shown).split())[:_MAX_LOGGED]


def _log(path: str, verdict: judge.Verdict, tool: str, arguments: dict[str, object], cache: str) -> None:
    finding = verdict.findings[0]
    call = next((arguments[key] for key in ("command", "file_path", "notebook_path", "path") if key in arguments), "")
    fields = {"tool": tool, "rule": finding.rule, "action": verdict.action, "words": finding.words, "call": call}
    entry = {"at": time.time()} | {key: _masked(value, cache) for key, value in fields.items()}
    if os.path.exists(path) and os.path.getsize(path) > MAX_LOG:
        os.replace(path, f"{path}.old")
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
    with open(os.open(path, flags, 0o600), "w") as file:
        file.write(json.dumps(entry) + "\n")
