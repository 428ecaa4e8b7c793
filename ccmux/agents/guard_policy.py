"""The guard's policy for a session."""

import json
import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ccmux import config, isolation, paths, text
from ccmux.claude import folders
from ccmux.config_schema import Config, Guard
from ccmux.errors import BadInput, CcmuxError
from ccmux.guard import bytecode, credentials
from ccmux.guard.places import SETTINGS_FILES, Places
from ccmux.guard.policy import ALLOWED, CHECKOUT, OUTSIDE, TEMP, WORKTREE, Policy
from ccmux.guard.rules import RULES, Rule, users_rule
from ccmux.guard.shell.values import GIT_DIR, LAST_PORT
from ccmux.sessions.record import Session
from ccmux.system import files, locks

Stored = dict[str, Any]

_LOCK, _WIDENINGS = "guarding", "allowed.json"  # in the session's folder
_TEMP_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm")
_XDG_FOLDERS = {"CONFIG": ".config", "CACHE": ".cache", "DATA": ".local/share", "STATE": ".local/state"}


def install(settings: Config, session: Session) -> list[str]:
    """Write the session's policy. Returns the hook command that enforces it."""
    stored = _for_session(settings, session)
    with locks.held(session.files.folder / _LOCK):
        _save(session, stored)
    files.private_folder(session.files.inbox)
    cache = isolation.of(session).bytecode
    bytecode.prepare(cache)
    python, *rest = paths.hook_command("pre_tool_use.py")
    return [python, "-Xutf8", *rest, str(session.files.policy), str(cache)]  # else the locale decides what a path means


def policy_of(session: Session) -> Policy:
    """The one that its agent is under now."""
    return Policy(_installed(session))


def policy_for_folder(settings: Config, folder: Path) -> Policy:
    """The policy that a session would have if this were its worktree."""
    return Policy(_stored(settings, folder.resolve(), Path.home(), folders.config_dir(), {}))


def rules(block: Iterable[dict[str, str]]) -> dict[str, Rule]:
    """ccmux's, then the user's."""
    return RULES | {own["name"]: users_rule(own["command"], own["advice"]) for own in block}


def widen(session: Session, places: Sequence[Path], names: Sequence[str]) -> None:
    """Let the agent write in these places and break these rules, from its next call on and after a restart."""
    with locks.held(session.files.folder / _LOCK):
        stored = _installed(session)
        known = rules(stored["block"])
        for name in names:
            if name not in known:
                raise BadInput(f"there is no rule {name}", text.did_you_mean(name, known) or "see: ccmux guard rules")
        for place in places:
            if (kind := Places(Policy(stored)).find(os.path.realpath(place))[0]) in RULES:
                raise BadInput(
                    f"{paths.tilde(place)} is protected by the rule {kind}",
                    f"lift that instead: ccmux guard allow {session.name} --rule {kind}",
                )
        widenings = _widenings(session)
        widenings["paths"] = sorted({*widenings["paths"], *map(os.path.realpath, places)})
        widenings["rules"] = sorted({*widenings["rules"], *names})
        files.write(session.files.folder / _WIDENINGS, json.dumps(widenings))
        _save(session, stored)


def follow_rename(session: Session) -> None:
    with locks.held(session.files.folder / _LOCK):
        if session.files.policy.exists():
            _save(session, _installed(session) | {"session": session.name, "branch": session.branch})


def _widenings(session: Session) -> dict[str, list[str]]:
    path = session.files.folder / _WIDENINGS
    try:
        stored = json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError:
        raise CcmuxError(f"{paths.tilde(path)} is damaged", "delete it, and repeat your `ccmux guard allow`") from None
    return {key: stored.get(key, []) for key in ("paths", "rules")}


def _installed(session: Session) -> Stored:
    try:
        stored: Stored = json.loads(session.files.policy.read_bytes())
    except (FileNotFoundError, ValueError):
        raise CcmuxError(
            f"{session.name} has no guard policy", "it gets one when its window opens: ccmux restore"
        ) from None
    return stored


def _save(session: Session, stored: Stored) -> None:
    widenings = _widenings(session)
    _allow(stored["places"], widenings["paths"])
    stored["actions"] |= dict.fromkeys(widenings["rules"], "off")
    files.write(session.files.policy, json.dumps(stored, indent=1))


def _allow(places: dict[str, str], allowed: Iterable[str]) -> None:
    places |= {path: ALLOWED for path in allowed if places.get(path, OUTSIDE) in (OUTSIDE, CHECKOUT)}


def _for_session(settings: Config, session: Session) -> Stored:
    isolated = isolation.of(session)
    home, claude, git_dir = isolated.inner_home, isolated.inner_claude_dir, isolated.inner_git_dir
    own = {
        session.repo: CHECKOUT,
        git_dir: "git-internals",
        **{session.repo / name: "claude-settings" for name in SETTINGS_FILES},
        **{claude / "projects" / folders.slug(place) / "memory": ALLOWED for place in (session.repo, session.worktree)},
        **({} if isolated.trusted else {home: TEMP}),
    }
    stored = _stored(settings, session.worktree.resolve(), home, claude, own)
    stored["places"] |= {str(session.worktree / session.subfolder / name): "claude-settings" for name in SETTINGS_FILES}
    stored["variables"] |= {"CCMUX_SESSION": session.name, "CCMUX_PORT": str(session.port), GIT_DIR: str(git_dir)}
    stored["variables"][LAST_PORT] = str(session.port + settings.ports.block_size - 1)
    if not isolated.trusted:  # it has none of the caller's variables
        stored["variables"] |= {"TMPDIR": "/tmp", **_xdg_folders(home)}
    return stored | {
        "session": session.name,
        "git_dir": str(git_dir),
        "branch": session.branch,
        "target": session.target or "",
        "unattended": session.run is not None,
        "log": str(session.files.denials),
    }


