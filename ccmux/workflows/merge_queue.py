"""Landing candidates in order. A target only ever moves to a commit that has passed `preMerge`, and in one step.

All the commits are made in the object store first, each on the one before, and the last is tested. If that fails,
bisection finds the first that fails: those before it land, and those after it go round again without it.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from ccmux import isolation, text
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError
from ccmux.reporter import Reporter
from ccmux.sessions import projects, store
from ccmux.sessions.lifecycle import Intent, Phase
from ccmux.sessions.record import Landing, Session
from ccmux.system.git import Git
from ccmux.workflows import merge_errors, pre_merge, recover
from ccmux.workflows.candidates import Candidate, Options, Work, tested
from ccmux.worktrees import combine, fast_forward, heads, lineage, merge_hooks, rewrites, stacks, submodules

_MAX_OVERTAKEN = 5

Result = Literal["merged", "synced", "conflict", "failed", "skipped"]


@dataclass(frozen=True)
class Outcome:
    name: str
    result: Result
    commit: str | None = None
    target: str | None = None
    error: CcmuxError | None = None
    session: Work | None = None
    candidate: Candidate | None = None

    def as_json(self) -> dict[str, Any]:
        return {"name": self.name, "result": self.result, "commit": self.commit}


class _Step(NamedTuple):
    candidate: Candidate
    landing: Landing | None
    error: CcmuxError | None = None


class Orphaned(CcmuxError):
    def __init__(self, child: str, parent: str) -> None:
        super().__init__(f"{child} is stacked on {parent}, which did not land", "merge that first")


def land(settings: Config, candidates: Sequence[Candidate], reporter: Reporter, options: Options) -> list[Outcome]:
    """An outcome for each, in their order. One that can't land holds up no other, but for those stacked on it."""
    queues: dict[object, list[Candidate]] = {}
    for one in candidates:
        queues.setdefault((one.project.git_dir, one.target), []).append(one)
    outcomes: dict[Candidate, Outcome] = {}
    for waiting in queues.values():
        queue = _Queue(settings, waiting, reporter, options)
        try:
            with pre_merge.turn(settings, waiting[0].project, reporter) as tester:
                queue.work(tester)
        except CcmuxError as error:
            for one in queue.pending:
                queue.refuse(one, error)
        outcomes |= queue.outcomes
    return [outcomes[one] for one in candidates]


def trial(settings: Config, candidate: Candidate, reporter: Reporter) -> str:
    """The commit that it would make alone. No ref moves, and no hook runs."""
    queue = _Queue(settings, [candidate], reporter, Options("merge", verify=False))
    return queue.landing(candidate, queue.caught_up(queue.tip()), candidate.record).commit


