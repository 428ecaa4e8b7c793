"""Where ccmux keeps its files, and where it is installed."""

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


class SessionFiles:
    """The folder of one session. It outlives the session, so that a closed one can be reopened."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.status = folder / "status.json"
        self.alive = folder / "alive"  # locked for as long as the launcher lives
        self.lock = folder / "turn"  # held for a step of the life cycle. Take it before the project's lock
        self.starting = folder / "starting"  # locked until the launcher has taken over
        self.name = folder / "name"  # there if it was renamed under a running launcher
        self.tmux_session = folder / "tmux-session"  # the name of the one that its window was last seen in
        self.prompt = folder / "prompt"  # there until Claude Code has taken it
        self.set_up = folder / "set-up"  # there once the project's setup commands have passed
        self.set_up_time = folder / "set-up-time"  # the seconds that they took, which count in a run's time limit
        self.tried = folder / "tried"  # the policy under which a trial was begun ahead; locked while that runs
        self.unguarded = folder / "unguarded"  # why, if the user lets its agent work with no guard
        self.outcome = folder / "outcome"  # why a run ended
        self.progress = folder / "run.json"  # how far a run has come
        self.log = folder / "log"
        self.limit = folder / "limit"  # when the usage limit is lifted, while a run sleeps
        self.unread = folder / "unread"  # there from a turn's unseen end until the user looks
        self.covered = folder / "covered"  # locked while the dashboard's popup hides its window
        self.pulse = folder.parent.parent / PULSE
        self.checkpoints = folder / "checkpoints"
        self.rewinding = folder / "rewinding.json"  # what a rewind that is under way has to do
        self.rewound = folder / "rewound"  # the conversation that the launcher is to go on in, once that is done
        # What Claude Code and its hooks read. A sandbox sees it read-only.
        self.given = folder / "given"
        self.settings = self.given / "settings.json"
        self.trial_settings = self.given / "trial.json"
        self.policy = self.given / "policy.json"
        self.answers = self.given / "answers"  # there if Claude Code has dialogs, which it has not in a run
        self.task = self.given / "task"  # a run's task state, for after a compaction
        # What the hooks write. A sandbox can put anything here, so read it as untrusted.
        self.inbox = folder / "inbox"
        self.events = self.inbox / "events.jsonl"
        self.trial_events = self.inbox / "trial.jsonl"
        self.denials = self.inbox / "denials.jsonl"
        self.sandbox = folder / "sandbox"
        # A sandboxed session's Claude Code folder. It can't be replaced, but all that is in it is untrusted.
        self.claude = self.sandbox / "claude"

    @classmethod
    def of(cls, session_id: str) -> "SessionFiles":
        return cls(ccmux_dir() / "sessions" / session_id)
