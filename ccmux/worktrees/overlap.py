"""Which sessions change the same files, and which would conflict. No worktree, index or ref is touched."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ccmux import isolation
from ccmux.errors import CcmuxError
from ccmux.sessions.record import Session
from ccmux.system.git import Git, GitError, require_git
from ccmux.worktrees import linked, snapshot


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
    head: str
    tree: str  # with the uncommitted work
    files: frozenset[str]
    folders: set[str]


class Finder:
    """Keeps its answers, so that a dashboard which asks again merges only what has changed since."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, ...], list[str]] = {}

    def find(self, sessions: Sequence[Session]) -> Report:
        require_git()  # else every session would be left out, and nothing found
        report, projects = Report(), defaultdict[Path, list[Session]](list)
        earlier, self._known = self._known, {}
        for session in sessions:
            projects[session.git_dir].append(session)
        for git_dir, members in projects.items():
            with snapshot.scratch(git_dir) as scratch:
                _Project(scratch, members, earlier, self._known).add_to(report)
        report.overlaps.sort(key=lambda overlap: not overlap.conflicts)
        return report


class _Project:
    def __init__(
        self,
        scratch: snapshot.Scratch,
        sessions: list[Session],
        earlier: dict[tuple[str, ...], list[str]],
        known: dict[tuple[str, ...], list[str]],
    ) -> None:
        self._scratch, self._sessions, self._earlier, self._known = scratch, sessions, earlier, known
        self._commits: dict[tuple[str, str], str] = {}

    def add_to(self, report: Report) -> None:
        works = []
        for session in self._sessions:
            try:
                work, with_target = self._look_at(session)
            except CcmuxError as error:
                report.skipped.append((session, error))
                continue
            works.append(work)
            report.overlaps += with_target
        for one, other in itertools.combinations(works, 2):
            # A file where the other has a folder conflicts too.
            if one.files & other.files or one.files & other.folders or other.files & one.folders:
                report.overlaps += self._compare(one, other)

    def _look_at(self, session: Session) -> tuple[_Work, list[Overlap]]:
        linked.validate(session)
        git = self._git(session)
        head, tree = git.run("rev-parse", "HEAD"), self._scratch.tree_at(git)
        target = git.tip(session.target) if session.target else None
        fork_point = self._fork_point(git, head, target or session.base) or session.base
        files = frozenset(self._changed(git, fork_point, tree))
        work = _Work(session, head, tree, files, _folders(files))
        if not target or target == fork_point or not work.files:
            return work, []
        shared = work.files.intersection(self._changed(git, fork_point, target))
        conflicts = self._conflicts(work, target, target)
        return work, [Overlap(session, None, sorted(shared), conflicts)] if shared or conflicts else []

    def _compare(self, one: _Work, other: _Work) -> list[Overlap]:
        git = self._git(one.session)
        if not (fork_point := self._fork_point(git, one.head, other.head)):
            return []
        # What a fork has in common with its source is no overlap.
        since = [self._changed(git, fork_point, work.tree) for work in (one, other)]
        shared = (one.files & other.files).intersection(*since)
        conflicts = self._conflicts(one, other.head, other.tree)
        return [Overlap(one.session, other.session, sorted(shared), conflicts)] if shared or conflicts else []

    def _fork_point(self, git: Git, one: str, other: str) -> str | None:
        if one == other:
            return one
        question = ("merge-base", one, other)
        if not self._recall(question):
            self._known[question] = (git.maybe(*question) or "").split()
        return next(iter(self._known[question]), None)

    def _changed(self, git: Git, old: str, new: str) -> list[str]:
        question = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new)
        if not self._recall(question):
            self._known[question] = git.entries(*question)
        return self._known[question]

    def _conflicts(self, work: _Work, head: str, tree: str) -> list[str]:
        question, git = ("merge-tree", work.head, work.tree, head, tree), self._git(work.session)
        if not self._recall(question):
            sides = [self._commit(git, work.head, work.tree), head if tree == head else self._commit(git, head, tree)]
            merged = git.attempt("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", *sides)
            if merged.code > 1:
                raise GitError(f"git merge-tree failed in {work.session.name}", merged.err.strip())
            # A file that is in the way of a folder is named as NAME~COMMIT.
            names = {
                name.removesuffix(f"~{sides[0]}").removesuffix(f"~{sides[1]}") for name in merged.out.split("\0")[1:]
            }
            self._known[question] = sorted(names - {""})
        return self._known[question]

    def _commit(self, git: Git, head: str, tree: str) -> str:
        if (head, tree) not in self._commits:
            self._commits[head, tree] = self._scratch.commit(git, tree, head)
        return self._commits[head, tree]

    def _recall(self, question: tuple[str, ...]) -> bool:
        if question in self._earlier:
            self._known[question] = self._earlier[question]
        return question in self._known

    def _git(self, session: Session) -> Git:
        return self._scratch.seen_by(isolation.of(session).git())


def _folders(files: frozenset[str]) -> set[str]:
    return {
        str(folder) for parent in {PurePosixPath(file).parent for file in files} for folder in (parent, *parent.parents)
    }