class _Queue:
    """Those for one target."""

    def __init__(self, settings: Config, all: list[Candidate], reporter: Reporter, options: Options) -> None:
        self._all, self._reporter, self._options = all, reporter, options
        self.outcomes: dict[Candidate, Outcome] = {}
        self._project, self._target = all[0].project, all[0].target
        self._git = isolation.of(self._strictest(all)).git_at(self._project.repo)
        self._how = options.how or projects.options(settings, self._project.repo).merge
        if self._how == "merge" and self._git.maybe("config", "merge.ff") == "false":
            self._how = "no-ff"
        self._messages: dict[Candidate, str] = {}
        self._passed: set[tuple[str, bool]] = set()
        self._landed: list[Candidate] = []

    @property
    def pending(self) -> list[Candidate]:
        return [one for one in self._all if one not in self.outcomes]

    def tip(self) -> str:
        return self._git.run("rev-parse", "--verify", f"refs/heads/{self._target}")

    def work(self, tester: pre_merge.Tester) -> None:
        overtaken = 0
        while self.pending:
            start = self.tip()
            floor = self.caught_up(start)
            steps, error = self._tested(tester, start, floor, self._chain(floor))
            if self._move(start, steps):
                for step in steps:
                    if step.error:
                        self.refuse(step.candidate, step.error)
                if error:
                    raise error
            elif (overtaken := overtaken + (self.tip() != start)) == _MAX_OVERTAKEN:
                raise CcmuxError(f"{self._target} moved during each of {overtaken} tests", "merge when it is quieter")
        if lag := stacks.behind(self._git, self._target):
            self._reporter.note(lag)

    def refuse(self, one: Candidate, error: CcmuxError) -> None:
        is_conflict = isinstance(error, merge_errors.Conflict)
        self._finish(one, "conflict" if is_conflict else "skipped" if isinstance(error, Orphaned) else "failed", error)

    def _finish(self, one: Candidate, result: Result, error: CcmuxError | None, commit: str | None = None) -> None:
        self.outcomes[one] = Outcome(one.name, result, commit, self._target, error, one.session or one.remote, one)
        self._options.watch(one, result)

    # Making the commits

    def caught_up(self, start: str) -> str:
        """A session may build on teammates' commits that the target lacks. Those go first, as they are."""
        for one in self.pending:
            for commit in stacks.upstream_bases(one.record, self._git, one.commit, self._target):
                start = commit if self._git.is_ancestor(start, commit) else start
        return start

    def _chain(self, onto: str) -> list[_Step]:
        steps: list[_Step] = []
        batch, checkout = list(self._landed), fast_forward.TargetCheckout(self._strictest(self._all), self._target)
        for one in self.pending:
            try:
                for parent in self._all[: self._all.index(one)]:
                    if stacks.is_child(one.record, parent.record) and parent not in batch:
                        raise Orphaned(one.name, parent.name)
                landing = self.landing(one, onto, self._strictest([*batch, one]))
                checkout.require(onto, landing.commit)  # now, or it would waste a test and hold up the rest
            except CcmuxError as error:
                steps.append(_Step(one, None, error))
            else:
                steps.append(_Step(one, landing))
                batch.append(one)
                onto = landing.commit
        return steps

    def landing(self, one: Candidate, onto: str, strictest: Session) -> Landing:
        record, git = one.record, isolation.of(strictest).git_at(self._project.repo)
        commit = onto
        if not git.is_ancestor(one.commit, onto):
            sides = self._sides(one, git, onto)
            try:
                review = functools.partial(self._review, one, strictest)
                subject = f"Merge branch '{one.branch}' into {self._target}"
                commit = combine.combine(sides, self._how, subject, review)
            except combine.MergeConflict as conflict:
                if not lineage.contains(record, onto, one.commit):  # else someone has squashed or rebased it already
                    raise merge_errors.Conflict(record, self._target, self._step(one, onto), conflict.files) from None
            if not git.is_ancestor(one.commit, commit):
                rewrites.record(record.git_dir, git.run("rev-list", *sides.revisions).split(), commit)
        elif not lineage.has_committed(record, one.commit):
            raise CcmuxError(f"{one.name} has no commits to merge", f"to end it: ccmux close {one.name}")
        return Landing(lineage.began_at(record, one.commit), one.commit, self._target, commit)

    def _sides(self, one: Candidate, git: Git, onto: str) -> combine.Sides:
        """Only the candidate's own commits may be rewritten."""
        record, target = one.record, self._target
        sides = stacks.sides(record, git, one.commit, onto)
        if self._how not in ("squash", "rebase"):
            return sides
        if not all(git.is_ancestor(commit, onto) for commit in stacks.upstream_bases(record, git, one.commit, target)):
            raise CcmuxError(
                f"{one.name} builds on fetched commits that {target} lacks, and a {self._how} would rewrite them",
                f"pull them into {target} first, or merge with --no-ff",
            )
        since = lineage.fork_point(record, one.commit) if record.target != target else one.commit
        if since != one.commit and (others := git.run("rev-list", since, *sides.revisions[1:]).split()):
            left = f"{text.count(len(others), 'commit')} of {record.target or 'its base'}"
            self._reporter.note(f"{one.name} builds on {left}, which a {self._how} does not bring to {target}")
            return dataclasses.replace(sides, taken=[since, *sides.taken], bases=[since])
        return sides

    def _review(self, one: Candidate, strictest: Session, tree: str, parents: list[str], message: str) -> str:
        if one not in self._messages:  # the commit may be made several times, and the user is asked once
            message, edit = self._options.message or message, self._options.edit
            self._messages[one] = edit(f"The message for {one.name}", message) if edit else message
        message = self._messages[one].strip() + "\n"
        return merge_hooks.review(strictest, self._target, tree, parents, message) if self._options.verify else message

    def _step(self, one: Candidate, onto: str) -> str:
        """How its agent takes in the target."""
        sides = stacks.sides(one.record, self._git, one.commit, onto)
        if sides.bases or self._how == "rebase":
            return stacks.rebase_step(one.record, sides, self._target)
        return f"git merge {self._target}"

    @staticmethod
    def _strictest(batch: Sequence[Candidate]) -> Session:
        """The one whose isolation suits a commit with the work of all these."""
        return max(reversed(batch), key=lambda one: one.sandboxed).record

    # Testing them

    def _tested(
        self, tester: pre_merge.Tester, start: str, floor: str, steps: list[_Step]
    ) -> tuple[list[_Step], CcmuxError | None]:
        """The steps up to the first that fails, which is given its error. Or why none of the rest can land."""
        made = [(at, step.landing.commit) for at, step in enumerate(steps) if step.landing]
        news = {commit: at for at, commit in reversed(made) if commit != start}
        order = sorted(news, key=news.__getitem__)

        def test(commit: str, upto: int, label: str = "") -> pre_merge.Failure | None:
            batch = [step.candidate for step in steps[: upto + 1] if step.landing]
            sandboxed = any(one.sandboxed for one in (*self._landed, *batch))
            if not tester.commands or (commit, sandboxed) in self._passed:
                return None
            for one in self.pending:
                self._options.watch(one, "testing" if one in batch and not label else "in the queue")
            names = label or f"{self._target} with {text.some([one.name for one in batch])}"
            self._reporter.progress(f"Testing {names}…")
            sessions = [one.session for one in batch if one.session and not label]
            if not (failure := tested(tester, commit, [*self._landed, *batch], sessions, self._reporter)):
                self._passed.add((commit, sandboxed))
            return failure

        if not order or not (failure := test(order[-1], news[order[-1]])):
            return steps, None
        good, bad = -1, len(order) - 1
        while bad - good > 1:
            middle = (good + bad) // 2
            if found := test(order[middle], news[order[middle]]):
                bad, failure = middle, found
            else:
                good = middle
        at = news[order[bad]]
        if bad == 0 and (already := test(floor, at, f"{self._target} alone")):
            fix = "mend that first, or merge the session that mends it"
            problem = f"{self._target} was already failing, so nothing was merged: {already}"
            return steps[:at], CcmuxError(problem, f"{merge_errors.excerpt(already)}\n  {fix}")
        culprit = steps[at].candidate
        error = merge_errors.TestsFailed(culprit.name, self._target, self._step(culprit, (floor, *order)[bad]), failure)
        return [*steps[:at], _Step(culprit, None, error)], None

    # Moving the target

    def _move(self, start: str, steps: list[_Step]) -> bool:
        """False if the target or a session has changed meanwhile, so that the tests say nothing."""
        landings = {step.candidate: step.landing for step in steps if step.landing}
        if not landings:
            return self.tip() == start
        last, before = list(landings.values())[-1].commit, start
        with self._held(list(landings)) as lock:
            if self.tip() != start or self._drop_changed(list(landings)):
                return False
            for one, landing in landings.items():
                if one.session:
                    store.begin(one.session, Intent.MERGE, landing)
                    submodules.share_commits(one.session, self._git, before, landing.commit, self._reporter)
                if landing.commit == before:
                    self._reporter.note(f"{self._target} already had all the work of {one.name}")
                before = landing.commit
            if last != start:
                names = " ".join(one.name for one in landings)
                strictest = dataclasses.replace(self._strictest([*self._landed, *landings]), name=names)
                fast_forward.advance(strictest, self._target, start, last, lock, self._reporter)
            for one, landing in landings.items():
                self._finish(one, "merged", None, landing.commit)
            self._landed += landings
        return True

    @contextlib.contextmanager
    def _held(self, candidates: list[Candidate]) -> Iterator[int]:
        with contextlib.ExitStack() as stack:
            for session in (one.session for one in candidates if one.session):
                stack.enter_context(recover.locked(session, self._reporter))
            yield stack.enter_context(projects.locked(self._project.git_dir))

    def _drop_changed(self, candidates: list[Candidate]) -> bool:
        count = len(self.pending)
        for one in candidates:
            if not one.session:
                continue
            now = store.fresh(one.session)
            if now.phase is not Phase.OPEN:
                self.refuse(one, CcmuxError(f"{one.name} was closed while it was in the queue"))
            elif heads.git_in(now, now.admin_dir()).commit_of("HEAD") != one.commit:
                self.refuse(one, CcmuxError(f"{one.name} got new commits while preMerge ran", "merge it again"))
        return len(self.pending) < count
