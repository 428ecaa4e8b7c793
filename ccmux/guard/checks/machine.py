"""tmux, other agents' processes, and code from the network."""

import os

from ccmux.guard.arguments import Arguments
from ccmux.guard.case import Case
from ccmux.guard.shell.command import Command
from ccmux.guard.shell.outputs import EVERY_CONTAINER
from ccmux.guard.shell.values import DOWNLOAD, LAST_PORT, PROCESSES, SOME_NAME, absolute
from ccmux.guard.shell.wrappers import SHELLS

_INTERPRETERS = ("python", "perl", "ruby", "node", "php", "deno", "bun", "pwsh", "lua")
_SUPERUSER = ("sudo", "sudoedit", "doas", "su", "pkexec", "run0", "runuser")
_TMUX_COMMANDS = {
    "kill-sessions": "kill-server kill-session kill-window kill-pane killw killp respawn-pane respawnp respawn-window"
    " respawnw unlink-window unlinkw detach-client detach",
    "other-panes": "send-keys send send-prefix paste-buffer pasteb",
}
_SHORTEST_TMUX_PREFIX = 6
_AGENTS = ("tmux", "claude", "ccmux")  # in any pattern
_SHARED = ("python", "python3", "node", "bash", "zsh", "sh", "sshd", ".", ".*", "")  # as the whole pattern


def check(command: Command, case: Case) -> None:
    if (_runs_download(command) or _runs_downloaded_file(command, case)) and "pipe-to-shell" not in case.findings:
        case.report("pipe-to-shell", _downloader(command, case))
    if command.place == "container":
        return
    if command.program in _SUPERUSER:
        case.report("sudo", command.text)
        if case.policy and case.policy.unattended:
            case.report("unattended", command.text)
    if command.calls_itself and command.stdin is not None and not command.args:
        case.report("system-change", f"{command.text} starts copies of itself without end")
    if command.place:
        if _killed(command):
            case.report("kill-by-pattern", command.text)
        return
    if command.program == "tmux":
        _check_tmux(command, case)
    elif _kills_agents(command):
        case.report("kill-sessions", command.text)
    elif any(not _is_own(pattern, command) for pattern in _killed(command)):
        case.report("kill-by-pattern", _search_for_victims(command, case))


def _runs_download(command: Command) -> bool:
    """What a shell is fed has been walked as commands, so there a download stands in the place of a program."""
    if command.words[:1] == [DOWNLOAD]:
        return True
    if command.program not in _INTERPRETERS:
        return False
    parsed = Arguments(command.args, "-c -e -E -m -r -p --eval", in_order=True)
    if code := parsed.values("-c", "-e", "-E", "-m", "-r", "-p", "--eval"):
        return DOWNLOAD in code
    if parsed.first.startswith("/dev/fd/"):
        return parsed.first.endswith(DOWNLOAD)
    return (command.stdin or "").strip() == DOWNLOAD and parsed.first in ("", "-") and not parsed.has("--version")


def _runs_downloaded_file(command: Command, case: Case) -> bool:
    """Within one call, nobody has read it."""
    parsed = Arguments(command.args, "-o -O" if command.program == "wget" else "-o --output")
    if command.program in ("curl", "wget"):
        named = parsed.values("-o", "-O", "--output") + command.writes
        names = named or [os.path.basename(url) for url in parsed.operands if "://" in url]
        case.downloads |= {os.path.normpath(absolute(name, command.cwd)) for name in names}
    runs_it = (command.program in SHELLS or command.program in ("source", ".")) and not parsed.has("-n", "-c")
    script = parsed.first if runs_it else "".join(word for word in command.words[:1] if word.endswith(".sh"))
    return bool(script) and os.path.normpath(absolute(script, command.cwd)) in case.downloads


def _downloader(command: Command, case: Case) -> str:
    fetches = (other for other in case.commands if any("://" in arg for arg in other.args))
    return next(fetches, command).text


def _check_tmux(command: Command, case: Case) -> None:
    outer = Arguments(command.args, "-L -S -f -c -T", in_order=True)
    ours = ("default", os.path.basename(command.variable("TMUX").partition(",")[0]))
    sockets = [os.path.basename(socket).partition(",")[0] for socket in outer.values("-L", "-S")]
    if sockets and sockets[-1] not in ours:
        return
    words = outer.operands
    for verb in (word for word, before in zip(words, [";", *words], strict=False) if before.endswith(";")):
        verb = verb.rstrip(";")
        for rule, names in _TMUX_COMMANDS.items():
            if verb in names.split() or (len(verb) >= _SHORTEST_TMUX_PREFIX and f" {verb}" in f" {names}"):
                case.report(rule, command.text)


def _kills_agents(command: Command) -> bool:
    program, args = command.program, command.args
    if program == "kill" and args[:1] not in (["-0"], ["-l"]) and ("-1" in args[1:] or "1" in args[-1:]):
        return True
    if program in ("pkill", "killall") and not (parsed := _without_signals(args)).operands:
        return parsed.has("-u", "-U", "--user") and "-0" not in args and not parsed.has("-P")
    if program == "docker":
        return EVERY_CONTAINER in args and bool({"rm", "stop", "kill", "restart"}.intersection(args[:2]))
    return program == "killall5" or any(map(_is_shared, _killed(command)))


def _without_signals(args: list[str]) -> Arguments:
    kept = [arg for arg in args if not (arg[:1] == "-" and (arg[1:].isdigit() or (len(arg) > 3 and arg.isupper())))]
    return Arguments(kept, "-u -U -P -g -G -s -t -F --signal --user")


def _killed(command: Command) -> list[str]:
    """The patterns and ports by which it picks processes to end."""
    program, args = command.program, command.args
    if program == "kill" and args[:1] not in (["-0"], ["-l"]):
        return [arg[1:] for arg in args if arg.startswith(PROCESSES) and len(arg) > 1]
    if program in ("pkill", "killall", "fkill", "kill-port", "killport") or (program == "fuser" and "-k" in args):
        parsed = _without_signals(args)
        if "-0" not in args and not parsed.has("-P", "-F", "-l", "--help", "--version"):
            return [word for word in parsed.operands if word != "tcp"]
    return []


def _is_own(pattern: str, command: Command) -> bool:
    """It names this session's worktree or port."""
    port, worktree = command.variable("CCMUX_PORT"), command.variable("CCMUX_WORKTREE")
    pattern = pattern.replace(SOME_NAME, " ")
    numbers = "".join(char if char.isdecimal() else " " for char in pattern).split()
    is_computed = not pattern.removesuffix("/tcp").strip(": ")  # as from $((CCMUX_PORT + 1))
    ports = range(int(port), int(command.variable(LAST_PORT, port)) + 1) if port.isdecimal() else ()
    is_in_worktree = f"{worktree}/" in pattern.replace(" ", "/") + "/"
    return is_computed or is_in_worktree or any(int(number[:9]) in ports for number in numbers)


def _search_for_victims(kill: Command, case: Case) -> str:
    searches = [other for other in case.judged if other.program in ("pgrep", "pidof", "lsof", "fuser", "grep")]
    return f"kill what is found by {searches[-1].text}" if kill.program == "kill" and searches else kill.text


def _is_shared(pattern: str) -> bool:
    first = os.path.basename(pattern.lower().replace(SOME_NAME, " ").strip("^$").partition(" ")[0])
    return pattern in _SHARED or first.rstrip(":*.") in _AGENTS
