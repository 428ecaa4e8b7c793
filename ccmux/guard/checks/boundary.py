"""Holding what a program writes, moves and deletes against the boundary."""

import os

from ccmux.guard.arguments import Arguments
from ccmux.guard.case import Case
from ccmux.guard.checks import overwrites, writers
from ccmux.guard.shell import inline
from ccmux.guard.shell.command import Command
from ccmux.guard.shell.values import absolute

_REMOVERS = ("rm", "unlink", "rmdir", "srm")
_REBUILT = ("node_modules", "build", "dist", "target", ".next", "cache", "__pycache__", "venv", "tmp")
_TREE_REMOVERS = ("rimraf", "trash", "trash-put", "del-cli")


def check(command: Command, case: Case) -> None:
    program, cwd = command.program, command.cwd
    if command.place:
        if program == "rm" and command.place == "host" and Arguments(command.args).has("-r", "-R", "--recursive"):
            for path in (absolute(path, cwd) for path in Arguments(command.args).operands):
                if path in command.args:
                    case.delete_if_whole(path)
                if not path.startswith(("/tmp/", "/var/tmp/")) and not path.rstrip("/").endswith(_REBUILT):
                    case.report("api-delete", command.source)
        return
    if program in _REMOVERS or program in _TREE_REMOVERS:
        parsed = Arguments(command.args)
        recursive = program in _TREE_REMOVERS or parsed.has("-r", "-R", "--recursive")
        for path in (path for path in parsed.operands if path and not case.is_own_lock(path, cwd)):
            if recursive:
                case.delete_tree(path, command)
            else:
                case.replace(path, cwd)
    elif program in writers.COPIERS:
        _copy(command, case)
    for path in inline.calls(command, "delete"):
        case.delete_tree(path, command)
    written = writers.written(command)
    kept = command.appends + (written if writers.keeps_content(command) else [])
    for path in command.writes + written + writers.named_outputs(command) + inline.calls(command, "write"):
        if path != "-":
            case.write(path, cwd)
            if path not in kept and not (case.places and os.path.isdir(absolute(path, cwd))):
                case.lose(path, cwd)
    case.destroys |= program in ("patch", "unzip") or (program == "tar" and bool(written))


def _copy(command: Command, case: Case) -> None:
    program, cwd = command.program, command.cwd
    parsed = Arguments(command.args, writers.COPIERS[program])
    if program == "install" and parsed.has("-d", "--directory"):
        for folder in parsed.operands:
            case.write(folder, cwd)
        return
    if not (ends := writers.copied(command)) or (program == "rsync" and parsed.has("-n", "--dry-run", "--list-only")):
        return
    sources, destination = ends
    symbolic = parsed.has("-s", "--symbolic")
    for source in sources:
        if program == "mv" or parsed.has("--remove-source-files"):
            case.replace(source, cwd)
        elif program in ("ln", "link") and not symbolic:
            case.write(source, cwd)  # a hard link would be a way to write to it
    mirrors = any(flag.startswith("--del") and flag != "--delay-updates" for flag in parsed.flags)
    if program in ("scp", "rsync") and writers.is_remote(destination):
        host, _, path = destination.partition(":")
        if mirrors or "prod" in host or path.startswith(("/var/www", "/etc/")):
            case.report("api-delete" if mirrors else "deploy-script", command.text)
        return
    if mirrors and any(path.endswith("/") for path in sources):
        case.delete_tree(destination, command)
    whole = absolute(destination, cwd)
    is_folder = destination.endswith("/") or len(sources) > 1 or bool(case.places and os.path.isdir(whole))
    into = is_folder and not (parsed.has("-T") or (program == "ln" and parsed.has("-n", "-h")))
    case.write(destination, cwd, follow=into or program not in ("mv", "ln", "install"))
    for source in sources:
        name = os.path.basename(source if program == "rsync" else source.rstrip("/"))
        made = os.path.join(destination, name) if into else destination
        overwrites.check_copy(source, made, command, case)
        if name not in ("", ".", "..") and "*" not in name and (into or not is_folder):
            case.replace(made, cwd)
            case.write(made, cwd, follow=program == "cp")
        if program == "ln" and symbolic and case.places and whole.startswith("/"):
            case.places.add_link(absolute(made, cwd), source)
