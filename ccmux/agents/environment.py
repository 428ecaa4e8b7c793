"""The environment in which a session's agent and commands run."""

import contextlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from ccmux import isolation, paths
from ccmux.claude import program
from ccmux.sessions.record import Session
from ccmux.system.files import read_pointer
from ccmux.system.git import REPOSITORY_VARIABLES

MARKER = "CCMUX_AGENT"  # holds the session's id, in every process that the session starts

# They say where ccmux, Claude Code, tmux and git keep things, which is the same for every session.
_KEPT = re.compile(r"HOME|SHELL|TMUX.*|CCMUX_(DIR|WORKTREE_BASE)|CLAUDE_CONFIG_DIR|XDG_CACHE_HOME|GIT_CONFIG_.*")
# The variable that names an active virtualenv, and those that mean nothing without it.
_VIRTUALENVS = {
    "VIRTUAL_ENV": re.compile("VIRTUAL_ENV_PROMPT|(POETRY|PIPENV)_ACTIVE|_OLD_VIRTUAL_.*"),
    "CONDA_PREFIX": re.compile("CONDA_(DEFAULT_ENV|PROMPT_MODIFIER|SHLVL)"),
}
_TIES = (".project", *(f"lib/python*/site-packages/{name}" for name in ("*.pth", "*.egg-link", "__editable__*.py")))


def of(session: Session) -> dict[str, str]:
    """The caller's environment, as the session's agent and its setup and teardown commands get it."""
    env = {name: value for name, value in program.environment(os.environ).items() if name not in REPOSITORY_VARIABLES}
    for name in ("CCMUX_DIR", "CCMUX_WORKTREE_BASE", "CLAUDE_CONFIG_DIR"):
        if env.get(name):  # a relative one would mean another folder in the worktree
            env[name] = str(paths.expand(env[name]))
    return isolation.of(session).environment(_without_checkout(env, session)) | {
        MARKER: session.id,
        "CCMUX_SESSION": session.name,
        "CCMUX_WORKTREE": str(session.worktree),
        "CCMUX_PORT": str(session.port),
        "PWD": str(session.worktree),
    }


def shell_command(session: Session, command: str) -> list[str]:
    """How to run one of the project's commands for this session, in its worktree."""
    return [*isolation.of(session).prefix("command"), "/bin/sh", "-c", command]


def _without_checkout(env: Mapping[str, str], session: Session) -> dict[str, str]:
    """Through what points into the user's checkout, an agent would work on it. A list loses only those entries."""
    theirs = _checkouts(session)
    dropped = [re.compile("DIRENV_(DIFF|DIR|FILE|WATCHES)")]  # with these, direnv would undo its work a second time
    for name, companions in _VIRTUALENVS.items():
        if (prefix := env.get(name)) and (_names(prefix, theirs, session) or _is_tied(Path(prefix), theirs, session)):
            theirs, dropped = [*theirs, prefix.rstrip("/")], [*dropped, companions]
    kept = {}
    for name, value in env.items():
        if any(pattern.fullmatch(name) for pattern in dropped):
            continue
        is_list = name.endswith(("PATH", "_DIRS"))
        parts = value.split(os.pathsep) if is_list else [value]
        if rest := [part for part in parts if _KEPT.fullmatch(name) or not _names(part, theirs, session)]:
            kept[name] = os.pathsep.join(rest)
    return kept


def _checkouts(session: Session) -> list[str]:
    """The main one, and another of the project's if we stand in it. Not a home folder, in which everything lies."""
    found = [session.repo]
    with contextlib.suppress(FileNotFoundError):  # the folder that we stood in was removed
        here = paths.nearest_checkout(Path.cwd())
        if (admin_dir := read_pointer(here / ".git", "gitdir: ")) and admin_dir.is_relative_to(session.git_dir):
            found.append(here)
    return [str(folder) for folder in found if not Path.home().resolve().is_relative_to(folder)]


def _names(value: str, folders: list[str], session: Session) -> bool:
    """Whether it holds a path in one of the folders, as in `sqlite:////app/db`. The worktree may lie in one too."""

    def holds(words: str) -> bool:
        words = re.sub(rf"{re.escape(str(session.worktree))}(?![\w.-])", "", words)
        return any(re.search(rf"(?:(?<![\w.-])|(?<=-[A-Za-z])){re.escape(top)}(?![\w.-])", words) for top in folders)

    return holds(value) or (value.startswith("/") and len(value) < 1000 and holds(os.path.realpath(value)))


def _is_tied(virtualenv: Path, folders: list[str], session: Session) -> bool:
    """Poetry, pipenv and conda keep a project's elsewhere, with an editable install that leads back to it."""
    ties = (file for pattern in _TIES for file in virtualenv.glob(pattern) if os.access(file, os.R_OK))
    return any(file.is_file() and _names(file.read_text(errors="replace"), folders, session) for file in ties)
