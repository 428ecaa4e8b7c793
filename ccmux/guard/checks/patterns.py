"""The little language of the blocklist, and of the user's own rules.

    kubectl delete --all|-A !--dry-run

The first word is the program. Each plain word after it must match the next operand, and `...` stands for any number
of operands. A flag must be there, in any position; `--flag=value` also matches `--flag value`. Nothing may match a word
that starts with `!`. `|` separates choices, and each choice is a glob.
"""

from ccmux.guard.shell import globs
from ccmux.guard.shell.command import Command, program_of

_LONGEST_BUNDLE = 5
_LONGEST_WORD = 200


def matches(pattern: str, command: Command) -> bool:
    programs, *words = pattern.split()
    if not any(globs.matches(command.program[:_LONGEST_WORD], program_of(name)) for name in programs.split("|")):
        return False
    args = [arg[:_LONGEST_WORD] for arg in command.args]
    if not _has_operands([word for word in words if word[0] not in "-!"], args):
        return False
    spellings = _spellings(args)
    return all(
        any(_fits(arg, word.removeprefix("!")) for arg in spellings) != (word[0] == "!")
        for word in words
        if word[0] in "-!"
    )


def _fits(arg: str, word: str) -> bool:
    return any(globs.matches(arg, choice) for choice in word.split("|"))


def _has_operands(words: list[str], args: list[str]) -> bool:
    """Which flags take a value is not known, so an operand that follows a flag may also be passed over."""
    given = set(map(str.lower, args))  # most patterns end here, for lack of a word
    if any(given.isdisjoint(word.lower().split("|")) for word in words if word != "..." and not globs.is_pattern(word)):
        return False
    reached = {0}
    for arg, before in zip(args, ["", *args], strict=False):
        reached |= {at + 1 for at in reached if words[at : at + 1] == ["..."]}
        if len(words) in reached or not reached:
            break
        if not arg.startswith(("-", "+")):
            is_value = before.startswith("-") and "=" not in before and arg != "run"
            stay = {at for at in reached if is_value or words[at] == "..."}
            reached = stay | {at + 1 for at in reached if _fits(arg.lower(), words[at].lower())}
    return len(words) in reached or (words[-1:] == ["..."] and len(words) - 1 in reached)


def _spellings(args: list[str]) -> list[str]:
    found = list(args)
    for arg, following in zip(args, [*args[1:], ""], strict=False):
        if arg.startswith("-"):
            found.append(arg.partition("=")[0] if "=" in arg else f"{arg}={following}")
            if arg[1:].isalpha() and len(arg) <= _LONGEST_BUNDLE:
                found += [f"-{letter}" for letter in arg[1:]]
    return found
