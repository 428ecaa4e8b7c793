"""All that is shown of a session, as one value: a row of `list --json`, be it this machine's or another's."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from ccmux import paths
from ccmux.agents import status
from ccmux.sessions import store
from ccmux.sessions.lifecycle import State
from ccmux.sessions.record import Session


class Question(msgspec.Struct, frozen=True):
    question: str
    options: list[str] = []
    descriptions: list[str] = []  # one for each option
    multiple: bool = False


class Request(msgspec.Struct, frozen=True):
    """What a waiting agent asks. Whatever a terminal would obey or hide is spelled out in each text."""

    id: str
    kind: Literal["permission", "question", "plan", "other"]  # `other` can be answered only in the window
    tool: str | None = None
    summary: str = ""
    options: list[str] = []
    text: str = ""  # the whole command, diff, plan or input
    format: Literal["text", "diff", "markdown"] = "text"
    reason: str = ""  # the guard's, where it asked
    always: str = ""  # what `always` would allow from now on
    questions: list[Question] = []


class Counts(msgspec.Struct, frozen=True):
    uncommitted: int
    ahead: int
    behind: int


class Row(msgspec.Struct, frozen=True):
    """The shape that scripts rely on. A field that is added needs a default, as a host may have an older ccmux."""

    name: str
    project: str
    status: State
    detail: str = ""
    since: float = 0
    branch: str = ""
    target: str | None = None
    worktree: str = ""
    window: str | None = None
    conversation: str = ""
    sandboxed: bool = False
    unguarded: bool = False  # its agent works with no guard, as guard.allowUnguarded lets it
    llm: str = "claude"
    port: int = 0
    created: float = 0
    id: str = ""
    group: str | None = None
    host: str | None = None
    origin: str | None = None  # if another machine started it, that machine's key for the project
    interactive: bool = False  # Claude Code is running, and takes prompts
    unread: bool = False
    doing: str | None = None  # the tool call that is under way
    last_message: str | None = None
    serving: list[int] = []
    resumes_at: float | None = None
    request: Request | None = None
    changes: Counts | None = None
    uncounted: str | None = None  # why an open session has no `changes`
    usd: float | None = None
    unpriced: bool = False  # some tokens are of a model that has no price, and are not in `usd`

    @property
    def label(self) -> str:
        return f"{self.project}:{self.name}"

    @property
    def address(self) -> str:
        """What names it in a command."""
        return f"{self.name}@{self.host}" if self.host else self.name

    @property
    def key(self) -> str:
        """What tells it from every other row, and stays when it is renamed."""
        return f"{self.host}:{self.id or self.label}" if self.host else self.id


def of(session: Session, now: status.Status | None = None) -> Row:
    """What the status alone tells. `details` adds the agent's words, and `measures` the changes and the cost."""
    now = now or status.read(session)
    return Row(
        name=session.name,
        project=session.project,
        status=now.state,
        detail=now.detail,
        since=now.since,
        branch=session.branch,
        target=session.target,
        worktree=str(session.worktree),
        window=now.window.id if now.window else None,
        conversation=now.conversation,
        sandboxed=session.sandboxed,
        unguarded=session.files.unguarded.exists(),
        llm=session.llm,
        port=session.port,
        created=session.created_at,
        id=session.id,
        group=session.group,
        origin=paths.origin_of(session.repo),
        interactive=now.interactive,
        unread=status.is_unread(session, now),
        serving=list(now.serving),
        resumes_at=now.resumes_at,
    )


def here() -> list[Row]:
    """Those of this machine's sessions that are not closed."""
    return [of(session) for session in store.sessions()]


def filled(row: Row, *parts: Mapping[str, Mapping[str, Any]]) -> Row:
    """With the fields that each part has for its key."""
    fields = {name: value for part in parts for name, value in part.get(row.key, {}).items()}
    return msgspec.structs.replace(row, **fields) if fields else row


def as_json(row: Row) -> dict[str, Any]:
    shape: dict[str, Any] = msgspec.to_builtins(row)
    return shape


def urgency(row: Row) -> tuple[int, float]:
    """The waiting, the failed, the unread: each longest first. The rest keep their places as they work and rest."""
    needs = (row.status is State.WAITING, row.status is State.FAILED, row.unread)
    if row.window and any(needs):
        return needs.index(True), row.since
    return 3 if row.window else 4, row.created


def needs_user(row: Row) -> bool:
    return urgency(row)[0] < 3
