"""Ranking the attempts at one task, each tested as it would land."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ccmux.agents import checkpointing, conversations, costs, status, stop
from ccmux.agents.landing import Facts, Purpose
from ccmux.checkpoints import turns
from ccmux.config_schema import Config
from ccmux.errors import BadInput, CcmuxError
from ccmux.reporter import Reporter
from ccmux.sessions import projects
from ccmux.sessions.record import Session
from ccmux.workflows import candidates, leftovers, merge_errors, merge_queue, pre_merge
from ccmux.workflows.candidates import Candidate, Options, Work
from ccmux.worktrees import heads, lineage, stacks


@dataclass(frozen=True)
class Attempt:
    session: Work
    facts: Facts
    verdict: str = "no tests"
    passed: bool | None = None  # None if the project has no preMerge
    problem: str | None = None
    files: int = 0
    added: int = 0
    removed: int = 0

    def as_json(self) -> dict[str, Any]:
        plain = ("passed", "files", "added", "removed", "verdict", "problem")
        known = {"usd": self.facts.usd, "seconds": self.facts.seconds, "last_message": self.facts.last_message}
        return (
            {"name": self.session.name, "busy": self.facts.is_busy} | known | {key: getattr(self, key) for key in plain}
        )


def compare(settings: Config, sessions: Sequence[Work], reporter: Reporter) -> list[Attempt]:
    """Best first. No session and no branch changes."""
    if len({session.git_dir for session in sessions}) > 1:
        raise BadInput("those sessions are of different projects", "name the attempts at one task")
    with pre_merge.turn(settings, projects.of(candidates.record_of(sessions[0])), reporter) as tester:
        attempts = [_tried(settings, session, tester, reporter) for session in sessions]
    # To have changed nothing is not to have solved it with the smallest change.
    return sorted(
        attempts,
        key=lambda one: (one.passed is False, not one.files, one.added + one.removed, one.files, one.facts.usd or 0),
    )


def facts(settings: Config, session: Session) -> Facts:
    spent = costs.of_all([session])[session.id] if settings.cost.enabled else costs.Amount()
    is_busy = bool(stop.busy(session, now := status.read(session)))
    seconds = _seconds(session, None if is_busy else now.since)
    return Facts(spent.usd, spent.unpriced, seconds, conversations.gist(session).last_message, is_busy)


def as_it_stands(session: Session, reporter: Reporter) -> Candidate:
    """With its uncommitted work as a commit on no branch."""
    branch, head = candidates.head_of(session, reporter)
    return candidates.of(session, (branch, leftovers.as_commit(session, head)), stacks.target_of(session, branch))


def _tried(settings: Config, session: Work, tester: pre_merge.Tester, reporter: Reporter) -> Attempt:
    attempt = Attempt(session, facts(settings, session) if isinstance(session, Session) else Facts())
    try:
        if isinstance(session, Session):
            candidate = as_it_stands(session, reporter)
        else:
            candidate = session.offer(Purpose.TRIAL, Options(), reporter)
            attempt = Attempt(session, session.facts)
        if not (attempt := _measured(attempt, candidate)).files:
            return replace(attempt, verdict="no changes", passed=False if tester.commands else None)
        commit = merge_queue.trial(settings, candidate, reporter)
        if not tester.commands:
            return attempt
        reporter.progress(f"Testing {session.name}…")
        lenders = [candidate.session] if candidate.session else []
        if failure := candidates.tested(tester, commit, [candidate], lenders, reporter):
            return replace(
                attempt, verdict="fails", passed=False, problem=f"{failure}\n  {merge_errors.excerpt(failure)}"
            )
    except CcmuxError as error:
        verdict = "conflict" if isinstance(error, merge_errors.Conflict) else "not ready"
        return replace(attempt, verdict=verdict, passed=False, problem=error.problem)
    return replace(attempt, verdict="passes", passed=True)


def _measured(attempt: Attempt, one: Candidate) -> Attempt:
    since = lineage.fork_point(one.record, one.commit, one.target)
    listing = heads.git_in(one.record).run("diff-tree", "-r", "--numstat", "--find-renames", since, one.commit)
    counts = [[int(word.replace("-", "0")) for word in line.split("\t")[:2]] for line in listing.split("\n") if line]
    return replace(attempt, files=len(counts), added=sum(n for n, _ in counts), removed=sum(n for _, n in counts))


def _seconds(session: Session, rests_since: float | None) -> float:
    """What its turns took, without the pauses between them. With no checkpoints, from its start until it rested."""
    end = rests_since or time.time()
    spans = [(one.start.at, one.end.at if one.end else end) for one in turns.of(checkpointing.store_of(session).read())]
    return round(sum(max(0, last - first) for first, last in spans or [(session.created_at, end)]), 1)
