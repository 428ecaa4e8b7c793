"""Installing a project's CLAUDE.md and settings as the user's own, and putting the user's back."""

import hashlib
import json
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ccmux import config, paths, text
from ccmux.claude import folders
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError, NotFound
from ccmux.system import files, locks, trees
from ccmux.system.loose_json import parse_object

_NAMES = {"claudeMd": "CLAUDE.md", "settings": "settings.json"}


@dataclass(frozen=True)
class Change:
    file: Path
    what: str
    backup: Path | None


def sources(settings: Config, project: str) -> dict[Path, Path]:
    """The files that a swap to this project replaces, each with the one that takes its place."""
    if project not in settings.projects:
        near = text.did_you_mean(project, settings.projects)
        raise NotFound(f"there is no project {project}", near or "register it there: ccmux init")
    entry, found = settings.projects[project], {}
    for key, written in (("claudeMd", entry.claude_md), ("settings", entry.settings)):
        if not written:
            continue
        source = paths.expand(entry.path) / Path(written).expanduser()
        if not source.is_file():
            raise NotFound(f"there is no file {paths.tilde(source)}", f"correct projects.{project}.{key}")
        _content(source, _NAMES[key])
        # A project that names the user's own file asks for that one, not for whatever is installed there now.
        if source.resolve() != (file := folders.config_dir() / _NAMES[key]).resolve():
            found[file] = source
    return found


def swap(settings: Config, project: str) -> list[Change]:
    wanted = sources(settings, project)
    with locks.held(paths.lock("swap")):
        record = _read() or {"defaultProject": settings.default_project, "files": {}}
        _save(record)
        changes = [_put_back(record, Path(name)) for name in list(record["files"]) if Path(name) not in wanted]
        changes += [_install(record, file, source) for file, source in wanted.items()]
        with config.editing() as document:
            document["defaultProject"] = project
    return changes


def undo() -> tuple[list[Change], str]:
    """Go back to before the first swap, however many followed it. Returns the default project too."""
    with locks.held(paths.lock("swap")):
        record = _read()
        if not record:
            raise CcmuxError("there is no swap to undo")
        changes = [_put_back(record, Path(name)) for name in list(record["files"])]
        with config.editing() as document:
            default = record["defaultProject"] if record["defaultProject"] in (document.get("projects") or {}) else ""
            document["defaultProject"] = default
        trees.remove(_folder())
    return changes, default


def _install(record: dict[str, Any], file: Path, source: Path) -> Change:
    content = _content(source, file.name)
    if str(file) not in record["files"]:
        if file.exists():
            files.write(_original(file), file.read_bytes())
        record["files"][str(file)] = {"existed": file.exists(), "installed": []}
    entry = record["files"][str(file)]
    installed = list(entry["installed"])
    entry["installed"].append(_digest(content))
    _save(record)  # first, so that an undo works wherever a kill falls
    if not file.exists():
        files.write(file, content, stat.S_IMODE(source.stat().st_mode) & 0o644)
    return Change(file, f"is now a copy of {paths.tilde(source)}", _replace(file, content, installed))


def _put_back(record: dict[str, Any], file: Path) -> Change:
    entry = record["files"][str(file)]
    if entry["existed"]:
        change = Change(file, "is yours again", _replace(file, _original(file).read_bytes(), entry["installed"]))
    else:
        change = Change(file, "is removed", _replace(file, b"", entry["installed"]) if file.exists() else None)
        file.resolve().unlink(missing_ok=True)
    del record["files"][str(file)]
    _save(record)
    return change


def _replace(file: Path, content: bytes, installed: list[str]) -> Path | None:
    """With a backup, unless what is there is a copy that we installed and nobody has changed."""
    if file.exists() and file.read_bytes() == content:
        return None
    if file.exists() and _digest(file.read_bytes()) in installed:
        files.write(file, content, stat.S_IMODE(file.stat().st_mode))
        return None
    return files.write_users_file(file, content)


def _content(source: Path, name: str) -> bytes:
    written = files.read_users_text(source)
    if name == _NAMES["settings"]:
        try:
            fault = "" if isinstance(json.loads(written), dict) else "it must hold one object, in braces"
        except (ValueError, RecursionError) as error:
            fault = str(error)
        if fault:
            raise CcmuxError(f"{paths.tilde(source)} is not a settings file: {fault}", "correct it; nothing changed")
    return written.encode()


def _folder() -> Path:
    return paths.ccmux_dir() / "swap"


def _original(file: Path) -> Path:
    return _folder() / f"{_digest(bytes(file))[:8]}-{file.name}"


def _read() -> dict[str, Any] | None:
    record = _folder() / "swap.json"
    if not record.exists():
        return None
    if (stored := parse_object(record.read_bytes())).keys() >= {"defaultProject", "files"}:
        return stored
    raise CcmuxError(
        f"{paths.tilde(record)} is damaged", "your own files are beside it: copy them back by hand, and delete it"
    )


def _save(record: dict[str, Any]) -> None:
    files.write(_folder() / "swap.json", json.dumps(record, indent=2))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