def _stored(settings: Config, worktree: Path, home: Path, claude: Path, own: dict[Path, str]) -> Stored:
    """All that depends on the environment is settled here, because a project's settings can change the hook's."""
    guard = settings.guard
    block = [{"name": rule.name, "command": rule.command, "advice": rule.advice} for rule in guard.block]
    _check_config(guard, block)
    temp = os.environ.get("TMPDIR") or "/tmp"
    places = _places(settings, worktree, home, claude, temp, own)
    _allow(places, (os.path.realpath(_in(worktree, path)) for path in guard.allow_paths))
    places |= {os.path.realpath(_in(worktree, path)): "protected-path" for path in guard.protect_paths}
    inherited = ("USER", "TMUX", *(f"XDG_{kind}_HOME" for kind in _XDG_FOLDERS))
    return {
        "session": "NAME",
        "worktree": str(worktree),
        "home": os.path.realpath(home),
        "git_dir": str(worktree / ".git"),
        "git": shutil.which("git") or "/usr/bin/git",
        "branch": "",
        "target": "",
        "unattended": False,
        "variables": {
            **_xdg_folders(home),
            **{name: os.environ[name] for name in inherited if os.environ.get(name)},
            "HOME": str(home),
            "TMPDIR": temp,
            "CCMUX_WORKTREE": str(worktree),
            "CLAUDE_CONFIG_DIR": str(claude),
        },
        "places": places,
        "secret_paths": [os.path.realpath(config.path()), *map(_secret_pattern, guard.secret_paths)],
        "secret_variables": sorted(filter(credentials.is_secret_variable, os.environ)),
        "actions": dict(guard.rules),
        "block": block,
        "log": "",
    }


def _places(
    settings: Config, worktree: Path, home: Path, claude: Path, temp: str, own: dict[Path, str]
) -> dict[str, str]:
    """Where two name the same folder, the later one wins."""
    checkouts = [paths.expand(project.path) for project in settings.projects.values()]
    checkouts += [place for place, kind in own.items() if kind == CHECKOUT]
    kept = [home, claude, config.worktree_base(settings), paths.cache_dir(), Path(sys.base_prefix)]
    if any(Path(temp).resolve().is_relative_to(checkout.resolve()) for checkout in checkouts) or len(temp) < 2:
        temp = "/tmp"
    code = [paths.PACKAGE, paths.shipped("hooks"), Path(os.__file__).parent, Path(sys.executable)]
    code += [Path(sys.prefix)] if sys.prefix != sys.base_prefix else []
    sockets = Path(os.environ.get("TMUX_TMPDIR") or "/tmp") / f"tmux-{os.getuid()}"
    claude_files = [claude / "settings.json", claude / "settings.local.json", folders.state_file()]
    groups: list[tuple[str, Iterable[str | Path]]] = [
        (TEMP, [*_TEMP_FOLDERS, temp, folders.scratch_dir()]),
        (OUTSIDE, [*kept, *checkouts, sockets]),
        *((kind, [place]) for place, kind in own.items()),
        (WORKTREE, [worktree]),
        (ALLOWED, [claude / "plans", claude / "agent-memory"]),
        ("claude-settings", [*claude_files, *folders.MANAGED]),
        ("ccmux-files", [paths.ccmux_dir(), *code]),
    ]
    places: dict[str, str] = {}
    for kind, group in groups:
        for place in group:
            places[os.path.realpath(place)] = kind
            if kind in RULES:  # a link to it must stay too
                places[os.path.join(os.path.realpath(Path(place).parent), Path(place).name)] = kind
    # The hook follows these links itself, where it runs: a sandboxed agent's must not be followed out here.
    places |= {str(worktree / name): "claude-settings" for name in SETTINGS_FILES}
    return places | {str(worktree / ".git"): "git-internals"}


def _xdg_folders(home: Path) -> dict[str, str]:
    return {f"XDG_{kind}_HOME": str(home / folder) for kind, folder in _XDG_FOLDERS.items()}


def _in(worktree: Path, path: str) -> Path:
    return worktree / os.path.expanduser(path)


def _secret_pattern(pattern: str) -> str:
    """A relative one matches in any folder, and so does all that is below it."""
    expanded = os.path.expanduser(pattern).rstrip("/")
    return os.path.realpath(expanded) if os.path.isabs(expanded) else f"*/{expanded.removeprefix('./')}"


def _check_config(guard: Guard, block: list[dict[str, str]]) -> None:
    fix = "correct it with: ccmux config edit"
    if not all(path.strip() for path in (*guard.allow_paths, *guard.protect_paths, *guard.secret_paths)):
        raise config.ConfigError("guard: one of its paths is empty", fix)
    for own in block:
        if own["name"] in RULES or not own["name"].strip() or not own["command"].split():
            raise config.ConfigError(f"guard.block: {own['name']!r} needs a name of its own, and a command", fix)
    for name in guard.rules:
        if name not in (known := rules(block)):
            raise config.ConfigError(f"guard.rules: there is no rule {name}", text.did_you_mean(name, known) or fix)
