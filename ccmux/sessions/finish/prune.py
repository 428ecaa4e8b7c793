"""Closing the sessions that are finished with, and mending what crashes left."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from ccmux import trash
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError
from ccmux.sessions import close, create, projects, status, store, worktrees
from ccmux.sessions.finish import heads, lineage, saving, wings
from ccmux.sessions.store import Session

_BUSY = {
    "working": "its agent is working",
    "waiting": "its agent is waiting for an answer",
}


@dataclass(frozen=True)
class Outcome:
    session: Session
    action: Literal["close", "mend", "skip", "fail"]
    reason: str
    notes: list[str] = field(default_factory=list)


def prune(settings: Config, show: Callable[[str], None], *, dry_run: bool = False) -> Iterator[Outcome]:
    """What was done to each session, or with `dry_run` would be. A failure with one does not stop the others."""
    for session in store.half_made():
        if dry_run or create.clear_up(projects.Project(session.project, session.repo, session.git_dir)):
            yield Outcome(session, "mend", "its creation was cut short")
    for listed in store.sessions(closed=True):
        try:
            yield from _one(settings, listed, show, dry_run)
        except (CcmuxError, OSError) as error:
            yield Outcome(listed, "fail", error.problem if isinstance(error, CcmuxError) else str(error))
    if not dry_run and trash.root().exists():
        trash.sweep()


def _one(settings: Config, session: Session, show: Callable[[str], None], dry_run: bool) -> Iterator[Outcome]:
    if session.phase == "closed":
        if close.is_unfinished(session):
            yield Outcome(
                session, "mend", "its close was cut short", [] if dry_run else _finish(settings, session, show)
            )
        return
    session = store.get(session.id) or session  # closing the others took time
    if session.phase == "open" and (wings.are_used(session) or _has_spare_copy(session)):
        if not dry_run:
            session = _mend(session)
        yield Outcome(session, "mend", "a close or a reopen was cut short, and it stays open")
    elif session.phase == "queued":
        yield Outcome(session, "skip", "it is queued")
    elif session.phase == "open":
        verdict = _judge(session, dry_run)
        if verdict.action == "close" and not dry_run:
            closed = close.close(settings, session, show)
            verdict = Outcome(closed.session, "close", verdict.reason, closed.notes)
        yield verdict


def _judge(session: Session, dry_run: bool) -> Outcome:
    try:
        left = close.remains(session)
        if left.worktree and left.own and not dry_run:
            worktrees.collect(session)
        close.check(session, left)
    except CcmuxError as error:
        return Outcome(session, "skip", re.sub(rf"\A{re.escape(session.name)} ", "it ", error.problem))
    if not session.git_dir.is_dir():  # its disk may only be unplugged
        return Outcome(session, "skip", f"its repository is gone; if for good: ccmux close {session.name}")
    if not left.worktree or not left.own:
        return Outcome(session, "close", "its worktree is gone")
    now = status.read(session)
    if now.state in _BUSY:
        return Outcome(session, "skip", _BUSY[now.state])
    head = heads.read(session, left.own).commit
    if not head or not lineage.has_committed(session, head):
        reason = "it has no commits yet"
    elif into := lineage.merged_into(session, head, session.target):
        return Outcome(session, "close", f"it is merged into {into}")
    else:
        reason = f"it is not merged into {session.target}" if session.target else "it has no target branch"
    return Outcome(session, "skip", reason if now.window else f"{reason}; ccmux restore brings its window back")


def _has_spare_copy(session: Session) -> bool:
    """Of a worktree that is still in its place."""
    return any(folder.exists() for folder in trash.folders(session.id)) and (session.worktree / ".git").exists()


def _mend(session: Session) -> Session:
    with wings.turn(session), projects.locked(session.git_dir):
        session = store.get(session.id) or session
        if session.phase == "open":
            wings.mend(session)
            if _has_spare_copy(session) and worktrees.validate(session):
                saving.discard(session.id, session.git_dir)
    return session


def _finish(settings: Config, session: Session, show: Callable[[str], None]) -> list[str]:
    with wings.turn(session):
        session = store.get(session.id) or session
        return close.finish(settings, session, show) if close.is_unfinished(session) else []
