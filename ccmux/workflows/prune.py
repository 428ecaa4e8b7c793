"""Closing the sessions that are finished with, and mending what crashes left."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ccmux import isolation, trash
from ccmux.agents import status, stop
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError
from ccmux.integrations.pulls import Pull
from ccmux.reporter import Reporter
from ccmux.sessions import store
from ccmux.sessions.lifecycle import Intent, Phase
from ccmux.sessions.record import Session
from ccmux.system.git import require_git
from ccmux.workflows import close, pull_status, recover
from ccmux.worktrees import heads, lineage


@dataclass(frozen=True)
class Outcome:
    session: Session
    action: Literal["close", "mend", "skip", "fail"]
    reason: str


def prune(settings: Config, reporter: Reporter, *, dry_run: bool = False) -> Iterator[Outcome]:
    """What was done to each session, or with `dry_run` would be. A failure with one does not stop the others."""
    require_git()
    cut_short = recover.abandoned()
    mended, pulls = {session.id for session in cut_short}, pull_status.as_far_as_known(store.opened())
    for session in [*cut_short, *(session for session in store.sessions() if session.id not in mended)]:
        try:
            if session.id in mended:
                yield _mend(session, reporter, dry_run)
            else:
                yield _close(settings, session, pulls.get(session.id), reporter, dry_run)
        except (CcmuxError, OSError) as error:
            yield Outcome(session, "fail", error.problem if isinstance(error, CcmuxError) else str(error))
    if not dry_run:
        trash.sweep()


def _mend(session: Session, reporter: Reporter, dry_run: bool) -> Outcome:
    if not dry_run:
        recover.recover(session, reporter)
    step = "creation" if session.intent is Intent.CREATE else session.intent
    return Outcome(session, "mend", f"its {step} was cut short" + ", and it stays open" * (session.phase is Phase.OPEN))


def _close(settings: Config, session: Session, pull: Pull | None, reporter: Reporter, dry_run: bool) -> Outcome:
    session = store.fresh(session)  # closing the others took time
    if session.phase is not Phase.OPEN:
        return Outcome(session, "skip", f"it is {session.phase}")
    verdict = _judge(session, pull, dry_run)
    if verdict.action == "close" and not dry_run:
        return Outcome(close.close(settings, session, reporter), "close", verdict.reason)
    return verdict


def _judge(session: Session, pull: Pull | None, dry_run: bool) -> Outcome:
    try:
        left = close.remains(session)
        if left.worktree and left.admin_dir and not dry_run:
            isolation.of(session).collect(Reporter())
        close.check(session, left)
    except CcmuxError as error:
        return Outcome(session, "skip", re.sub(rf"\A{re.escape(session.name)} ", "it ", error.problem))
    if not session.git_dir.is_dir():  # its disk may only be unplugged
        return Outcome(session, "skip", f"its repository is gone; if for good: ccmux close {session.name}")
    if not left.worktree or not left.admin_dir:
        return Outcome(session, "close", "its worktree is gone")
    now = status.read(session)
    if doing := stop.busy(session, now):
        return Outcome(session, "skip", f"its agent {doing}")
    head = heads.read(session, left.admin_dir).commit
    if not head or not lineage.has_work(session, head):
        reason = "it has no commits yet"
    elif into := lineage.merged_into(session, head, session.target):
        return Outcome(session, "close", f"it is merged into {into}")
    elif pull and pull_status.has_merged(session, pull, head):
        if not dry_run:
            pull_status.note_merge(session, pull, head)
        return Outcome(session, "close", f"its pull request #{pull.number} is merged")
    elif pull and pull.state == "MERGED":
        reason = f"it has commits that its merged pull request #{pull.number} lacks"
    else:
        reason = f"it is not merged into {session.target}" if session.target else "it has no target branch"
    return Outcome(session, "skip", reason if now.window else f"{reason}; ccmux restore brings its window back")
