"""The menu that prefix + g opens. It lives in the running tmux server: no file of the user's is changed."""

import os
import re
import shlex

from ccmux import paths
from ccmux.errors import BadInput, Taken
from ccmux.reporter import Reporter
from ccmux.system.tmux import POPUP, Tmux, TmuxError, literal, quoted

_TITLE = "ccmux-menu"  # in the binding, where it marks it as ours
_REFUSED = "@ccmux_no_keys"
_SCRATCH = "ccmux-scratch"  # a key table, in which tmux shows how it spells a key
_SPARE = ("g", "G", "C-g", *"aehjkuvy", "M-g", *(f"F{number}" for number in range(12, 0, -1)))
_FOLDERS = ("CCMUX_DIR", "CCMUX_WORKTREE_BASE", "CLAUDE_CONFIG_DIR", "XDG_CACHE_HOME")


def install(tmux: Tmux, wanted: str) -> str:
    """Bind the key or, if tmux or the user has it, the first spare one. Returns it. An earlier key of ours is freed."""
    name, bound = _bindings(tmux, wanted)
    key = _choose(wanted, name, bound)
    tmux.batch([*_unbinding(bound), ("bind-key", "-T", "prefix", "--", key, *_menu()), ("set-option", "-gu", _REFUSED)])
    return key


def install_unless_refused(tmux: Tmux, wanted: str, reporter: Reporter) -> None:
    if not wanted or tmux.run("show-options", "-gqv", _REFUSED):
        return
    name, bound = _bindings(tmux, wanted)
    key = _choose(wanted, name, bound)
    if _TITLE not in bound.get(name if key == wanted else key, "") and install(tmux, wanted) != wanted:
        reporter.note(f"prefix + {wanted} is bound already, so prefix + {key} opens the ccmux menu")


def remove(tmux: Tmux) -> None:
    """Free our key, and keep new sessions from binding it again in this server."""
    tmux.batch([*_unbinding(_bindings(tmux)[1]), ("set-option", "-g", _REFUSED, "1")])


def current(tmux: Tmux) -> str | None:
    """The key that opens the menu in a server that is running."""
    return next((shlex.split(key)[0] for key, command in _bindings(tmux)[1].items() if _TITLE in command), None)


def planned(tmux: Tmux, wanted: str) -> str:
    """The key that a new session would bind in a server that is running."""
    return _choose(wanted, *_bindings(tmux, wanted))


def _choose(wanted: str, name: str, bound: dict[str, str]) -> str:
    for key, listed in ((wanted, name), *zip(_SPARE, _SPARE, strict=True)):
        if _TITLE in bound.get(listed, _TITLE):
            return key
    raise Taken(f"prefix + {wanted} and every spare key are bound already", "pick one: ccmux config set tmux.key KEY")


def _bindings(tmux: Tmux, key: str = "g") -> tuple[str, dict[str, str]]:
    """The key as tmux lists it, and the prefix table. All is listed: from 3.7, a list of one key is not printed."""
    try:
        listing = tmux.batch(
            [("bind-key", "-T", _SCRATCH, "--", key, "list-keys"), ("list-keys",), ("unbind-key", "-aqT", _SCRATCH)]
        )
    except TmuxError as error:
        if "unknown key" not in error.problem:
            raise
        raise BadInput(f"tmux has no key {key}", "set one such as g, C-g or F5: ccmux config set tmux.key g") from None
    rows = re.findall(r"(?m)^bind-key\s+(?:-r\s+)?-T (\S+)\s+(\S+)\s+(.*)", listing)
    name = next((listed for table, listed, _ in rows if table == _SCRATCH), key)
    return name, {listed: command for table, listed, command in rows if table == "prefix"}


def _unbinding(bound: dict[str, str]) -> list[tuple[str, ...]]:
    ours = (shlex.split(key)[0] for key, command in bound.items() if _TITLE in command)
    return [("unbind-key", "-T", "prefix", "--", key) for key in ours]


def ccmux_command() -> list[str]:
    """What tmux starts has the server's environment, which may lack our folders and our PATH."""
    folders = [f"{name}={paths.expand(os.environ[name])}" for name in _FOLDERS if os.environ.get(name)]
    return ["env", *folders, *paths.module_command()]


def _menu() -> list[str]:
    ccmux = ["env", "-u", "TMUX_PANE", *ccmux_command()[1:]]

    def popup(*arguments: str) -> str:
        return literal(quoted([*POPUP, "-d", "#{pane_current_path}", *ccmux, *arguments]))

    next_waiting = f"{literal(shlex.join(ccmux))} next --client #{{q:client_name}}"
    return [
        *("display-menu", "-T", f"#{{?0,{_TITLE},}} ccmux ", "-x", "C", "-y", "C"),
        *("Dashboard", "d", popup("dashboard")),
        *("New session", "n", popup("dashboard", "--new")),
        *("Next waiting", "w", literal(quoted(["run-shell", "-b", next_waiting]))),
        *("Sidebar", "s", literal(quoted(["run-shell", "-b", f"{literal(shlex.join(ccmux))} dashboard --sidebar"]))),
        "",
        *("Browse conversations", "b", popup("browse")),
        *("Audit", "a", popup("audit", "-i")),
        *("Memories", "m", popup("memory")),
    ]
