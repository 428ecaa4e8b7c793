"""Where ccmux keeps its files, and where it is installed."""

import functools
import os
import sys
from pathlib import Path

PACKAGE = Path(__file__).parent
PULSE = "changed"  # in the ccmux folder. It is touched when any status changes, so a screen has one file to watch


def expand(path: str | Path) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))


def tilde(path: str | Path) -> str:
    """The path as a person would write it."""
    home = Path.home()
    return str("~" / Path(path).relative_to(home)) if Path(path).is_relative_to(home) else str(path)


def ccmux_dir() -> Path:
    return expand(os.environ.get("CCMUX_DIR") or "~/.ccmux")


def cache_dir() -> Path:
    return expand(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "ccmux"


def lock(name: str) -> Path:
    return ccmux_dir() / "locks" / name


def kept_repos() -> Path:
    """Holds KEY/PROJECT for each project that another machine has sent."""
    return ccmux_dir().resolve() / "repos"


def origin_of(repo: Path) -> str | None:
    """That machine's key for the project, if the repository is one of those."""
    return repo.parent.name if repo.parent.parent.name == "repos" and repo.parent.parent == kept_repos() else None


def nearest_checkout(folder: Path) -> Path:
    """The top of the checkout that the folder is in, else the folder. It starts no git."""
    return next((place for place in (folder, *folder.parents) if (place / ".git").exists()), folder)


def shipped(name: str) -> Path:
    """A file of hooks/, contrib/ or completions/: inside the package in a wheel, beside it in a checkout."""
    return (PACKAGE if (PACKAGE / "hooks").is_dir() else PACKAGE.parent) / name


def module_command(module: str = "ccmux") -> list[str]:
    """Run one of our modules. The flags keep a `ccmux` folder in the working directory from shadowing it."""
    return [sys.executable, "-E", "-P", "-m", module]


def hook_command(script: str) -> list[str]:
    """Run a script of hooks/, deaf to the environment. Its first argument says where the package is."""
    return [sys.executable, "-I", "-S", str(shipped(f"hooks/{script}")), str(PACKAGE.parent)]


def _below(name: str) -> "functools.cached_property[Path]":
    """Made only when it is asked for, since pathlib is slow and most callers want one."""
    return functools.cached_property(lambda files: Path(files.folder, name))


class SessionFiles:
    """The folder of one session. It outlives the session, so that a closed one can be reopened."""

    status = _below("status.json")
    alive = _below("alive")  # locked for as long as the launcher lives
    lock = _below("turn")  # held for a step of the life cycle. Take it before the project's lock
    starting = _below("starting")  # locked until the launcher has taken over
    name = _below("name")  # there if it was renamed under a running launcher
    tmux_session = _below("tmux-session")  # the name of the one that its window was last seen in
    prompt = _below("prompt")  # there until Claude Code has taken it
    set_up = _below("set-up")  # there once the project's setup commands have passed
    set_up_time = _below("set-up-time")  # the seconds that they took, which count in a run's time limit
    tried = _below("tried")  # the policy under which a trial was begun ahead; locked while that runs
    unguarded = _below("unguarded")  # why, if the user lets its agent work with no guard
    outcome = _below("outcome")  # why a run ended
    progress = _below("run.json")  # how far a run has come
    log = _below("log")
    limit = _below("limit")  # when the usage limit is lifted, while a run sleeps
    unread = _below("unread")  # there from a turn's unseen end until the user looks
    covered = _below("covered")  # locked while the dashboard's popup hides its window
    checkpoints = _below("checkpoints")
    rewinding = _below("rewinding.json")  # what a rewind that is under way has to do
    rewound = _below("rewound")  # the conversation that the launcher is to go on in, once that is done
    # What Claude Code and its hooks read. A sandbox sees it read-only.
    given = _below("given")
    settings = _below("given/settings.json")
    trial_settings = _below("given/trial.json")
    policy = _below("given/policy.json")
    answers = _below("given/answers")  # there if Claude Code has dialogs, which it has not in a run
    task = _below("given/task")  # a run's task state, for after a compaction
    # What the hooks write. A sandbox can put anything here, so read it as untrusted.
    inbox = _below("inbox")
    events = _below("inbox/events.jsonl")
    trial_events = _below("inbox/trial.jsonl")
    denials = _below("inbox/denials.jsonl")
    sandbox = _below("sandbox")
    # A sandboxed session's Claude Code folder. It can't be replaced, but all that is in it is untrusted.
    claude = _below("sandbox/claude")

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.pulse = folder.parent.parent / PULSE

    @classmethod
    def of(cls, session_id: str) -> "SessionFiles":
        return cls(ccmux_dir() / "sessions" / session_id)
