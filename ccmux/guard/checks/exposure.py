"""Whether what a program prints would reach the conversation."""

from ccmux.guard.arguments import Arguments
from ccmux.guard.shell.command import Command
from ccmux.guard.shell.searches import SEARCH_VALUED

_ONLY_WHETHER = ("-q", "--quiet", "-c", "--count", "-l", "--files-with-matches", "-L", "--files")
# They take a secret as input, and show none of it.
_DISCREET = frozenset(("wc", "sha256sum", "shasum", "md5sum", "ssh-add", "read"))
_LOGIN_FLAGS = ("--password-stdin", "--with-token")
# They hand their input on, and do nothing else with it.
_SIEVES = frozenset(("cat", "grep", "head", "tail", "sort", "uniq", "tr", "cut", "sed", "jq", "base64"))
_MAX_STAGES = 8
_HARMLESS_START = 12  # characters of a secret


def is_hidden(command: Command) -> bool:
    """Its output is thrown away, or goes down a pipe that ends in no values."""
    for _ in range(_MAX_STAGES):
        if not command.prints:
            return set(command.writes) == {"/dev/null"}
        if not command.piped_to:
            return False
        command = command.piped_to
        if shows_no_values(command) or any(flag in command.args for flag in _LOGIN_FLAGS):
            return True
        if command.program not in _SIEVES:
            return False
    return False


def is_shown(command: Command) -> bool:
    """Its output reaches the conversation whole, with no program on the way that would use it up."""
    for stage in stages(command):
        if stage is not command and (stage.program not in (*_SIEVES, "tee", "awk", "xxd", "od") or _hides(stage)):
            return False
        if not stage.prints:
            return set(stage.writes) <= {"/dev/stderr", "/dev/stdout"}
    return not command.taker


def stages(command: Command) -> list[Command]:
    """It, and what follows it in its pipeline."""
    found = [command]
    while len(found) < _MAX_STAGES and (following := found[-1].piped_to):
        found.append(following)
    return found


def passes_on(command: Command) -> bool:
    return (command.program in _SIEVES or command.program == "awk") and not _hides(command)


def _hides(command: Command) -> bool:
    """It leaves no value, or only the first few characters."""
    if command.program in ("head", "tail", "cut"):
        count = "".join(Arguments(command.args, "-c -d -f").values("-c")[-1:]).removeprefix("1-").removeprefix("-")
        if count.isdecimal() and int(count[:9]) <= _HARMLESS_START:
            return True
    return shows_no_values(command)


def shows_no_values(command: Command) -> bool:
    program, args = command.program, command.args
    if program == "cut":
        parsed = Arguments(args, "-d -f")
        return (parsed.values("-d"), parsed.values("-f")) == (["="], ["1"])
    if program in ("grep", "rg", "ag"):
        parsed = Arguments(args, SEARCH_VALUED)
        return parsed.has(*_ONLY_WHETHER) or (parsed.has("-o", "--only-matching") and _stops_at_equals(parsed.first))
    if program == "awk" and (parsed := Arguments(args, "-F")).values("-F") == ["="]:
        return parsed.first.replace(" ", "").rpartition("/")[2] == "{print$1}"
    if program == "sed" and (script := Arguments(args).first).startswith(("s/=.*/", "s/=.*$/", "s/=.+/")):
        return not any(sign in script for sign in "&;\\")
    if program == "jq":
        return Arguments(args).first.rpartition("|")[2].strip() in ("keys", "keys[]", "length")
    if program == "diff":
        return Arguments(args).has("-q", "--brief")
    return program in _DISCREET


def _stops_at_equals(pattern: str) -> bool:
    """As `^[A-Z_]*=` and `^[^=]*` do."""
    name = pattern.removesuffix("=").replace("[^=]", "").replace("[^#=]", "").replace("\\w", "").replace("\\+", "")
    return name[:1] == "^" and all(char.isalnum() or char in "[]-_*+" for char in name[1:])
