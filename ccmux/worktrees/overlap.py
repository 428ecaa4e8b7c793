"""Which sessions change the same files, and which would conflict. No worktree, index or ref is touched."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ccmux import isolation
from ccmux.checkpoints.subpaths import with_parents
from ccmux.errors import CcmuxError
from ccmux.sessions.record import Session
from ccmux.system.git import Git, require_git
from ccmux.worktrees import combine, linked, snapshot, stacks


class Overlap(NamedTuple):
    session: Session
    other: Session | None  # None for the session's target branch
    files: list[str]  # changed on both sides
    conflicts: list[str]

    @property
    def other_name(self) -> str:
        return self.other.name if self.other else self.session.target or ""


@dataclass
class Report:
    overlaps: list[Overlap] = field(default_factory=list)  # conflicts first
    skipped: list[tuple[Session, CcmuxError]] = field(default_factory=list)


class _Work(NamedTuple):
    session: Session
    git: Git
    head: str
    tree: str  # with the uncommitted work
    files: frozenset[str]
    with_folders: set[str]
    commit: Callable[[], str]  # of that tree, on that head


class Finder:
    """Keeps its answers, so that a dashboard which asks again merges only what has changed since."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, ...], list[str]] = {}

    def find(self, sessions: Sequence[Session]) -> Report:
        require_git()  # else every session would be left out, and nothing found
        report, projects = Report(), defaultdict[Path, list[Session]](list)
        self._earlier, self._known = self._known, {}
        for session in sessions:
            projects[session.git_dir].append(session)
        for git_dir, members in projects.items():
            with snapshot.scratch(git_dir) as scratch:
                self._add_project(report, scratch, members)
        report.overlaps.sort(key=lambda overlap: not overlap.conflicts)
        return report

    def _add_project(self, report: Report, scratch: snapshot.Scratch, sessions: list[Session]) -> None:
        works = []
        for session in sessions:
            try:
                work, with_target = self._look_at(session, scratch)
            except CcmuxError as error:
                report.skipped.append((session, error))
                continue
            works.append(work)
            report.overlaps += with_target
        for one, other in itertools.combinations(works, 2):
            # A file where the other has a folder conflicts too.
            if one.files & other.with_folders or other.files & one.with_folders:
                report.overlaps += self._compare(one, other)

    def _look_at(self, session: Session, scratch: snapshot.Scratch) -> tuple[_Work, list[Overlap]]:
        linked.validate(session)
        git = scratch.seen_by(isolation.of(session).git())
        head, tree = git.run("rev-parse", "HEAD"), scratch.tree_at(git)
        target = git.tip(session.target) if session.target else None
        fork_point, landed = self._fork_point(git, head, target or session.base) or session.base, list[str]()
        if target and fork_point not in (head, target):  # a squash or rebase may have brought some of its work over
            landed = self._recall(("landed", head, target), lambda: [*stacks.sides(session, git, head, target).bases])
            fork_point = landed[0] if landed else fork_point
        files = frozenset(self._changed(git, fork_point, tree))
        work = _Work(session, git, head, tree, files, with_parents(files), _lazy_commit(git, tree, head))
        if not target or target == fork_point or not files:
            return work, []
        shared = files.intersection(self._changed(git, fork_point, target))
        theirs = _lazy_commit(git, target, target, *landed) if landed else lambda: target
        conflicts = self._conflicts(work, theirs, target)
        return work, [Overlap(session, None, sorted(shared), conflicts)] if shared or conflicts else []

    def _compare(self, one: _Work, other: _Work) -> list[Overlap]:
        if not (fork_point := self._fork_point(one.git, one.head, other.head)):
            return []
        # What a fork has in common with its source is no overlap.
        since = [self._changed(one.git, fork_point, work.tree) for work in (one, other)]
        shared = (one.files & other.files).intersection(*since)
        conflicts = self._conflicts(one, other.commit, other.head, other.tree)
        return [Overlap(one.session, other.session, sorted(shared), conflicts)] if shared or conflicts else []

    def _fork_point(self, git: Git, one: str, other: str) -> str | None:
        if one == other:
            return one
        question = ("merge-base", one, other)
        return next(iter(self._recall(question, lambda: (git.maybe(*question) or "").split())), None)

    def _changed(self, git: Git, old: str, new: str) -> list[str]:
        return self._recall(("changed", old, new), lambda: list(git.changes("diff-tree", old, new)))

    def _conflicts(self, work: _Work, theirs: Callable[[], str], *made_of: str) -> list[str]:
        def merge() -> list[str]:
            try:
                combine.merge_tree(work.git, work.commit(), theirs())
            except combine.MergeConflict as conflict:
                return conflict.files
            return []

        return self._recall(("conflicts", work.head, work.tree, *made_of), merge)

    def _recall(self, question: tuple[str, ...], answer: Callable[[], list[str]]) -> list[str]:
        if question not in self._known:
            self._known[question] = self._earlier[question] if question in self._earlier else answer()
        return self._known[question]


def _lazy_commit(git: Git, tree: str, *parents: str) -> Callable[[], str]:
    return functools.cache(lambda: snapshot.commit(git, tree, *parents))
