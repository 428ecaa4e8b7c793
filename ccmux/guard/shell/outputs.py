"""What a program would print, as far as that can be told without running it."""

import os

from ccmux.guard.arguments import Arguments
from ccmux.guard.shell.command import Command
from ccmux.guard.shell.scanner import unescape
from ccmux.guard.shell.searches import SEARCH_VALUED, Search
from ccmux.guard.shell.values import DOWNLOAD, GIT_DIR, PROCESSES, SOME_NAME, UNKNOWN, absolute, is_unknown, is_within

_SILENT = frozenset(("", ":", "true", "false", "cd", "pushd", "popd", "set", "export", "mkdir", "test", "[", "local"))
_NAMERS = frozenset(("date", "uuidgen", "whoami", "hostname", "seq", "nproc", "id", "uname", "expr", "arch"))
_DOWNLOADERS = frozenset(("curl", "wget", "http", "https", "xh", "fetch", "lwp-request"))
_SELECTORS = frozenset(("cat", "grep", "head", "tail", "sort", "uniq", "tac", "shuf", "tee"))  # keep whole lines
_MAX_FORMATTED = 100

EVERY_CONTAINER = f"{UNKNOWN}containers"


def output_of(command: Command) -> str:
    program, args = command.program, command.args
    if program in _SILENT:
        return ""
    if program in _NAMERS:
        return SOME_NAME
    if program in _DOWNLOADERS:
        return DOWNLOAD
    if program in ("ps", "pgrep", "pidof", "ss", "netstat") or (command.stdin or "").startswith(PROCESSES):
        return _of_process_list(command)
    if program in ("lsof", "fuser"):
        ports = [arg.rpartition(":")[2] for arg in args if ":" in arg and arg[:2] != "-s" and "LISTEN" not in arg]
        return " ".join(PROCESSES + port for port in ports or [arg for arg in args if arg.endswith("/tcp")]) or UNKNOWN
    if program == "docker" and (args[:1] == ["ps"] or args[:2] == ["container", "ls"]):
        return UNKNOWN if Arguments(args).has("-f", "--filter", "-l", "-n") else EVERY_CONTAINER
    if program == "echo":
        flags = next((at for at, arg in enumerate(args) if arg not in ("-n", "-e", "-E", "-ne", "-en")), len(args))
        line = " ".join(args[flags:]) + "\n"
        return unescape(line) if "e" in "".join(args[:flags]) else line
    if program == "printf" and args:
        return _formatted(unescape(args[0]), args[1:])
    if program in ("find", "fd"):
        return "\n".join(Search(program, args).found)
    if program in ("grep", "rg") and (search := Arguments(args, SEARCH_VALUED)).has("-l", "--files-with-matches"):
        return "\n".join(f"{place}/{SOME_NAME}" for place in search.operands[not search.has("-e") :] or ["."])
    main = f"{os.path.dirname(command.variable(GIT_DIR))}\n"
    if program == "git" and args[:2] == ["worktree", "list"]:  # the way to find the main checkout is its first line
        return main + UNKNOWN
    if command.stdin == main + UNKNOWN:
        return main if program == "head" or "NR==1" in "".join(args).replace(" ", "") else UNKNOWN
    if command.stdin == main and program in ("awk", "cut", "sed"):
        return main
    if command.stdin == EVERY_CONTAINER:
        return UNKNOWN
    if program in _SELECTORS and command.stdin is not None:
        return command.stdin
    if program == "tr" and command.stdin is not None and args[:1] in (["\\n"], ["\\0"]):
        return command.stdin
    if program == "git":
        return _of_git(command)
    return _of_path_tool(command) or (DOWNLOAD if DOWNLOAD in (command.stdin or "") else UNKNOWN)


def _of_process_list(command: Command) -> str:
    parsed, listed = Arguments(command.args), command.stdin or PROCESSES
    if command.program in ("pgrep", "pidof") or (command.program == "grep" and listed == PROCESSES):
        pattern = "".join(parsed.operands[-1:] * (not parsed.has("-v", "-P")))
        return PROCESSES + pattern.replace(" ", SOME_NAME).replace("[", "").replace("]", "")
    if command.program == "awk" and listed == PROCESSES and parsed.first.startswith("/"):
        return PROCESSES + parsed.first.split("/")[1].replace(" ", SOME_NAME).replace("[", "").replace("]", "")
    return listed


def _of_path_tool(command: Command) -> str:
    program = command.program
    parsed = Arguments(command.args, "-p --suffix" if program == "mktemp" else "")
    if program == "pwd":
        return command.cwd
    if program == "mktemp":
        return temporary_path(command)
    if program == "ls":
        return "\n".join(name if "*" in name or parsed.has("-d") else SOME_NAME for name in parsed.operands or ["*"])
    if program in ("which", "command") and parsed.first:
        return f"{UNKNOWN}/{parsed.first}"
    if program == "basename":
        return SOME_NAME if is_unknown(parsed.first) else os.path.basename(parsed.first.rstrip("/"))
    if not parsed.first or is_unknown(parsed.first):
        return ""
    if program == "dirname":
        return os.path.dirname(parsed.first.rstrip("/")) or ("/" if parsed.first[0] == "/" else ".")
    if program == "realpath" or (program == "readlink" and parsed.has("-f", "-e", "-m")):
        return absolute(parsed.first, command.cwd)
    return ""


def temporary_path(mktemp: Command) -> str:
    parsed = Arguments(mktemp.args, "-p --suffix")
    folder = "".join(parsed.values("-p", "--tmpdir")[-1:])
    if not folder and (not parsed.first or parsed.has("-t", "--tmpdir")):
        folder = mktemp.variable("TMPDIR")
    return os.path.join(folder, (parsed.first or "tmp.").replace("XXX", "") + SOME_NAME)


def _of_git(command: Command) -> str:
    args, worktree = command.args, command.variable("CCMUX_WORKTREE")
    if "--show-current" in args or args[-2:] in (["--abbrev-ref", "HEAD"], ["--short", "HEAD"]):
        return "HEAD"
    if args[:1] == ["ls-files"] or "--name-only" in args:
        return SOME_NAME
    if args[:1] != ["rev-parse"] or not is_within(command.cwd, worktree):
        return UNKNOWN
    if "--show-toplevel" in args:
        return worktree
    if "--git-common-dir" in args:
        return command.variable(GIT_DIR)
    if "--git-path" in args:
        own = f"worktrees/{SOME_NAME}/" if args[-1].startswith(("index", "HEAD")) else ""
        return f"{command.variable(GIT_DIR)}/{own}{args[-1]}"
    if "--git-dir" in args or "--absolute-git-dir" in args:
        return f"{command.variable(GIT_DIR)}/worktrees/{SOME_NAME}"
    return SOME_NAME


def _formatted(template: str, values: list[str]) -> str:
    first, *pieces = template.split("%s")
    if not pieces:
        return template if "%" not in template or not values else UNKNOWN
    if len(values) > _MAX_FORMATTED:
        return UNKNOWN
    values = values + [""] * (-len(values) % len(pieces))
    return "".join(
        first * (at % len(pieces) == 0) + value + pieces[at % len(pieces)] for at, value in enumerate(values)
    )
