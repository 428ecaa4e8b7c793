"""`posture --fix`: drop the worst allow rules, and deny what an agent should never need."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from ccmux.audit import permissions, settings_files
from ccmux.audit.settings_files import SettingsFile
from ccmux.errors import CcmuxError
from ccmux.system import files

DENY = (
    *(f"Read(~/{folder}/**)" for folder in (".ssh", ".aws", ".gnupg", ".config/gh", ".config/op")),
    "Read(~/.netrc)",
    *(f"Read(~/**/{name})" for name in (".env", ".env.*", "*.pem", "*.kdbx")),
    *(f"Bash({command} *)" for command in ("sudo", "git push --force", "git push -f")),
    *(f"Bash({command})" for command in ("curl * | sh", "curl * | bash", "wget * | sh")),
)
_DROPPED = ("runs anything", "remote shell")
_BYPASS = "defaultMode: bypassPermissions"


class Change(NamedTuple):
    path: Path
    dropped: list[str]
    denied: list[str]
    before: str
    after: str


class Plan(NamedTuple):
    changes: list[Change]
    refused: dict[Path, str]  # the files that can't be changed safely, and why


def plan(projects: Iterable[Path]) -> Plan:
    found = settings_files.read_all(projects)
    if not settings_files.user_file().exists():
        found.insert(0, SettingsFile(settings_files.user_file(), "user"))
    result = Plan([], {})
    for file in found:
        if file.scope not in ("user", "project"):
            continue
        if problem := file.problem or _misshapen(file):
            result.refused[file.path] = problem
        elif change := _change(file):
            result.changes.append(change)
    return result


def apply(changes: list[Change]) -> list[Path | None]:
    """Returns each file's backup."""
    for change in changes:
        if (change.path.read_bytes() if change.path.exists() else b"") != change.before.encode():
            raise CcmuxError(f"{change.path} has changed since the plan was made", "run ccmux posture --fix again")
    return [files.write_users_file(change.path, change.after) for change in changes]


def _misshapen(file: SettingsFile) -> str:
    for key, kind in (("permissions", dict), ("permissions.allow", list), ("permissions.deny", list)):
        if file.at(key) is not None and not isinstance(file.at(key), kind):
            return f"{key} must be {'an object' if kind is dict else 'a list'}"
    return ""


def _change(file: SettingsFile) -> Change | None:
    rules = dict(file.at("permissions", dict))
    dropped = [rule for rule in file.strings("permissions.allow") if permissions.category(rule) in _DROPPED]
    if dropped:
        rules["allow"] = [rule for rule in rules["allow"] if rule not in dropped]
    if rules.get("defaultMode") == "bypassPermissions":
        del rules["defaultMode"]
        dropped.append(_BYPASS)
    present = file.at("permissions.deny", list)
    denied = [rule for rule in DENY if rule not in present] if file.scope == "user" else []
    if denied:
        rules["deny"] = [*present, *denied]
    if not dropped and not denied:
        return None
    return Change(file.path, dropped, denied, file.source, with_member(file.source, "permissions", rules))


def with_member(source: str, name: str, value: Any) -> str:
    """The text of a JSON object with one member set. Every byte outside that member stays."""
    if "{" not in source:
        source = source.strip() + "{}\n"
    newline = "\r\n" if "\r\n" in source else "\n"
    indent = first[1] if (first := re.search(r'\n([ \t]+)"', source)) else "  "
    written = json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", newline + indent)
    written = written.encode(errors="backslashreplace").decode()  # a lone surrogate stays an escape
    decode, to_next = json.JSONDecoder().raw_decode, re.compile(r"[\s,:]*").match
    opening = end = source.index("{") + 1
    span = None
    while (gap := to_next(source, end)) and source[gap.end()] != "}":
        key, end = decode(source, gap.end())
        start = gap.end() if (gap := to_next(source, end)) else end
        _, end = decode(source, start)
        if key == name:  # of two with one name, the last counts
            span = start, end
    if span:
        return source[: span[0]] + written + source[span[1] :]
    member = f"{newline}{indent}{json.dumps(name)}: {written}"
    return source[:end] + (member + newline + source[end:].lstrip() if end == opening else f",{member}{source[end:]}")
