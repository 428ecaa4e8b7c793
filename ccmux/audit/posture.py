"""The risks in Claude Code's settings, and in ccmux's own."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ccmux import config, masking, paths, text
from ccmux.audit import advice, calls, excerpts, permissions, settings_files, severity
from ccmux.audit.settings_files import SettingsFile
from ccmux.config_schema import Webhook
from ccmux.errors import CcmuxError
from ccmux.history.conversations import Conversation
from ccmux.system import network
from ccmux.system.loose_json import at

_RISKY_VARIABLES = re.compile(
    r"ANTHROPIC_\w*BASE_URL|(?i:https?_proxy)|LD_\w+|DYLD_\w+|BASH_ENV|CLAUDE_CODE_SHELL_PREFIX"
    r"|NODE_TLS_REJECT_UNAUTHORIZED|NODE_EXTRA_CA_CERTS"
)


class Finding(NamedTuple):
    category: str
    severity: str
    file: str
    detail: str
    advice: str


class Posture(NamedTuple):
    files: list[str]
    findings: list[Finding]

    def as_json(self) -> dict[str, Any]:
        return {"files": self.files, "findings": [finding._asdict() for finding in self.findings]}


class _Risk(NamedTuple):
    category: str
    detail: str
    severity: str = ""  # where it is not the category's own


def projects(conversations: Iterable[Conversation], is_sandboxed: Callable[[Path], object]) -> set[Path]:
    """The folders whose settings can take effect. A sandbox's worktree is hostile, and only the sandbox obeys it."""
    found = {Path(each.directory) for each in conversations if not each.sandbox and os.path.isabs(each.directory)}
    with contextlib.suppress(CcmuxError):  # a config that can't be read is a finding
        found |= {paths.expand(project.path) for project in config.load().projects.values()}
    with contextlib.suppress(FileNotFoundError):
        here = Path.cwd()
        found |= {here, paths.nearest_checkout(here)}
    return {folder for folder in found if not is_sandboxed(folder)}


def check(projects: Iterable[Path]) -> Posture:
    """The worst findings come first."""
    found = settings_files.read_all(projects)
    everywhere = [file for file in found if file.scope in ("managed", "user")]
    risks = [(file.path, risk) for file in found for risk in _of_file(file, everywhere)]
    risks += [(settings_files.user_file(), risk) for risk in _of_protections(everywhere)]
    risks += [(config.path(), risk) for risk in _of_ccmux()]
    findings = [_finding(path, risk) for path, risk in dict.fromkeys(risks)]
    read = [*(file.path for file in found), *filter(Path.exists, [config.path()])]
    return Posture(list(map(str, read)), sorted(findings, key=lambda finding: severity.rank(finding.severity)))


def _finding(path: Path, risk: _Risk) -> Finding:
    usual, what_to_do = advice.SEVERITY[risk.category], advice.ADVICE[risk.category]
    detail = text.one_line(excerpts.safe(risk.detail), 200)
    return Finding(risk.category, risk.severity or usual, str(path), detail, what_to_do)


def _of_file(file: SettingsFile, everywhere: list[SettingsFile]) -> Iterator[_Risk]:
    if file.problem:
        yield _Risk("unreadable file", file.problem)
    yield from _of_servers(file.at("mcpServers", dict))
    if file.scope == "state":
        for folder, project in file.at("projects", dict).items():
            yield from _of_servers(at(project, "mcpServers", dict), f" (in {paths.tilde(folder)})")
    elif file.scope != "mcp":
        yield from _of_permissions(file, everywhere)
        yield from _of_hooks(file)
        yield from _of_variables(file)
        if file.at("enableAllProjectMcpServers") is True:
            yield _Risk("project mcp auto", "enableAllProjectMcpServers is on")


def _of_permissions(file: SettingsFile, everywhere: list[SettingsFile]) -> Iterator[_Risk]:
    stricter = [
        rule for its in (file, *everywhere) for kind in ("deny", "ask") for rule in its.strings(f"permissions.{kind}")
    ]
    for rule in file.strings("permissions.allow"):
        if (category := permissions.category(rule)) and not permissions.is_overruled(rule, stricter):
            yield _Risk(category, rule)
        yield from _secrets("an allow rule", rule)
    for folder in file.strings("permissions.additionalDirectories"):
        whole = str(file.path.parent.parent / folder) if folder.startswith(".") else folder
        yield _Risk("broad directory" if permissions.is_broad(whole) else "additional directory", folder)
    mode = file.at("permissions.defaultMode")
    if mode == "bypassPermissions":
        # Claude Code has ignored this in a project's file since 2.1.257.
        yield _Risk("bypass mode", f"defaultMode is {mode}", "medium" if file.scope == "project" else "")
    elif mode == "auto":
        yield _Risk("auto mode", "defaultMode is auto")


