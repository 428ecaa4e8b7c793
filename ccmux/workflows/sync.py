"""Bringing sessions up to date with their targets. All is worked out in the object store before anything changes."""

from collections.abc import Collection, Iterator, Sequence

from ccmux import isolation, text
from ccmux.agents import checkpointing
from ccmux.checkpoints.subpaths import with_parents
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError
from ccmux.reporter import Reporter
from ccmux.sessions.record import Session
from ccmux.system.git import Git
from ccmux.workflows import candidates, merge_errors, recover, rewind_job
from ccmux.workflows.merge_queue import Outcome
from ccmux.worktrees import changes, combine, fast_forward, rewrites, snapshot, stacks


def sync(settings: Config, sessions: Sequence[Session], reporter: Reporter) -> Iterator[Outcome]:
    """Parents before children. A note tells what was done to each."""
    for session in stacks.parents_first(sessions):
        try:
            with recover.locked(session, reporter) as session:
                target, commit = _sync(settings, session, reporter)
        except candidates.Busy as busy:
            yield Outcome(session.name, "skipped", error=busy, session=session)
        except merge_errors.Conflict as conflict:
            yield Outcome(session.name, "conflict", error=conflict, session=session)
        except CcmuxError as error:
            yield Outcome(session.name, "failed", error=error, session=session)
        else:
            yield Outcome(session.name, "synced", commit, target, session=session)


def _sync(settings: Config, session: Session, reporter: Reporter) -> tuple[str, str]:
    candidates.require_rest(session)  # first, as it may be in the middle of a rebase of its own
    branch, old = candidates.head_of(session, reporter)
    candidates.require_rest(session, old)
    target, git = stacks.target_of(session, branch), isolation.of(session).git()
    onto = git.run("rev-parse", "--verify", f"refs/heads/{target}")
    if git.is_ancestor(onto, old):
        reporter.note(f"{session.name} is up to date with {target}")
        new = old
    else:
        sides = stacks.sides(session, git, old, onto)
        how = "rebase" if _may_rewrite(sides, branch) else "merge"
        try:
            subject = f"Merge branch '{target}' into {branch}"
            new = combine.combine(sides, "rebase") if how == "rebase" else combine.take_in(sides, subject)
            if how == "rebase":
                rewrites.record(session.git_dir, git.run("rev-list", *sides.revisions).split(), new)
            _move(settings, session, branch, target, old, new, reporter)
        except combine.MergeConflict as conflict:
            step = stacks.rebase_step(session, sides, target) if how == "rebase" else f"git merge {target}"
            raise merge_errors.Conflict(session, target, step, conflict.files) from None
        isolation.of(session).collect(reporter)  # which hands the commits to a sandbox
        _tell(session, git, how, target, (old, onto, new), reporter)
    if lag := stacks.behind(git, target):
        reporter.note(lag)
    return target, new


def _may_rewrite(sides: combine.Sides, branch: str) -> bool:
    """Not what anyone else may have, nor a merge, whose conflicts would have to be resolved again."""
    git = sides.git
    if not (commits := git.run("rev-list", *sides.revisions)):
        return git.is_ancestor(sides.tip, sides.target) or not stacks.is_pushed(git, branch)
    is_shared = stacks.is_pushed(git, branch) or commits != git.run("rev-list", *sides.revisions, "--not", "--remotes")
    return not is_shared and not combine.has_merges(sides)


def _move(settings: Config, session: Session, branch: str, target: str, old: str, new: str, reporter: Reporter) -> None:
    git, uncommitted = isolation.of(session).git(), changes.uncommitted(session)
    arriving = git.changes("diff-tree", old, new)
    if ignored := sorted(fast_forward.displaced(git, arriving).difference(uncommitted)):  # git would not ask
        raise CcmuxError(
            f"the sync would overwrite {text.some(ignored)}, which git ignores in {session.name}; nothing changed",
            "move that away first",
        )
    with snapshot.scratch(session.git_dir) as scratch:
        staged = files = (old, new)
        if overlaps := _overlap(uncommitted, arriving):
            staged = (tree := git.run("write-tree"), combine.carried(git, tree, old, new))
            files = (tree := scratch.tree_at(git), combine.carried(scratch.seen_by(git), tree, old, new))
        candidates.require_rest(session, old)
        with rewind_job.whole_or_undone(settings, session, f"sync with {target}", new, reporter):
            if overlaps:  # so that what is staged stays apart. git refuses if a file has changed meanwhile
                with snapshot.spare_index(scratch.seen_by(git)) as spare:
                    spare.run("read-tree", "--reset", "-i", files[0])
                    _switch(spare, "-u", *files)
            _switch(git, "-i" if overlaps else "-u", *staged)
            # The reflog's word for a move that is no work of the session's own.
            git.run("update-ref", "-m", f"reset: ccmux sync with {target}", f"refs/heads/{branch}", new, old)
    if overlaps and git.maybe("config", "--type=bool", "core.sparseCheckout") == "true":
        git.best_effort("sparse-checkout", "reapply")


def _switch(git: Git, how: str, before: str, after: str) -> None:
    git.attempt("update-index", "-q", "--ignore-submodules", "--refresh")
    git.run("read-tree", "-m", how, "--no-recurse-submodules", before, after)


def _overlap(paths: Collection[str], others: Collection[str]) -> bool:
    """Whether one of the paths is one of the others, or lies above or below one."""
    return not with_parents(paths).isdisjoint(others) or not with_parents(others).isdisjoint(paths)


def _tell(session: Session, git: Git, how: str, target: str, commits: tuple[str, str, str], reporter: Reporter) -> None:
    old, onto, new = commits
    count = text.count(int(git.run("rev-list", "--count", "--no-merges", f"{old}..{onto}")), "commit")
    changed = list(git.changes("diff-tree", old, new))
    reporter.note(f"{session.name} took in {count} of {target}, by a {how}")
    if moved := [path for path in changed if (session.worktree / path / ".git").exists()]:
        reporter.note(f"the submodule {text.some(moved)} has moved; in the worktree, run: git submodule update")
    checkpointing.tell_agent(
        session,
        f"The user brought your branch up to date with {target} by a {how}, from {old[:12]} to {new[:12]}. Uncommitted "
        f"work was kept. Files that changed, and that you should read again before you edit them: "
        f"{merge_errors.inert(text.one_line(text.some(changed, 50))) or 'none'}.",
    )
