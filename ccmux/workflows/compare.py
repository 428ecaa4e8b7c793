"""Ranking the attempts at one task, each tested as it would land."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ccmux.agents import checkpointing, conversations, costs, status, stop
from ccmux.checkpoints import turns
from ccmux.config_schema import Config
from ccmux.errors import BadInput, CcmuxError
from ccmux.reporter import Reporter
from ccmux.sessions import lookup, projects
from ccmux.sessions.record import Session
from ccmux.workflows import candidates, leftovers, merge_queue, pre_merge, setbacks
from ccmux.worktrees import heads, lineage, stacks


@dataclass(frozen=True)
class Attempt:
    session: Session
    spent: costs.Amount
    seconds: float
    last_message: str
    is_busy: bool  # so it may still change
    verdict: str = "no tests"
    passed: bool | None = None  # None if the project has no preMerge
    problem: str | None = None
    files: int = 0
    added: int = 0
    removed: int = 0

    def as_json(self) -> dict[str, Any]:
        plain = ("passed", "files", "added", "removed", "seconds", "verdict", "problem", "last_message")
        return {"name": self.session.name, "usd": self.spent.usd, "busy": self.is_busy} | {
            name: getattr(self, name) for name in plain
        }


def find(names: Sequence[str]) -> list[Session]:
    """Each name is a group's or a session's. One attempt alone, or the one that we are in, stands for its group."""
    found = [one for name in names for one in lookup.group(name) or [lookup.find(name)]] or [lookup.find(None)]
    return list({one.id: one for one in (found if found[1:] else [*found, *lookup.other_attempts(found[0])])}.values())


def compare(settings: Config, sessions: Sequence[Session], reporter: Reporter) -> list[Attempt]:
    """Best first. No session and no branch changes."""
    if len({session.git_dir for session in sessions}) > 1:
        raise BadInput("those sessions are of different projects", "name the attempts at one task")
    spent, attempts = costs.of_all(sessions) if settings.cost.enabled else {}, []
    with pre_merge.turn(settings, projects.of(sessions[0]), reporter) as tester:
        for session in sessions:
            now, said = status.read(session), conversations.gist(session).last_message
            is_busy = bool(stop.busy(session, now))
            amount, seconds = spent.get(session.id, costs.Amount()), _seconds(session, None if is_busy else now.since)
            attempts.append(_tried(settings, Attempt(session, amount, seconds, said, is_busy), tester, reporter))
    # To have changed nothing is not to have solved it with the smallest change.
    return sorted(
        attempts,
        key=lambda one: (one.passed is False, not one.files, one.added + one.removed, one.files, one.spent.usd or 0),
    )


def _tried(settings: Config, attempt: Attempt, tester: pre_merge.Tester, reporter: Reporter) -> Attempt:
    session = attempt.session
    try:
        branch, head = candidates.head_of(session, reporter)
        target, tip = stacks.target_of(session, branch), leftovers.as_commit(session, head)
        attempt = _measured(attempt, lineage.fork_point(session, tip, target), tip)
        if not attempt.files:
            return replace(attempt, verdict="no changes", passed=False if tester.commands else None)
        commit = merge_queue.trial(settings, candidates.of(session, (branch, tip), target), reporter)
        if not tester.commands:
            return attempt
        reporter.progress(f"Testing {session.name}…")
        if failure := tester.test(commit, [session], sandboxed=session.sandboxed):
            return replace(attempt, verdict="fails", passed=False, problem=f"{failure}\n  {setbacks.excerpt(failure)}")
    except CcmuxError as error:
        verdict = "conflict" if isinstance(error, setbacks.Conflict) else "not ready"
        return replace(attempt, verdict=verdict, passed=False, problem=error.problem)
    return replace(attempt, verdict="passes", passed=True)


def _measured(attempt: Attempt, since: str, tip: str) -> Attempt:
    listing = heads.git_in(attempt.session).run("diff-tree", "-r", "--numstat", "--find-renames", since, tip)
    counts = [[int(word.replace("-", "0")) for word in line.split("\t")[:2]] for line in listing.split("\n") if line]
    return replace(attempt, files=len(counts), added=sum(n for n, _ in counts), removed=sum(n for _, n in counts))


def _seconds(session: Session, rests_since: float | None) -> float:
    """What its turns took, without the pauses between them. With no checkpoints, from its start until it rested."""
    end = rests_since or time.time()
    spans = [(one.start.at, one.end.at if one.end else end) for one in turns.of(checkpointing.store_of(session).read())]
    return round(sum(max(0, last - first) for first, last in spans or [(session.created_at, end)]), 1)
