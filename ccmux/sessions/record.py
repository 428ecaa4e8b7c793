"""What is stored about a session."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ccmux.paths import SessionFiles
from ccmux.sessions.lifecycle import Intent, Phase
from ccmux.system.files import read_pointer

MAX_ITERATIONS = 50
MARKER = "CCMUX_COMPLETE"
UNATTENDED = "You are working unattended"  # how the rules begin, which a run is given before its goal


@dataclass(frozen=True)
class Run:
    """How a session works unattended."""

    goal: str  # the user's own words, or ours
    # Other people's words, which the goal refers to. They reach the agent fenced off, and nothing in them is expanded.
    quoted: Sequence[str] = ()
    loop: bool = False
    max_iterations: int = MAX_ITERATIONS
    marker: str = MARKER
    budget_usd: float | None = None
    timeout_seconds: float | None = None
    title: str = ""  # shown to the user in place of the goal. It may be other people's words: the agent never gets it


@dataclass(frozen=True)
class Landing:
    """A `ccmux merge`."""

    since: str
    tip: str  # the session's commit that was merged
    target: str
    commit: str  # what the target became


@dataclass(frozen=True)
class Session:
    """Stored as JSON, so a field that is added later needs a default. One that we don't know is passed over."""

    id: str
    phase: Phase
    name: str
    project: str
    repo: Path  # the main checkout, or the git dir of a bare repository
    git_dir: Path  # the one that all the worktrees share
    worktree: Path
    branch: str
    owns_branch: bool  # ccmux made the branch, and so may delete it
    base: str  # the commit that the session started from
    target: str | None  # the branch that it merges into
    port: int
    first_conversation: str  # the status has the current one
    created_at: float
    closed_at: float | None = None
    forked_from: str | None = None  # the conversation that the first one is a copy of
    claude_args: list[str] = field(default_factory=list)
    llm: str = "claude"
    sandboxed: bool = False  # it picks the kind of isolation
    run: Run | None = None
    group: str | None = None  # shared by the attempts at one prompt
    subfolder: str = ""  # of the worktree, in which the agent starts
    adopted: bool = False  # the worktree is the user's: ccmux neither made it nor removes it
    kept_shelf: str = ""  # set where the worktree's path does not end in the name: after a rename or an adoption
    intent: Intent | None = None  # the step that is under way, or was cut short
    landing: Landing | None = None  # what a merge that is under way will have done

    @property
    def files(self) -> SessionFiles:
        return SessionFiles.of(self.id)

    @property
    def shelf(self) -> Path:
        """The folder that holds the project's worktrees."""
        return Path(self.kept_shelf) if self.kept_shelf else self.worktree.parents[self.name.count("/")]

    @property
    def label(self) -> str:
        return f"{self.project}:{self.name}"

    @property
    def is_closed(self) -> bool:
        return self.phase in (Phase.CLOSED, Phase.CANCELLED)

    @property
    def has_started(self) -> bool:
        return self.phase in (Phase.OPEN, Phase.CLOSED)

    def admin_dir(self) -> Path | None:
        """The folder in which git keeps the worktree's HEAD and index. It can outlast the worktree."""
        link = self.worktree.resolve() / ".git"
        likeliest = self.git_dir / "worktrees" / self.worktree.name  # git adds a number only if that name is taken
        if read_pointer(likeliest / "gitdir") == link:
            return likeliest
        return next((each for each in self.git_dir.glob("worktrees/*") if read_pointer(each / "gitdir") == link), None)