def _of_hooks(file: SettingsFile) -> Iterator[_Risk]:
    if file.at("disableAllHooks") is True:
        yield _Risk("hooks disabled", "disableAllHooks is on")
    for event, groups in file.at("hooks", dict).items():
        groups = groups if isinstance(groups, list) else []
        for hook in (hook for group in groups for hook in at(group, "hooks", list)):
            url, line = at(hook, "url", str), _command_line(hook)
            if not url and not line:
                continue
            detail = f"{event}: {url or line}"
            yield from _secrets(f"a {event} hook", url or line, *_pairs(hook, "headers"))
            if worst := [found for found in calls.of_command(line, "/") if found.severity != "low"]:
                yield _Risk("risky hook", f"{detail} ({worst[0].category})", worst[0].severity)
            elif url and not network.is_loopback(url):
                yield _Risk("hook sends data", detail)
            elif event == "PreToolUse" and at(hook, "onFailure") != "block":
                yield _Risk("hook fails open", detail)
            else:
                yield _Risk("hook", detail)


def _of_variables(file: SettingsFile) -> Iterator[_Risk]:
    for name, value in file.at("env", dict).items():
        yield from _secrets(f"env.{name}", f"{name}={value}")
        if file.scope == "project" and value and _RISKY_VARIABLES.fullmatch(name):
            yield _Risk("risky env", f"{name}={value}")
    yield from _secrets("apiKeyHelper", file.at("apiKeyHelper", str))


def _of_servers(servers: dict[str, Any], note: str = "") -> Iterator[_Risk]:
    for name, server in servers.items():
        how = at(server, "url", str) or _command_line(server)
        yield _Risk("mcp server", f"{name}{note}: {how}")
        yield from _secrets(f"mcp server {name}{note}", how, *_pairs(server, "env"), *_pairs(server, "headers"))


def _of_protections(everywhere: list[SettingsFile]) -> Iterator[_Risk]:
    if not any(file.strings("permissions.deny") for file in everywhere):
        yield _Risk("no deny rules", "no user or managed file has permissions.deny")
    if not any(file.at("sandbox.enabled") is True for file in everywhere):
        yield _Risk("sandbox off", "no user or managed file has sandbox.enabled")
    elif not any(".ssh" in path for file in everywhere for path in file.strings("sandbox.filesystem.denyRead")):
        yield _Risk("sandbox reads keys", "sandbox.filesystem.denyRead lacks ~/.ssh")


def _of_ccmux() -> Iterator[_Risk]:
    for path in (paths.ccmux_dir(), config.path()):
        if path.exists() and (mode := path.stat().st_mode & 0o777) & (0o022 if path.is_dir() else 0o077):
            yield _Risk("exposed ccmux files", f"{paths.tilde(path)} has mode {mode:o}")
    if os.environ.get("CCMUX_WEBHOOK_ALLOW_UNSANDBOXED") == "1":
        yield _Risk("webhook open", "CCMUX_WEBHOOK_ALLOW_UNSANDBOXED=1 is in the environment", "high")
    try:
        settings = config.load()
    except CcmuxError as error:
        yield _Risk("unreadable file", error.problem.removeprefix(str(config.path())).lstrip(":, "))
        return
    for rule, verdict in settings.guard.rules.items():
        if verdict == "off":
            yield _Risk("guard weakened", f"guard.rules.{rule} is off")
    for folder in filter(permissions.is_broad, settings.guard.allow_paths):
        yield _Risk("guard weakened", f"guard.allowPaths has {folder}")
    for folder in filter(permissions.is_broad, settings.sandbox.read_only):
        yield _Risk("sandbox weakened", f"sandbox.readOnly has {folder}")
    for domain in settings.sandbox.allow_domains:
        yield _Risk("sandbox weakened", f"sandbox.allowDomains has {domain}", "" if "*" in domain else "low")
    if strangers := sorted(set(settings.webhook.associations) - set(Webhook().associations)):
        yield _Risk("webhook open", f"webhook.associations has {', '.join(strangers)}")
    if settings.obsidian.allow_insecure_tls:
        yield _Risk("insecure connection", "obsidian.allowInsecureTLS is on")
    for key, url in (
        ("obsidian.baseUrl", settings.obsidian.base_url),
        ("autoclaw.url", settings.autoclaw.url),
        ("n8n.webhookUrl", settings.n8n.webhook_url),
    ):
        if url.startswith("http:") and not network.is_loopback(url):
            yield _Risk("insecure connection", f"{key} is plain http to another machine")


def _secrets(place: str, *values: str) -> Iterator[_Risk]:
    for value in values:
        for secret in masking.find(value):
            level = "medium" if secret.shape.severity == "low" else ""
            yield _Risk("secret in settings", f"{secret.shape.category} {secret.masked} in {place}", level)


def _pairs(holder: Any, key: str) -> list[str]:
    return [f"{name}={value}" for name, value in at(holder, key, dict).items()]


def _command_line(holder: Any) -> str:
    return " ".join([at(holder, "command", str), *map(str, at(holder, "args", list))]).strip()
