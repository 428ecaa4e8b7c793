"""The menu that prefix + g opens. It lives in the running tmux server: no file of the user's is changed."""

import os
import re
import shlex

from ccmux import paths
from ccmux.errors import BadInput, Taken
from ccmux.system.tmux import POPUP, Tmux, TmuxError, literal, quoted

_TITLE = "ccmux-menu"  # in the binding, where it marks it as ours
_REFUSED = "@ccmux_no_keys"
_FOLDERS = ("CCMUX_DIR", "CCMUX_WORKTREE_BASE", "CLAUDE_CONFIG_DIR", "XDG_CACHE_HOME")


def install(tmux: Tmux, key: str) -> None:
    """Bind the key, unless it is the user's. An earlier key of ours is freed."""
    bound = _binding(tmux, key)
    if bound and _TITLE not in bound:
        raise Taken(
            f"prefix + {key} is bound already, and stays so: {bound}", "pick a key: ccmux config set tmux.key G"
        )
    tmux.batch([*_unbinding(tmux), ("bind-key", "-T", "prefix", "--", key, *_menu()), ("set-option", "-gu", _REFUSED)])


def install_unless_refused(tmux: Tmux, key: str) -> None:
    if key and _TITLE not in _binding(tmux, key) and not tmux.run("show-options", "-gqv", _REFUSED):
        install(tmux, key)


def remove(tmux: Tmux) -> None:
    """Free our key, and keep new sessions from binding it again in this server."""
    tmux.batch([*_unbinding(tmux), ("set-option", "-g", _REFUSED, "1")])


def _binding(tmux: Tmux, key: str) -> str:
    try:
        return " ".join(tmux.run("list-keys", "-T", "prefix", "--", key).split())
    except TmuxError as error:
        if "invalid key" in error.problem:
            raise BadInput(
                f"tmux has no key {key}", "set one such as g, C-g or F5: ccmux config set tmux.key g"
            ) from None
        return ""


def _unbinding(tmux: Tmux) -> list[tuple[str, ...]]:
    lines = (tmux.maybe("list-keys", "-T", "prefix") or "").split("\n")
    found = [re.match(r"bind-key\s+-T prefix\s+(\S+)", line) for line in lines if _TITLE in line]
    return [("unbind-key", "-T", "prefix", "--", shlex.split(match[1])[0]) for match in found if match]


def _menu() -> list[str]:
    # What tmux starts has the server's environment, which may lack our folders and our PATH.
    folders = [f"{name}={paths.expand(os.environ[name])}" for name in _FOLDERS if os.environ.get(name)]
    ccmux = ["env", "-u", "TMUX_PANE", *folders, *paths.module_command()]

    def popup(*arguments: str) -> str:
        return literal(quoted([*POPUP, "-d", "#{pane_current_path}", *ccmux, *arguments]))

    next_waiting = f"{literal(shlex.join(ccmux))} next --client #{{q:client_name}}"
    return [
        *("display-menu", "-T", f"#{{?0,{_TITLE},}} ccmux ", "-x", "C", "-y", "C"),
        *("Dashboard", "d", popup("dashboard")),
        *("New session", "n", popup("dashboard", "--new")),
        *("Next waiting", "w", literal(quoted(["run-shell", "-b", next_waiting]))),
        "",
        *("Browse conversations", "b", popup("browse")),
        *("Audit", "a", popup("audit", "-i")),
        *("Memories", "m", popup("memory")),
    ]
