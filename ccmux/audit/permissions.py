"""What a rule of Claude Code's `permissions.allow` gives away."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

_INTERPRETERS = re.compile(
    r"python[\d.]*|node|deno|bun|bash|zsh|sh|fish|dash|ksh|perl|ruby|php|osascript|env|xargs|eval|exec|sudo"
    r"|npx|bunx|uvx|pipx|emacs|vi|vim|nvim|nohup|time|timeout|watch|command|nice"
)
_CODE_FLAGS = {"-c", "-e", "--eval", "--batch", "-lc"}
_RUNNERS = {"uv run", "poetry run", "pipx run", "npm exec", "pnpm dlx", "pnpm exec", "yarn dlx", "bundle exec"}
_INSTALLERS = ("brew", "pip", "pip3", "npm", "pnpm", "yarn", "gem", "cargo", "apt", "apt-get", "uv pip", "uv")
_OPEN_ON = {
    "runs anything (indirect)": {"find", "awk", "gawk", "make", "git", "docker", "kubectl"},
    "pushes code": {"git push"},
    "installs software": {f"{installer} {verb}" for installer in _INSTALLERS for verb in ("install", "add")},
    "reads any file": {"cat", "head", "tail", "less", "more", "strings", "xxd", "od"},
    "network tool": {"curl", "wget", "nc", "ncat", "socat"},
}
_KEY_FOLDERS = (".ssh", ".aws", ".gnupg", ".config", ".config/gh", ".kube", ".claude", ".ccmux")


def category(rule: str) -> str | None:
    """None for a rule that is narrow enough."""
    tool, scope = _split(rule)
    if tool == "Bash":
        return _of_command(scope)
    if tool == "WebFetch":
        return "fetches any url" if scope in ("*", "domain:*") else None
    if tool in ("Read", "Edit", "Write", "NotebookEdit"):
        return _of_files("read" if tool == "Read" else "write", scope)
    if tool.startswith("mcp__") and tool.removeprefix("mcp__").partition("__")[2] in ("", "*"):
        return "every mcp tool"
    return None


def is_overruled(allow: str, stricter: Iterable[str]) -> bool:
    """Whether one of the deny or ask rules, which win, covers all that the allow rule does."""
    tool, scope = _split(allow)
    for its_tool, its_scope in map(_split, stricter):
        prefix = its_scope.rstrip("*")
        if its_tool == tool and (its_scope == scope or (prefix != its_scope and scope.startswith(prefix))):
            return True
    return False


def is_broad(folder: str) -> bool:
    """Whether a folder holds the home folder, the system's settings or the user's keys."""
    path, home = Path(os.path.normpath(os.path.expanduser(folder.replace("$HOME", "~", 1)))), Path.home()
    if not path.is_absolute():
        return False
    path = Path("/", *path.parts[1:])  # POSIX keeps two leading slashes apart from one
    return home.is_relative_to(path) or path == Path("/etc") or path in [home / name for name in _KEY_FOLDERS]


def _split(rule: str) -> tuple[str, str]:
    """The tool and what it may be used on. `x:*` is the older spelling of `x *`."""
    tool, _, scope = rule.strip().removesuffix(")").partition("(")
    scope = " ".join(scope.split()) or "*"
    return tool, scope[:-2] + " *" if tool == "Bash" and scope.endswith(":*") else scope


def _of_command(scope: str) -> str | None:
    if not scope.endswith("*"):
        return None
    words = scope.rstrip("*").split()
    while len(words) > 1 and (Path(words[0]).name == "env" or "=" in words[0]):
        words.pop(0)
    if not words or "=" in words[0] or words[0] == "*":
        return "runs anything"
    words[0] = words[0].rpartition("/")[2]
    start = " ".join(words)
    if start in _RUNNERS or (
        _INTERPRETERS.fullmatch(words[0]) and {w.strip("'\"") for w in words[1:]} <= {"", *_CODE_FLAGS}
    ):
        return "runs anything"
    if words[0] in ("ssh", "mosh") or words[:2] in (["kubectl", "exec"], ["docker", "exec"]):
        return "remote shell"
    return next((name for name, starts in _OPEN_ON.items() if start in starts), None)


def _of_files(access: str, scope: str) -> str | None:
    """In these rules `//` is the root, while `/` and a bare pattern stay within the project."""
    folder = re.sub(r"(?<=/)[*/]*$", "", scope)
    if scope == "*" or (scope.startswith(("//", "~")) and is_broad(folder)):
        return f"broad {access}"
    return "edits the whole project" if access == "write" and not scope.strip("./*") else None
