"""The command lines that start a sandbox."""

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from ccmux.sandbox import syscalls, view
from ccmux.sandbox.box import CLAUDE, GIT, HOME, SOCKET, Box, Unavailable, gid, uid
from ccmux.system import files

_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
    *("--seccomp", "9", "--hostname", "sandbox", "--clearenv", "--proc", "/proc", "--dev", "/dev"),
)
# bwrap leaves /proc/sys writable, and root's uid needs no capability to write there.
_LAST = ("--remount-ro", "/proc", "--remount-ro", "/")
# bwrap's own environment can be read from inside. And it must outlive a signal that the program inside is handling.
_STARTER = 'trap "" HUP INT QUIT TERM; exec /usr/bin/env -i "$@" 9<"$0"'
_READ_OUTSIDE = ("projects", "sessions")  # as mount points, they can't be swapped for links
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")

# All that the sandbox gets of the caller's environment: names, then the beginnings of names.
_PASSED = (
    *("TERM", "COLORTERM", "NO_COLOR", "LANG", "LANGUAGE", "TZ"),
    *("CCMUX_AGENT", "CCMUX_SESSION", "CCMUX_WORKTREE", "CCMUX_PORT"),
    *("ANTHROPIC_MODEL", "ANTHROPIC_SMALL_FAST_MODEL", "CLAUDE_CODE_SUBAGENT_MODEL", "API_TIMEOUT_MS"),
    *("CLAUDE_CODE_MAX_RETRIES", "CLAUDE_CODE_MAX_OUTPUT_TOKENS", "MAX_THINKING_TOKENS", "CLAUDE_CODE_EFFORT_LEVEL"),
    *("BASH_DEFAULT_TIMEOUT_MS", "BASH_MAX_TIMEOUT_MS"),
    *("CLAUDE_CODE_MAX_CONTEXT_TOKENS", "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS"),
    *("LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_MESSAGES", "LC_NUMERIC", "LC_TIME"),
)
_PASSED_PREFIXES = ("ANTHROPIC_DEFAULT_",)


def find() -> str:
    if sys.platform != "linux":
        raise Unavailable("the sandbox needs Linux", "run ccmux in a Linux virtual machine, or leave --sandbox out")
    found = shutil.which("bwrap")
    if not found:
        raise Unavailable(
            "the sandbox needs bubblewrap, and bwrap is not on PATH", "install it: sudo apt install bubblewrap"
        )
    return os.path.abspath(found)


def furnish(box: Box) -> None:
    """Make what the command lines below mount."""
    for folder in (box.home, box.files.given, box.files.inbox, *(box.files.claude / name for name in _READ_OUTSIDE)):
        files.private_folder(folder)
    fixtures = {
        "passwd": f"agent:x:{uid()}:{gid()}::{HOME}:{_shell()}\n".encode(),
        "group": f"agent:x:{gid()}:\n".encode(),
        "hosts": b"127.0.0.1 localhost sandbox\n::1 localhost\n",
        "gitfile": f"gitdir: {GIT}\n".encode(),
        "seccomp": syscalls.program(),
    }
    for name, content in fixtures.items():
        file = box.fixtures / name
        if not file.exists() or file.read_bytes() != content:
            files.write(file, content)


def for_work(box: Box, env: Mapping[str, str], socket: Path | None = None) -> list[str]:
    """The sandbox of the agent and of the project's commands. The command that follows is its first process."""
    seen = view.of_tools(box)
    view.add_programs(seen, box)
    seen.show(box.files.given)
    seen.show(box.files.inbox, "--bind")
    seen.show(box.worktree, "--bind")
    seen.put(f"{box.worktree}/.git", "--ro-bind", box.fixtures / "gitfile")
    seen.put(HOME, "--bind", box.home)
    seen.put(CLAUDE, "--bind", box.files.claude)
    for name in _READ_OUTSIDE:
        seen.put(f"{CLAUDE}/{name}", "--bind", box.files.claude / name)
    seen.put(GIT, "--bind", box.private_git)
    if socket:
        seen.put(SOCKET, "--ro-bind", socket)
    inside = {
        **{name: value for name, value in os.environ.items() if name in _PASSED or name.startswith(_PASSED_PREFIXES)},
        "HOME": HOME,
        "USER": "agent",
        "LOGNAME": "agent",
        "SHELL": _shell(),
        "PS1": "sandbox$ ",
        "CLAUDE_CONFIG_DIR": CLAUDE,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "PATH": f"{_path(box, seen)}:{HOME}/.local/bin",
        **env,
    }
    return _command(box, seen, inside, ["--as-pid-1", "--chdir", box.worktree])


def for_git(box: Box) -> list[str]:
    """A sandbox with the private git dir and no files. The agent wrote its config, so git runs on it nowhere else."""
    seen = view.of_tools(box)
    seen.put(GIT, "--bind", box.private_git)
    return _command(
        box, seen, {"PATH": _path(box, seen), "GIT_DIR": GIT, "GIT_PROTOCOL": "version=2"}, ["--chdir", "/tmp"]
    )


def _command(box: Box, seen: view.View, env: Mapping[str, str], options: Sequence[str]) -> list[str]:
    return [
        *("/bin/sh", "-c", _STARTER, str(box.fixtures / "seccomp"), find(), *_ISOLATION),
        *("--uid", str(uid()), "--gid", str(gid()), *seen.arguments(), *_LAST, *options),
        *(word for name, value in env.items() for word in ("--setenv", name, value)),
        "--",
    ]


def _path(box: Box, seen: view.View) -> str:
    """The folders of the caller's PATH that can be seen inside, whole or for one program's sake."""
    partly = set(map(os.path.dirname, box.programs))
    kept = [folder for folder in os.get_exec_path() if os.path.isabs(folder) and (folder in partly or seen.has(folder))]
    return ":".join(dict.fromkeys([*kept, *_SYSTEM_PATH]))


def _shell() -> str:
    return "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"
