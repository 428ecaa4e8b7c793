"""Reading, checking and changing config.json."""

import contextlib
import json
import os
import re
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from ccmux import paths, text
from ccmux.config_schema import SECRET_KEYS, Config, Project
from ccmux.errors import CcmuxError
from ccmux.system import files, locks

Document = dict[str, Any]

MAX_BYTES = 1_000_000
_FIX = "correct it with: ccmux config edit"


class ConfigError(CcmuxError):
    pass


def path() -> Path:
    return paths.ccmux_dir() / "config.json"


def load() -> Config:
    return check(read())


def worktree_base(config: Config, repo: Path = Path()) -> Path:
    """A relative one in the config starts at the project, so that it is the same from whichever folder we are run."""
    written = os.path.expanduser(config.worktree_base or Config().worktree_base)
    return paths.expand(os.environ.get("CCMUX_WORKTREE_BASE") or repo / written).resolve()


def read() -> Document:
    """The file as it was written, without defaults."""
    try:
        with path().open("rb") as file:
            return parse(file.read(MAX_BYTES + 1))
    except FileNotFoundError:
        return {}


def read_other(file: Path, kind: Any) -> Any:
    """Another file of settings, checked as strictly as the config."""
    try:
        with file.open("rb") as source:
            content = source.read(MAX_BYTES + 1)
        return _checked(parse(content) if content.strip() else {}, kind, "")
    except ConfigError as error:
        fix = "correct it" if error.fix == _FIX else error.fix
        raise ConfigError(error.problem.replace(str(path()), paths.tilde(file), 1), fix) from None


def parse(content: bytes) -> Document:
    if len(content) > MAX_BYTES:
        raise ConfigError(f"{path()} is larger than {text.size(MAX_BYTES)}", _FIX)
    try:
        document = json.loads(content, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise ConfigError(f"{path()}, line {error.lineno}, column {error.colno}: {error.msg}", _FIX) from None
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path()} is not UTF-8 text (byte {error.start})", "save it as UTF-8") from None
    except (RecursionError, ValueError):
        raise ConfigError(f"{path()} holds a value that is too deep or too long", _FIX) from None
    if not isinstance(document, dict):
        raise ConfigError(f"{path()} must hold one JSON object, in braces", _FIX)
    return document


def check(document: Document) -> Config:
    config: Config = _checked(document, Config, "")
    if config.default_project and config.default_project not in config.projects:
        raise ConfigError(
            f"{path()}: defaultProject is {config.default_project}, which is not a key of projects",
            text.did_you_mean(config.default_project, config.projects) or _FIX,
        )
    for name in config.hosts:
        if name == "auto" or not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", name, re.ASCII):
            raise ConfigError(f"{path()}: a host can't be called {name}", "use letters, digits and . _ -, but not auto")
    return config


@contextlib.contextmanager
def editing() -> Iterator[Document]:
    """The file's content, to change in place. It is saved when the block ends, if it is valid."""
    with locks.held(paths.lock("config")):
        document = read()
        yield document
        try:
            check(document)
        except ConfigError as error:
            check(read())  # a fault that was there before is the file's
            fix = "nothing was changed; see the keys: ccmux config show" if error.fix == _FIX else error.fix
            raise ConfigError(error.problem.removeprefix(f"{path()}: "), fix) from None
        files.write(path(), json.dumps(document, indent=2, ensure_ascii=False) + "\n")


def save_edit(before: bytes, after: bytes) -> None:
    """Replace the file with a valid edit of it, unless that would undo what another command has set meanwhile."""
    check(parse(after))
    with locks.held(paths.lock("config")):
        if path().exists() and path().read_bytes() != before:
            raise CcmuxError(f"{path()} was changed while you edited it")
        files.write(path(), after)


