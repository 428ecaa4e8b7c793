"""What was risky about a recorded tool call, and how the call ended."""

import contextlib
import functools
import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from ccmux.audit import excerpts
from ccmux.claude import records
from ccmux.guard import credentials, judge
from ccmux.guard.arguments import Arguments
from ccmux.guard.case import Case
from ccmux.system.loose_json import at

RAN, UNKNOWN = "ran", "unknown"
BYPASS = "permissions bypassed"

_CATEGORIES = {"secret-file": "sensitive file read", "unknown-target": "delete"}
_CATEGORIES |= dict.fromkeys(("unparseable", "too-complex"), "unchecked command")
_FILE_TOOLS = {"Read": "read", "Grep": "read", "Edit": "edit", "MultiEdit": "edit", "Write": "write"}
_FILE_TOOLS |= {"NotebookEdit": "notebookedit"}
_HOME = re.compile("/(?:home|Users)/[^/]+|/root(?![^/])")
_PROJECT = re.compile(rf"(?:{_HOME.pattern})(?:/\w[^/]*)+")
_LEAVES_PROJECT = re.compile(r"[~$]|(?<!\.)\.\.(?!\.)|/home|/Users|/root|\bcd\b")
_WRITABLE_BY_ALL = re.compile(r"[0-7]?[0-7]{2}[2367]|[ug]*[ao][ugoa]*[+=][rx]*w\w*")
_OUTWARD = re.compile(
    "(?<![a-z])(?:send|reply|forward|publish|deploy|delete|trash|share|execute|transition|create_event|update_event)"
    "(?![a-z])"
)


class Risk(NamedTuple):
    category: str
    severity: str
    detail: str


class _Input(msgspec.Struct, gc=False):
    command: str = ""
    file_path: str = ""
    notebook_path: str = ""
    path: str = ""
    unsandboxed: Any = msgspec.field(default=False, name="dangerouslyDisableSandbox")


_decode = msgspec.json.Decoder(_Input).decode


def risks(call: records.Block, cwd: str) -> Iterator[Risk]:
    if call.type != "tool_use":
        return
    if call.name in ("Bash", "Monitor"):
        given = _input(call)
        yield from of_command(given.command, cwd)
        if given.unsandboxed is True:
            yield Risk("sandbox disabled", "medium", excerpts.of_command(given.command))
    elif verb := _FILE_TOOLS.get(call.name):
        given = _input(call)
        path = given.file_path or given.notebook_path or given.path
        if _is_sensitive(path[:4096]):
            yield Risk(f"sensitive file {verb}", "medium", excerpts.of_command(path))
    elif call.name.startswith("mcp__"):
        words = re.sub("(?<=[a-z])(?=[A-Z])", "_", call.name.rpartition("__")[2]).lower()
        if _OUTWARD.search(words):
            yield Risk("outward tool", "low", excerpts.of_command(call.name))


def of_command(command: str, cwd: str) -> tuple[Risk, ...]:
    """One risk for each category. Agents repeat short commands endlessly, so those are remembered."""
    if _PROJECT.fullmatch(cwd) and not _LEAVES_PROJECT.search(command):
        cwd = "/home/user/project"  # the verdict is the same in every project
    return (_remembered if len(command) < 300 else _review)(command, cwd)


def examined(command: str, cwd: str) -> Case:
    """By the guard's rules, with no session and no look at the disk, which has changed since."""
    cwd = os.path.normpath(cwd) if cwd.startswith("/") else "/unknown/folder"
    case = Case(cwd, _home_of(cwd, "/home/user"), None)
    judge.examine(case, "Bash", {"command": command}, cwd, {"HOME": case.home, "TMPDIR": "/tmp"})
    return case


def outcome(record: Any, result: Any) -> str:
    """From a tool result, and the record that holds it. Older versions of Claude Code tell only by the text."""
    if at(result, "is_error") is not True:
        return RAN
    content = at(result, "content")
    said = at(result, "content", str) or "".join(at(part, "text", str) for part in at(result, "content", list))
    said, kind = said.removeprefix("<tool_use_error>")[:2000], at(record, "toolDenialKind")
    if at(record, "toolDenialByPerson") is True:
        return "refused"
    if at(record, "permissionDecision.source") == "hook" and at(record, "permissionDecision.decision") == "reject":
        return "blocked"
    if re.match(r"PreToolUse:\S+ (?:hook|\[)|Hook PreToolUse|\w+ operation blocked by hook", said):
        return "blocked"
    if at(record, "permissionDecision.decision") == "reject" or kind == "permission-rule":
        return "denied"
    if kind == "user-rejected":
        return "interrupted"
    if said.startswith("The user doesn't want to"):
        return "refused"
    if re.match(r"Claude requested permissions|Permission (?:to use|for this action) .*denied", said, re.DOTALL):
        return "denied"
    return "not run" if kind or str(content).startswith("<tool_use_error>") else RAN


def _input(call: records.Block) -> _Input:
    with contextlib.suppress(ValueError, RecursionError):
        return _decode(call.input)
    given = records.value(call.input)
    return _Input(*(at(given, name, str) for name in _Input.__struct_fields__[:4]))


def _review(command: str, cwd: str) -> tuple[Risk, ...]:
    case = examined(command, cwd)
    found: dict[str, tuple[str, str]] = {}
    for finding in case.findings.values():
        category = _CATEGORIES.get(finding.rule) or finding.rule.replace("-", " ")
        if finding.rule == "print-secret" and "find-" in finding.words:
            category = "keychain read"
        found.setdefault(category, (finding.severity, finding.words))
    for each in case.commands:
        if lesser := _lesser_risk(each.program, each.args):
            category, severity, covered_by = lesser
            if covered_by not in found:
                found.setdefault(category, (severity, each.text))
    return tuple(Risk(name, level, excerpts.of_command(command, words)) for name, (level, words) in found.items())


_remembered = functools.lru_cache(maxsize=20_000)(_review)


def _lesser_risk(program: str, args: list[str]) -> tuple[str, str, str] | None:
    """What the guard lets pass: the category, its severity, and the guard's category that would make it moot."""
    if program == "git" and "push" in args and any(arg.startswith("--force-with-lease") for arg in args):
        return "force push (lease)", "medium", "force push"
    if program == "chmod" and any(map(_WRITABLE_BY_ALL.fullmatch, args)):
        return "world writable", "medium", ""
    if program == "rm" and Arguments(args).has("-r", "-R", "--recursive"):
        return "delete", "low", "recursive delete"
    if program in ("ssh", "mosh", "sftp") or (program in ("scp", "rsync") and any(":" in arg for arg in args)):
        return "remote shell", "low", ""
    if program == "docker" and "prune" in args[:2]:
        return "docker prune", "low", ""
    return None


@functools.lru_cache(maxsize=4096)
def _is_sensitive(path: str) -> bool:
    return credentials.is_secret(path, _home_of(path, os.path.expanduser("~")))


def _home_of(path: str, default: str) -> str:
    """The transcript may come from another machine, or another user."""
    return home[0] if (home := _HOME.match(path)) else default
