"""What a session's launcher is told to do. It holds no ccmux logic of its own, so that it can stay small."""

from pathlib import Path
from typing import NamedTuple, TypedDict

from ccmux.checkpoints.store import Source
from ccmux.paths import SessionFiles


class Pane(TypedDict):
    command: str
    split: str
    size: int
    wrapper: list[str]  # what starts the command in the session's isolation


class Notify(TypedDict):
    message: bool
    bell: bool
    command: str


class Plan(NamedTuple):
    name: str
    folder: str  # the session's files
    worktree: str
    window: str
    setup: list[tuple[str, list[str]]]  # each command as the user wrote it, and as it is run
    panes: list[Pane]
    claude: list[str]  # the launcher adds the conversation and the prompt
    claude_dir: str  # where that Claude Code keeps its registry and transcripts
    settings_files: list[str]  # the user's and the project's, for that Claude Code
    sandboxed: bool
    conversation: str
    forked_from: str | None
    # For a run: started first, with `claude` as further arguments. Exit status 0 means done.
    run: list[str] | None
    time_limit: float | None  # a run's, in seconds
    checkpoints: Source
    icons: dict[str, str]
    notify: Notify

    def current_name(self) -> str:
        renamed = SessionFiles(Path(self.folder)).name
        return renamed.read_text() if renamed.exists() else self.name


def set_up_seconds(where: SessionFiles) -> float:
    return float(where.set_up_time.read_text()) if where.set_up_time.exists() else 0