def get_key(config: Config, key: str, *, reveal: bool = False) -> Any:
    """The value at a dotted key, defaults included. The empty key gives everything."""
    value = msgspec.to_builtins(config)
    value = value if reveal else _masked(value)
    for part in _split(key, value):
        if not isinstance(value, dict) or part not in value:
            near = text.did_you_mean(part, value) if isinstance(value, dict) else ""
            raise ConfigError(f"there is no config key {key}", near or "see them all with: ccmux config show")
        value = value[part]
    return value


def keys(section: Document) -> list[str]:
    """The dotted key of each value."""
    inner = {name: keys(value) if isinstance(value, dict) else [] for name, value in section.items()}
    return [key for name in section for key in [f"{name}.{rest}" for rest in inner[name]] or [name]]


def set_key(key: str, written: str) -> None:
    """Set a dotted key. The value is text where that suits the key, else JSON; null removes the key."""
    with editing() as document:
        *parents, last = _split(key, document) or [key]
        section = document
        for part in parents:
            if section.get(part) is None:
                section[part] = {}
            section = section[part]
            if not isinstance(section, dict):
                raise ConfigError(f"{key} can't be set, because {part} has no keys", f"set {part} as a whole")
        if written == "null":
            section.pop(last, None)
            return
        section[last] = written
        try:
            check(document)
        except ConfigError:
            with contextlib.suppress(ValueError):
                section[last] = json.loads(written)
        else:
            with contextlib.suppress(ValueError):  # a key that takes one command also takes a list of them
                if isinstance(listed := json.loads(written), list):
                    section[last] = listed


def _split(key: str, document: Document) -> list[str]:
    """The parts of a dotted key. A name that is already in the document may have dots of its own."""
    parts: list[str] = []
    section: Any = document
    while key:
        names = [name for name in section if f"{key}.".startswith(f"{name}.")] if isinstance(section, dict) else []
        part = max(names, key=len, default=key.partition(".")[0])
        parts.append(part)
        section = section[part] if names else None
        key = key[len(part) + 1 :]
    return parts


def _masked(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {name: "********" if name in SECRET_KEYS and item else _masked(item) for name, item in value.items()}


def _without_repeats(pairs: list[tuple[str, Any]]) -> Document:
    document: Document = {}
    for name, value in pairs:
        if name in document:
            raise ConfigError(f"{path()}: the key {name} is given twice", _FIX)
        document[name] = value
    return document


def _checked(value: Any, kind: Any, key: str) -> Any:
    """Convert from the leaves up, because msgspec's own errors leave out the keys of a dict."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is dict and isinstance(value, dict):
        return {name: _checked(item, arguments[1], f"{key}.{name}") for name, item in value.items()}
    if origin is list and isinstance(value, list):
        return [_checked(item, arguments[0], f"{key}[{index}]") for index, item in enumerate(value)]
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct) and isinstance(value, dict):
        return _section(value, kind, key)
    if isinstance(value, str) and any(letter == "\0" or "\ud800" <= letter <= "\udfff" for letter in value):
        raise ConfigError(f"{path()}: {key} holds a NUL, or is not UTF-8 text", _FIX)
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        choices = f" (one of {', '.join(map(str, arguments))})" if origin is typing.Literal else ""
        raise ConfigError(f"{path()}: {key}: {error}{choices}", _FIX) from None


def _section(written: Document, kind: type[msgspec.Struct], key: str) -> msgspec.Struct:
    """Not by `msgspec.convert`, which would first study every section, written or not, in every command."""
    fields, prefix = {field.encode_name: field for field in msgspec.structs.fields(kind)}, key and f"{key}."
    if unknown := [name for name in written if name not in fields]:
        raise ConfigError(f"{path()}: unknown key {prefix}{unknown[0]}", text.did_you_mean(unknown[0], fields) or _FIX)
    given = {name: item for name, item in written.items() if item is not None}
    if missing := [name for name, field in fields.items() if field.required and name not in given]:
        fix = "register it from its repository: ccmux init" if kind is Project else _FIX
        raise ConfigError(f"{path()}: {key}: the key {missing[0]} is missing", fix)
    return kind(**{fields[name].name: _checked(item, fields[name].type, prefix + name) for name, item in given.items()})
