"""A search of a whole folder, which would print lines of a credential file that it comes across."""

import os

from ccmux.guard import credentials
from ccmux.guard.arguments import Arguments
from ccmux.guard.case import Case
from ccmux.guard.checks import exposure
from ccmux.guard.shell import globs
from ccmux.guard.shell.command import Command
from ccmux.guard.shell.searches import SEARCH_VALUED
from ccmux.guard.shell.values import absolute

_IN_SUBFOLDERS = (".env", ".env.local", "credentials")
_MAX_FOLDERS = 20  # in one call
_MAX_ENTRIES = 200  # of one folder
_MAX_READ = 16_000
_MAX_CHOICES, _MAX_CHOICE = 20, 200
_SHORTEST_SECRET = 8  # so that `PORT=3000` stops no search
_ADVICE = "Leave it out, as with `grep --exclude={name}`, or search with `git grep`."


def check(command: Command, case: Case) -> None:
    if command.program not in ("grep", "rg") or command.place or not case.places:
        return
    parsed = Arguments(command.args, SEARCH_VALUED)
    if not _sweeps(command, parsed) or exposure.shows_no_values(command) or exposure.is_hidden(command):
        return
    given = parsed.values("-e", "--regexp")
    choices = "|".join(given or [parsed.first]).replace("\\|", "|").split("|")[:_MAX_CHOICES]
    fold = str.lower if parsed.has("-i", "--ignore-case") else str
    wanted = [[*map(fold, texts)] for choice in choices if (texts := _plain_text(choice[:_MAX_CHOICE])) is not None]
    for folder in parsed.operands[not given :] or ["."]:
        case.sweeps += 1
        if case.sweeps > _MAX_FOLDERS:
            return
        for path in _secrets_in(absolute(folder, command.cwd), case):
            lines = map(fold, _secret_lines(path) if _is_searched(path, parsed) else ())
            if any(all(text in line for text in texts) for line in lines for texts in wanted):
                case.report("secret-file", os.path.normpath(path), _ADVICE.format(name=os.path.basename(path)))


def _sweeps(command: Command, parsed: Arguments) -> bool:
    if command.program == "grep":
        return parsed.has("-r", "-R", "--recursive")
    sees_hidden = parsed.has("--hidden", "-.") or any(arg.startswith("-uu") for arg in command.args)
    return sees_hidden and parsed.has("-u", "--no-ignore", "--no-ignore-vcs")


def _secrets_in(folder: str, case: Case) -> list[str]:
    """Those at its top, and the commonest one level down: a walk of it all would take longer than the search."""
    try:
        paths = [os.path.join(folder, name) for name in sorted(os.listdir(folder))[:_MAX_ENTRIES]]
    except (OSError, ValueError):
        return []
    paths += [f"{path}/{name}" for path in paths if os.path.isdir(path) for name in _IN_SUBFOLDERS]
    return [path for path in paths if os.path.isfile(path) and credentials.is_secret(os.path.normpath(path), case.home)]


def _is_searched(path: str, parsed: Arguments) -> bool:
    *_, folder, name = path.split("/")
    chosen = parsed.values("--include", "-g", "--glob")
    only = [glob for glob in chosen if glob[:1] != "!"]
    skipped = parsed.values("--exclude") + [glob[1:] for glob in chosen if glob[:1] == "!"]
    if parsed.has("-t", "--type") or any(globs.matches(folder, glob) for glob in parsed.values("--exclude-dir")):
        return False
    is_skipped = any(globs.matches(name, glob) for glob in skipped)
    return not is_skipped and any(globs.matches(name, glob) for glob in only or ["*"])


def _secret_lines(path: str) -> list[str]:
    lines = os.fsdecode(credentials.content_of(path, _MAX_READ) or b"").removeprefix("\ufeff").splitlines()
    settings = (line for line in lines if not line.startswith("#"))
    return [line for line in settings if len(line.partition("=")[2] or line.rstrip("=")) >= _SHORTEST_SECRET]


def _plain_text(choice: str) -> list[str] | None:
    """What a line must hold to match this part of a regular expression; None if that says too little to go by."""
    if choice in ("", ".", ".*", "^"):
        return []
    text, closer, chars = "", "", iter(choice)
    for char in chars:
        if closer:
            closer = "" if char == closer else closer
        elif char == "\\":
            escaped = next(chars, "b")
            text += "\n" if escaped.isalpha() or escaped in "<>" else escaped
        else:
            closer = "]" if char == "[" else ""
            text += "\n" if char in "[.*+?^$" else char
    return text.split("\n") if text.strip("\n") else None
