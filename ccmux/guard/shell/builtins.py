"""The commands that change the shell itself: its folder and its variables."""

import os

from ccmux.guard.arguments import Arguments
from ccmux.guard.shell.command import CWD, Command
from ccmux.guard.shell.expansion import Scope
from ccmux.guard.shell.syntax import is_name
from ccmux.guard.shell.values import SECRET, UNKNOWN, absolute, is_unknown

# Keys in a Scope.
EXPORTED = "exported names"
TRAPS = "exit traps"
_STACK = "folder stack"

_MAX_PATH = 4096


def moved(scope: Scope, folder: str, physical: bool = False) -> Scope:
    """`cd` is taken to succeed, since an earlier part of the command may make the folder."""
    path = absolute(folder, scope[CWD][0])
    path = UNKNOWN if len(path) > _MAX_PATH else path if physical or is_unknown(path) else os.path.normpath(path)
    return scope | {CWD: (path,), "PWD": (path,), "OLDPWD": scope[CWD]}


def exporting(scope: Scope, variables: Scope) -> Scope:
    return scope | variables | {EXPORTED: tuple({*scope[EXPORTED], *variables})} if variables else scope


def after(command: Command, scope: Scope) -> list[Scope]:
    """The states in which the command may leave the shell. None, if it does not come back."""
    program, args = command.program, command.args
    if program in ("cd", "pushd", "popd"):
        return [_after_move(command, scope)]
    if program == "exit":
        return []
    if program == "read":
        names = Arguments(args, "-d -n -N -p -t -u -i").operands or ["REPLY"]
        if command.stdin == SECRET:  # split at `=`, the first is only a name
            is_split = len(names) > 1 and command.variable("IFS") == "="
            return [scope | _read(names, " ".join([UNKNOWN] * is_split + [SECRET] * (len(names) - is_split)))]
        lines = dict.fromkeys(line for line in (command.stdin or "").split("\n") if line.strip()) or [UNKNOWN]
        return [scope | _read(names, line) for line in lines]
    if program in ("mapfile", "readarray") and args:
        return [scope | {args[-1]: tuple((command.stdin or UNKNOWN).splitlines())}]
    if program == "unset":
        return [scope | {name: () for name in args if is_name(name)}]
    if program == "shift" and "@" in scope:
        return [scope | {"@": scope["@"][1:]}]
    if program == "set" and "--" in args:
        return [scope | {"@": tuple(args[args.index("--") + 1 :])}]
    if program == "printf" and args[:1] == ["-v"] and len(args) > 1 and is_name(args[1]):
        return [scope | {args[1]: (UNKNOWN,)}]
    if program == "trap" and len(args) > 1:
        return [scope | {TRAPS: (*scope.get(TRAPS, ()), Arguments(args, in_order=True).first)}]
    return [scope]


def _read(names: list[str], line: str) -> Scope:
    values = line.split(None, len(names) - 1)
    return {name: tuple(values[at : at + 1]) or (UNKNOWN,) for at, name in enumerate(names) if is_name(name)}


def _after_move(command: Command, scope: Scope) -> Scope:
    operands, stack = Arguments(command.args).operands, scope.get(_STACK, ())
    if command.program == "popd":
        return moved(scope, stack[-1]) | {_STACK: stack[:-1]} if stack else scope
    if command.program == "pushd":
        folder, stack = (operands[0], stack) if operands else ((UNKNOWN, *stack)[-1], stack[:-1])
        return moved(scope, folder) | {_STACK: (*stack, command.cwd)}
    folder = operands[0] if operands else command.variable("HOME")
    return moved(scope, command.variable("OLDPWD") if folder == "-" else folder, physical="-P" in command.args)
