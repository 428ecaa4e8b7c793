"""Closing the sessions that are finished with, and mending what crashes left."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from ccmux import trash
from ccmux.agents import status, stop
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError
from ccmux.sessions import projects, store
from ccmux.sessions.store import Session
from ccmux.system.git import require_git
from ccmux.workflows import close, create
from ccmux.worktrees import archive, heads, lineage, linked, relocation


@dataclass(frozen=True)
class Outcome:
    session: Session
    action: Literal["close", "mend", "skip", "fail"]
    reason: str
    notes: list[str] = field(default_factory=list)


def prune(settings: Config, show: Callable[[str], None], *, dry_run: bool = False) -> Iterator[Outcome]:
    """What was done to each session, or with `dry_run` would be. A failure with one does not stop the others."""
    require_git()
    yield from _each(store.half_made(), lambda session: _undo_creation(session, dry_run))
    yield from _each(store.sessions(closed=True), lambda session: _one(settings, session, show, dry_run))
    if not dry_run and trash.root().exists():
        trash.sweep()


def _each(sessions: list[Session], treat: Callable[[Session], Iterator[Outcome]]) -> Iterator[Outcome]:
    for session in sessions:
        try:
            yield from treat(session)
        except (CcmuxError, OSError) as error:
            yield Outcome(session, "fail", error.problem if isinstance(error, CcmuxError) else str(error))


def _undo_creation(session: Session, dry_run: bool) -> Iterator[Outcome]:
    """Nothing, if its creator turns out to be alive."""
    project = projects.of(session)
    for undone in [session] if dry_run else create.clear_up(project):
        yield Outcome(undone, "mend", "its creation was cut short")


def _one(settings: Config, session: Session, show: Callable[[str], None], dry_run: bool) -> Iterator[Outcome]:
    if session.phase == "closed":
        if close.is_unfinished(session):
            yield Outcome(
                session, "mend", "its close was cut short", [] if dry_run else _finish(settings, session, show)
            )
        return
    session = store.fresh(session)  # closing the others took time
    if session.phase == "open" and (relocation.is_used(session) or _has_spare_copy(session)):
        notes = [] if dry_run else _mend(session)
        yield Outcome(session, "mend", "a close or a reopen was cut short, and it stays open", notes)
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
            linked.collect(session)
        close.check(session, left)
    except CcmuxError as error:
        return Outcome(session, "skip", re.sub(rf"\A{re.escape(session.name)} ", "it ", error.problem))
    if not session.git_dir.is_dir():  # its disk may only be unplugged
        return Outcome(session, "skip", f"its repository is gone; if for good: ccmux close {session.name}")
    if not left.worktree or not left.own:
        return Outcome(session, "close", "its worktree is gone")
    now = status.read(session)
    if doing := stop.busy(session, now):
        return Outcome(session, "skip", f"its agent {doing}")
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


def _mend(session: Session) -> list[str]:
    with relocation.turn(session), projects.locked(session.git_dir):
        session = store.fresh(session)
        if session.phase == "open":
            relocation.mend(session)
            if _has_spare_copy(session) and linked.validate(session):
                return archive.withdraw(session)
    return []


def _finish(settings: Config, session: Session, show: Callable[[str], None]) -> list[str]:
    with relocation.turn(session):
        session = store.fresh(session)
        return close.finish(settings, session, show) if close.is_unfinished(session) else []
