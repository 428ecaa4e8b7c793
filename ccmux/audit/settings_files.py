"""The files in which Claude Code's settings lie."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ccmux import text
from ccmux.claude import folders
from ccmux.system import files
from ccmux.system.loose_json import at

_MAX_BYTES = 100_000_000  # .claude.json grows to tens of megabytes


class SettingsFile(NamedTuple):
    path: Path
    scope: str  # managed, user or project; mcp for .mcp.json and state for .claude.json
    source: str = ""  # the text, with any BOM
    document: dict[str, Any] = {}  # noqa: RUF012
    problem: str = ""  # why it can't be read

    def at(self, key: str, kind: type = object) -> Any:
        return at(self.document, key, kind)

    def strings(self, key: str) -> list[str]:
        return [item for item in self.at(key, list) if isinstance(item, str)]


def user_file() -> Path:
    return folders.config_dir() / "settings.json"


def read_all(projects: Iterable[Path]) -> list[SettingsFile]:
    """Those that exist, each once, however many links lead to it."""
    found: dict[str, SettingsFile] = {}
    for path, scope in _candidates(projects):
        if os.path.exists(path) and (real := os.path.realpath(path)) not in found:
            found[real] = _read(path, scope)
    return list(found.values())


def _candidates(projects: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    for folder in folders.MANAGED:
        for path in (folder / "managed-settings.json", *sorted(folder.glob("managed-settings.d/*.json"))):
            yield path, "managed"
    yield user_file(), "user"
    yield folders.state_file(), "state"
    for project in (Path.home(), *sorted(set(projects))):
        yield project / ".claude/settings.json", "project"
        yield project / ".claude/settings.local.json", "project"
        yield project / ".mcp.json", "mcp"


def _read(path: Path, scope: str) -> SettingsFile:
    try:
        with files.open_untrusted(path.resolve()) as file:
            if os.fstat(file.fileno()).st_size > _MAX_BYTES:
                return SettingsFile(path, scope, problem=f"it is larger than {text.size(_MAX_BYTES)}")
            source = file.read().decode()
        content = source.removeprefix("\ufeff")
        document = json.loads(content) if content.strip() else {}
    except json.JSONDecodeError as error:
        problem = f"line {error.lineno}, column {error.colno}: {error.msg}"
    except UnicodeDecodeError as error:
        problem = f"it is not UTF-8 text (byte {error.start})"
    except (RecursionError, ValueError):
        problem = "it holds a value that is too deep or too long"
    except OSError as error:
        problem = error.strerror or "it is not a regular file"
    else:
        if isinstance(document, dict):
            return SettingsFile(path, scope, source, document)
        problem = "it must hold one JSON object, in braces"
    return SettingsFile(path, scope, problem=problem)
