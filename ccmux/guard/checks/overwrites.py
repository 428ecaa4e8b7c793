"""Losing a file of credentials, such as `.env`, of which neither git nor a checkpoint has a copy."""

import os

from ccmux.guard import credentials
from ccmux.guard.arguments import Arguments
from ccmux.guard.case import Case
from ccmux.guard.checks import branches, writers
from ccmux.guard.policy import WORKTREE
from ccmux.guard.shell import inline
from ccmux.guard.shell.command import Command
from ccmux.guard.shell.values import absolute

_REMOVERS = ("rm", "unlink", "shred", "truncate", "srm", "rimraf")
_OVERWRITERS = ("tee", "curl", "wget", "dd", "openssl", "op", "gpg", "age")  # the other writers edit
_NO_CLOBBER = ("-n", "--no-clobber", "--ignore-existing", "--dry-run", "-b", "--backup")
_MAX_COMPARED = 1_000_000


def check(command: Command, case: Case) -> None:
    if command.place or not case.places:
        return
    program, cwd = command.program, command.cwd
    removed = Arguments(command.args).operands if program in _REMOVERS else []
    if program == "git" and (parsed := Arguments(command.args, "-C")).first == "clean" and parsed.has("-x", "-X"):
        cwd = absolute(os.path.join("", *parsed.values("-C")), cwd)
        removed = [] if parsed.has("-n", "--dry-run") else parsed.operands[1:]
    if program == "find" and {"-delete", "rm"}.intersection(command.args) and command.args[0][:1] != "-":
        removed = [os.path.join(command.args[0], name) for name in Arguments(command.args, "-name").values("-name")]
    for path in removed:
        if not os.path.islink(absolute(path, cwd)):
            _lose(path, cwd, case)
    written = [path for path in command.writes if path not in command.appends] + inline.calls(command, "replace")
    if program in _OVERWRITERS and not writers.keeps_content(command):
        written += writers.written(command)
    if program == "vercel" and command.args[:2] == ["env", "pull"]:
        written += Arguments(command.args[2:], "--environment --git-branch").operands[:1] or [".env.local"]
    if program == "sed" and _empties(command):
        written += writers.edited_in_place(command)
    for path in written:
        if not _is_known_missing(path, command):
            _lose(path, cwd, case)


def check_copy(source: str, made: str, command: Command, case: Case) -> None:
    parsed, source = Arguments(command.args), os.path.normpath(absolute(source, command.cwd))
    spares_it = parsed.has(*_NO_CLOBBER) or "--update=none" in command.args
    if case.places and (parsed.has("-f", "--force") if command.program == "ln" else not spares_it):
        if not _is_known_missing(made, command):
            _lose(made, command.cwd, case, source)
        case.copied.add(source)


def check_write(path: str, content: object, cwd: str, case: Case) -> None:
    """A write that keeps every line only adds to the file."""
    if case.places and credentials.has_secret_name(path):
        lines = str(content).encode(errors="replace").splitlines()
        if not set(_content(absolute(path, cwd)).splitlines()) <= {b"", *lines}:
            _lose(path, cwd, case)


def _empties(sed: Command) -> bool:
    """It drops or blanks lines wholesale, as against those of a setting that it names."""
    for script in (part.strip() for arg in sed.args for part in arg.split(";")):
        verb, pattern, rest = [*script.split("/", 2), "", ""][:3]
        is_broad = not pattern.replace("A-Z", "").replace("a-z", "").strip("^$.*+=[]_") and pattern.strip("^$") != ""
        blanks = verb == "s" and ".*" in pattern and "&" not in rest
        if script in ("d", "-n", "-ni") or script.endswith((",$d", "!d")) or (is_broad and (rest == "d" or blanks)):
            return True
    return False


def _lose(path: str, cwd: str, case: Case, source: str = "") -> None:
    assert case.places and case.policy
    whole = os.path.normpath(absolute(path, cwd))[:4096]
    for file in case.places.matching(whole) or [whole]:
        if "replace-secret" in case.findings or not credentials.has_secret_name(file) or file in case.copied:
            continue
        if file.endswith((".bak", ".tmp")) or case.kind_of(file) != WORKTREE or not (content := _content(file)):
            continue
        if credentials.has_secret_name(source) and _content(source) == content:  # as the main checkout's may be
            continue
        if not credentials.holds_only_certificates(file) and not branches.ask_git(case.policy, "ls-files", "--", file):
            case.report("replace-secret", file)


def _is_known_missing(path: str, command: Command) -> bool:
    """As in `[ -f .env ] || cp .env.example .env`."""
    file = os.path.normpath(absolute(path, command.cwd))
    return any(
        succeeded == ("!" in test.args) and file in (os.path.normpath(absolute(arg, test.cwd)) for arg in test.args)
        for test, succeeded in command.premises
        if test.program in ("test", "[", "ls", "stat")
    )


def _content(path: str) -> bytes:
    content = credentials.content_of(path, _MAX_COMPARED)
    return b"unreadable" if content is None else content.strip()
