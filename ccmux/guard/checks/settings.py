"""Printing variables, from the environment or a file of them: a plain setting may be shown, a credential not."""

import os

from ccmux.guard import credentials
from ccmux.guard.arguments import Arguments
from ccmux.guard.case import Case
from ccmux.guard.checks import exposure
from ccmux.guard.shell import inline
from ccmux.guard.shell.command import Command
from ccmux.guard.shell.searches import SEARCH_VALUED
from ccmux.guard.shell.values import SECRET, absolute
from ccmux.guard.shell.wrappers import SHELLS

_DUMPS = (["env"], ["printenv"], ["set"], ["export"], ["export", "-p"], ["declare", "-x"], ["declare", "-p"])
_LOOK_UPS = (["declare", "-p"], ["typeset", "-p"], ["launchctl", "getenv"])
_WIDENING_FLAGS = ("-v", "--invert-match", "-A", "-B", "-C", "--context", "-f", "--file", "-z")
_PROFILES = (".zshrc", ".zshenv", ".zprofile", ".bashrc", ".bash_profile", ".profile", ".envrc")
_MAX_READ = 256_000
_MAX_NAMES = 50
_SHORTEST_NAME = 2
_SHORTEST_TOKEN = 20


def check(command: Command, case: Case) -> None:
    if command.program in ("source", ".") and command.args:
        case.loaded_secret = case.secret_at(command.args[0], command.cwd) or case.loaded_secret
    _check_trace(command, case)
    is_dump = [command.program, *command.args] in _DUMPS and "=" not in command.source.partition(command.program)[2]
    is_dump = is_dump or "" in inline.printed_variables(command)
    is_verbose = command.program == "curl" and Arguments(command.args, "-H -d -X -u -o -w").has("-v", "--verbose")
    if is_verbose and any(SECRET in arg for arg in command.args):  # it shows the headers that it sends
        case.report("print-environment", command.source, "Use -i in place of -v: it shows only the answer's headers.")
    is_leak = _prints_a_secret(command) or (is_dump and not _is_narrowed(command, case))
    if not (is_leak and exposure.is_shown(command)):
        return
    if case.loaded_secret:
        case.report("secret-file", f"{case.loaded_secret}, through {command.source}")
    else:
        case.report("print-environment" if is_dump else "print-secret", command.source)


def _check_trace(command: Command, case: Case) -> None:
    """After `set -x`, the shell prints each command with its values filled in."""
    if command.program == "set" or (command.program in SHELLS and command.wraps):
        is_on = Arguments(command.args, "-o", in_order=True).has("-x") or command.args[:2] == ["-o", "xtrace"]
        case.is_tracing = is_on or (case.is_tracing and not {"+x", "xtrace"}.intersection(command.args))
    elif case.is_tracing:
        loads = command.program in ("source", ".") and case.secret_at("".join(command.args[:1]), command.cwd)
        if loads or SECRET in "".join(command.args):
            case.report("print-environment", command.source, "The trace shows the values. Put `set +x` before it.")


def is_looked_up(search: Command, path: str, case: Case) -> bool:
    """Whether it is a search of this file for settings by name, which finds no credential."""
    return _finds_no_secret(_searched_names(search), path, case)


def is_grepped(arguments: dict[str, object], path: str, case: Case) -> bool:
    """As `is_looked_up`, for the Grep tool."""
    if not path or any(arguments.get(key) for key in ("-A", "-B", "-C", "context", "multiline", "glob")):
        return False
    return _finds_no_secret(_names_in(str(arguments.get("pattern"))), path, case)


def profile_with_a_secret(search: Command, paths: list[str], case: Case) -> str:
    """The shell's profile, among these files, in which the search would show a line that sets a credential."""
    for path in paths if case.places else ():
        if os.path.basename(path) in _PROFILES and exposure.is_shown(search):
            lines = _lines_with(_searched_names(search), absolute(path, search.cwd)) or []
            if any(_is_secret_line(line) and "=" in line and "$" not in line for line in lines):
                return path
    return ""


def _prints_a_secret(command: Command) -> bool:
    if command.program in ("echo", "printf", "print"):
        return command.args[:1] != ["-v"] and any(SECRET in arg for arg in command.args)
    if any(map(credentials.is_secret_variable, inline.printed_variables(command))):
        return True
    if [command.program, *command.args[:1]] in _LOOK_UPS or command.program == "printenv":
        return any(credentials.is_secret_variable(name) or SECRET in command.variable(name) for name in command.args)
    return command.program == "cat" and "<<" in command.source and SECRET in (command.stdin or "")


def _is_narrowed(dump: Command, case: Case) -> bool:
    known = case.policy.secret_variables if case.policy else []
    for names in map(_searched_names, exposure.stages(dump)[1:]):
        finds_known = any(name.rstrip("=").upper() in f"{secret}=" for name in names for secret in known)
        if not finds_known and _finds_no_secret(names, case.loaded_secret, case):
            return True
    return False


def _searched_names(search: Command) -> list[str]:
    if search.program in ("sed", "awk"):  # as `sed -n s/^PORT=//p` and `awk -F= '/^PORT/ {print $2}'`
        parsed = Arguments(search.args, "-F")
        start, pattern, rest = [*parsed.first.split("/", 2), "", ""][:3]
        ends = ("p", "/p") if parsed.has("-n") else ("", "{print}", "{print$2}") if search.program == "awk" else ()
        return _names_in(pattern) if start in ("", "s") and rest.replace(" ", "") in ends else []
    if search.program not in ("grep", "rg"):
        return []
    parsed = Arguments(search.args, SEARCH_VALUED)
    if parsed.has(*_WIDENING_FLAGS) or any(flag[1:].isdigit() for flag in parsed.flags):
        return []
    return _names_in("|".join(parsed.values("-e", "--regexp") or [parsed.first]))


def _names_in(pattern: str) -> list[str]:
    """The choices of `^(PORT|DB_HOST)=`. None, if any of them is more than a name."""
    names = [choice.strip("^()\\=$").removesuffix(".*").rstrip("=") for choice in pattern.split("|")]
    is_plain = all(len(name) >= _SHORTEST_NAME and name.replace("-", "_").isidentifier() for name in names)
    return names if is_plain and len(names) <= _MAX_NAMES else []


def _finds_no_secret(names: list[str], path: str, case: Case) -> bool:
    if not names or any(map(credentials.hints_at_secret, names)):
        return False
    if not path:
        return True
    name = os.path.basename(path).lower()
    if not ("env" in name or name.endswith(("rc", "rc.yml", ".vars", ".properties"))) or name.endswith("netrc"):
        return False
    if not (case.places and os.path.isfile(path)):
        return "*" not in path and name != "environ"
    lines = _lines_with(names, path)
    return lines is not None and name != "environ" and not any(map(_is_secret_line, lines))


def _lines_with(names: list[str], path: str) -> list[str] | None:
    """None if the file can't be read whole."""
    if (content := credentials.content_of(path, _MAX_READ)) is None or len(content) == _MAX_READ:
        return None
    return [line for line in os.fsdecode(content).splitlines() if any(name.lower() in line.lower() for name in names)]


def _is_secret_line(line: str) -> bool:
    name, _, value = line.partition("=")
    name = "".join(name.replace(":", " ").split()[-1:]).strip("#\ufeff").upper()
    if credentials.is_secret_variable(name) or ("://" in value and "@" in value):
        return True
    words = "".join(char if char.isalnum() else " " for char in value or line).split()
    return "PUBLIC" not in name and any(len(word) >= _SHORTEST_TOKEN for word in words)
