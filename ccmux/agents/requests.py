"""What a waiting agent asks, made fit to show. A sandbox can put anything in the files that this reads."""

import difflib
import fcntl
import hashlib
import json
import re
from pathlib import Path
from typing import NamedTuple

from ccmux import masking
from ccmux.agents.rows import Question, Request
from ccmux.agents.status import Window
from ccmux.claude import events, request_hook, screen
from ccmux.errors import CcmuxError
from ccmux.guard import denials
from ccmux.guard.rules import RULES
from ccmux.history import masked
from ccmux.paths import SessionFiles
from ccmux.system import log
from ccmux.system.files import open_untrusted
from ccmux.system.loose_json import Json, amount, at, parse_object
from ccmux.system.tmux import Tmux

_MAX_HELD = 50
_MAX_CHARACTERS, _MAX_LINES = 200_000, 5000  # what a preview can hold whole
_GUARD_SECONDS = 60
_WORD = re.compile(r"[\w+/=.-]+")


class Held(NamedTuple):
    """A request whose hook waits for an answer."""

    path: Path
    content: bytes
    asked: Json
    shown: Request


def held(where: SessionFiles) -> list[Held]:
    """Oldest first."""
    found = []
    for path in sorted(where.inbox.glob(events.REQUESTS))[-_MAX_HELD:]:
        if asked := parse_object(content := _content_if_locked(path)):
            # The id is of the content, so that it can't come to stand for anything but what was shown.
            shown = _described(hashlib.sha256(content).hexdigest()[:16], asked, where)
            found += [Held(path, content, asked, shown)] if shown else []
    return found


def foremost(waiting: list[Held], window: Window | None) -> Held | None:
    """Of calls that ask side by side, one that was allowed in the window is still held. The one in view is open."""
    if len(waiting) > 1 and window:
        with log.suppress(CcmuxError):
            in_view = _words(screen.below_last_rule(Tmux(window.socket).screen(window.pane)))
            return min(waiting, key=lambda one: len(in_view ^ _words(one.shown.summary)))
    return next(iter(waiting), None)


def _words(shown: str) -> set[str]:
    return set(re.findall(r"\w+", shown))


def spelled_out(raw: str) -> str:
    """Nothing is dropped, and no secret is masked that could hold a command."""
    for secret in reversed(masking.find(raw)):
        if _WORD.fullmatch(raw[secret.start : secret.end]):
            raw = raw[: secret.start] + secret.masked + raw[secret.end :]
    return re.sub(r"[^ -~\n\t]", lambda found: found[0] if found[0].isprintable() else ascii(found[0])[1:-1], raw)


def _content_if_locked(path: Path) -> bytes:
    try:
        with open_untrusted(path) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return file.read(request_hook.MAX_BYTES)
    except OSError:
        pass  # it has just been answered
    return b""


def _described(key: str, asked: Json, where: SessionFiles) -> Request | None:
    """None if it can't be shown whole."""
    tool, given = masked.line(at(asked, "tool_name", str), 100), at(asked, "tool_input", dict)
    if tool == "AskUserQuestion":
        if not (questions := [_question(one) for one in at(given, "questions", list)[:20]]):
            return None
        summary = masked.line(questions[0].question, 200)
        return Request(key, "question", tool, summary, questions[0].options, questions=questions)
    body, is_diff = (at(given, "plan", str), False) if tool == "ExitPlanMode" else _body(tool, given, asked)
    if len(body) > _MAX_CHARACTERS or body.count("\n") > _MAX_LINES:
        return None
    body = spelled_out(body)
    if tool == "ExitPlanMode":
        summary, options = f"Plan: {masked.line(body.lstrip('# '), 200)}", ["allow", "always", "deny"]
        return Request(key, "plan", tool, summary, options, body, "markdown", always="edits, without asking")
    main = next((given[name] for name in ("command", "file_path", "url") if isinstance(given.get(name), str)), None)
    always = spelled_out(", ".join(map(_grant, at(asked, "permission_suggestions", list))))
    summary = f"{tool}: {masked.line(spelled_out(main) if main else body, 200)}"
    options = ["allow", *["always"] * bool(always), "deny"]
    reason = _guards_reason(where, tool, main or "", amount(asked.get("at")))
    return Request(key, "permission", tool, summary, options, body, "diff" if is_diff else "text", reason, always)


def _question(given: object) -> Question:
    options = at(given, "options", list)[:20]
    labels, descriptions = ([spelled_out(at(one, key, str)) for one in options] for key in ("label", "description"))
    return Question(spelled_out(at(given, "question", str)), labels, descriptions, at(given, "multiSelect", bool))


def _body(tool: str, given: Json, asked: Json) -> tuple[str, bool]:
    """All of a tool's input, and whether that is as a diff."""
    path = json.dumps(given.get("file_path"), ensure_ascii=False)[1:-1]
    if tool == "Edit":
        title = f"{path}, at every match" if given.get("replace_all") else path
        return _diff(title, at(given, "old_string", str), at(given, "new_string", str)), True
    if tool == "Write":
        title = path if asked.get("before") is not None else f"{path}, in place of all that it holds"
        return _diff(title, at(asked, "before", str), at(given, "content", str)), True
    rest = dict(given)
    lines = [rest.pop("command")] if isinstance(rest.get("command"), str) else []
    if tool == "Bash":
        rest.pop("description", None)  # the agent's own account, which is not what runs
    lines += [f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in rest.items()]
    return "\n".join(lines), False


def _diff(title: str, before: str, after: str) -> str:
    if after.count("\n") > _MAX_LINES:
        return after  # too long to show, and slow to compare
    # A last line break that only one side has is a change: without it, two lines become one.
    last = "\n" if all(side.endswith("\n") for side in (before, after) if side) else ""
    old, new = (side.removesuffix(last).split("\n") if side else [] for side in (before, after))
    return "\n".join([f"File {title}", *list(difflib.unified_diff(old, new, lineterm=""))[2:]])


def _grant(suggestion: object) -> str:
    if rules := at(suggestion, "rules", list):
        calls = ((at(rule, "toolName", str), at(rule, "ruleContent", str)) for rule in rules)
        return ", ".join(f"{tool}({content})" if content else tool for tool, content in calls)
    if folders := at(suggestion, "directories", list):
        return f"files in {', '.join(map(str, folders))}"
    return "all edits" if at(suggestion, "mode", str) == "acceptEdits" else json.dumps(suggestion)


def _guards_reason(where: SessionFiles, tool: str, call: str, asked_at: float) -> str:
    """Claude Code shows it in the dialog, but does not pass it to the hook."""
    start = masked.line(call, 100).removesuffix("…")
    for logged in reversed(denials.read(where.denials, limit=5)):
        is_ours = (logged.action, logged.tool) == ("ask", tool) and logged.call.startswith(start)
        if is_ours and abs(asked_at - logged.at) < _GUARD_SECONDS:
            what = f"this {RULES[logged.rule].summary}: " if logged.rule in RULES else ""
            return f"[{logged.rule}] {what}{logged.words}"
    return ""
