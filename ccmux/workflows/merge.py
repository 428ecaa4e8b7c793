"""Merging a session into its target. The target moves in one step, or not at all."""

import dataclasses
import functools
from collections.abc import Callable
from dataclasses import dataclass

from ccmux import config_schema, paths, text
from ccmux.agents import project_commands, status, stop
from ccmux.config_schema import Config
from ccmux.errors import BadInput, CcmuxError, NotFound
from ccmux.sessions import projects
from ccmux.sessions.store import Session
from ccmux.system.git import Git
from ccmux.workflows import close
from ccmux.worktrees import changes, combine, fast_forward, heads, lineage, linked, merge_hooks
from ccmux.worktrees.combine import How

_GITLINK = "160000"


@dataclass(frozen=True)
class Merged:
    target: str
    commit: str
    notes: list[str]


class Conflict(CcmuxError):
    def __init__(self, session: Session, target: str, how: How, files: list[str]) -> None:
        step = f"git {'rebase' if how == 'rebase' else 'merge'} {target}"
        super().__init__(
            f"{session.name} conflicts with {target} in {text.some(files, 20) or 'a renamed folder'}; nothing changed",
            f"resolve that with `{step}` in {paths.tilde(session.worktree)}",
        )
        self.files = files
        self.prompt = (
            f"Your branch conflicts with {target} in: {text.one_line(text.some(files, 50))}. Run `{step}` in this "
            "worktree, resolve the conflicts so that the intent of both sides is kept, run the tests, and commit. "
            f"Do not change {target} itself."
        )


def merge(
    settings: Config,
    session: Session,
    show: Callable[[str], None],
    *,
    how: How = "merge",
    target: str | None = None,
    keep: bool = False,
    verify: bool = True,
) -> Merged:
    session = close.mended(session)
    branch, tip = _ready(session, show)
    target = _target(session, target, branch)
    try:
        _test(settings, session, (branch, tip), target, how, show)
        with projects.locked(session.git_dir) as lock:
            merged = _land(session, branch, tip, target, how, verify, lock)
    except combine.Clash as clash:
        raise Conflict(session, target, how, clash.files) from None
    if keep:
        return merged
    return dataclasses.replace(merged, notes=merged.notes + close_after(settings, session, merged, show))


def close_after(settings: Config, session: Session, merged: Merged, show: Callable[[str], None]) -> list[str]:
    try:
        return close.close(settings, session, show).notes
    except CcmuxError as error:
        problem = f"{session.name} is merged into {merged.target}, but still open: {error.problem}"
        raise CcmuxError(problem, error.fix) from None


def _ready(session: Session, show: Callable[[str], None]) -> tuple[str, str]:
    """The branch to merge, and its commit."""
    if session.phase != "open":
        raise CcmuxError(f"{session.name} is {session.phase}, so it has no worktree to merge", "see: ccmux list -a")
    own = linked.validate(session)
    now = status.read(session)
    if (doing := stop.busy(session, now)) and not stop.is_called_by_its_agent(session):
        raise CcmuxError(
            f"the agent of {session.name} {doing}",
            f"let it finish first: ccmux {'attach' if now.state == 'waiting' else 'wait'} {session.name}",
        )
    for note in linked.collect(session):
        show(note)
    head = heads.read(session, own)
    if head.operation:
        raise CcmuxError(f"{session.name} is in the middle of {head.operation}", "finish or abort it first")
    if dirty := changes.uncommitted(session):
        raise CcmuxError(
            f"{session.name} has {text.count(len(dirty), 'uncommitted file')} ({text.some(dirty)})",
            f'commit them, or ask the agent to: ccmux send {session.name} "Commit your work"',
        )
    if not head.branch or not head.commit:
        raise CcmuxError(f"{session.name} is not on a branch with commits", "put its work on one: git switch -c NAME")
    # Claude Code takes the prompt's file, and then reports that it works. One without hooks does neither, but commits.
    is_due = now.state == "starting" and (session.files.prompt.exists() or session.files.events.exists())
    if is_due and not lineage.has_committed(session, head.commit):
        raise CcmuxError(
            f"the agent of {session.name} is still starting", f"let it finish first: ccmux wait {session.name}"
        )
    return head.branch, head.commit


def _target(session: Session, asked: str | None, branch: str) -> str:
    target, known = asked or session.target, heads.git_in(session).branches()
    if not target:
        raise CcmuxError(f"{session.name} did not start from a branch", "name the one to merge into with --target")
    if target not in known:
        raise NotFound(
            f"{paths.tilde(session.repo)} has no branch {target}",
            text.did_you_mean(target, known) or "name the one to merge into with --target",
        )
    if target == branch:
        raise BadInput(f"{session.name} is on {target} itself", "name another branch with --target")
    return target


def _test(
    settings: Config, session: Session, tested: tuple[str, str], target: str, how: How, show: Callable[[str], None]
) -> None:
    commands = config_schema.commands(projects.options(settings, session.repo).pre_merge)
    if not commands:
        return
    sides = _sides(session, tested[1], target)
    if how != "rebase" and not lineage.contains(session, sides.target, sides.tip):
        combine.merged_tree(sides)  # a conflict should not wait for the tests
    for command in commands:
        if code := project_commands.run(session, command, show):
            raise CcmuxError(
                f"the preMerge command exited with status {code}: {command}", "nothing was merged; make it pass first"
            )
    if _ready(session, show) != tested:
        raise CcmuxError(f"{session.name} got new commits while preMerge ran", "nothing was merged; try again")


def _sides(session: Session, tip: str, target: str) -> combine.Sides:
    git = linked.git_at(session, session.repo)
    now = git.run("rev-parse", "--verify", f"refs/heads/{target}")
    last = lineage.last_landing(session)
    if last and git.is_ancestor(last.commit, now) and git.is_ancestor(last.tip, tip):
        return combine.Sides(git, now, tip, None if git.is_ancestor(last.tip, now) else last.tip)
    return combine.Sides(git, now, tip, None)


def _land(session: Session, branch: str, tip: str, target: str, how: How, verify: bool, lock: int) -> Merged:
    sides, since = _sides(session, tip, target), lineage.fork_point(session, tip)
    git, commit, notes = sides.git, sides.target, []
    if git.is_ancestor(tip, sides.target):
        if not lineage.has_committed(session, tip):
            raise CcmuxError(f"{session.name} has no commits to merge", f"to end it: ccmux close {session.name}")
    else:
        if how == "merge" and git.maybe("config", "merge.ff") == "false":
            how = "no-ff"
        review = functools.partial(merge_hooks.review, session, target) if verify else None
        commit = _new_commit(session, sides, how, f"Merge branch '{branch}' into {target}", review)
    if commit == sides.target:
        notes.append(f"{target} already had all of its work")
    else:
        notes += _share_submodule_commits(session, git, sides.target, commit)
        fast_forward.advance(session, target, sides.target, commit, lock)
    lineage.record(session, lineage.Landing(since, tip, target, commit))
    return Merged(target, commit, notes)


def _new_commit(session: Session, sides: combine.Sides, how: How, subject: str, review: combine.Review | None) -> str:
    """Or the target as it is, if an earlier squash or rebase left nothing to add."""
    try:
        return combine.combine(sides, how, subject, review)
    except combine.Clash:
        if lineage.contains(session, sides.target, sides.tip):
            return sides.target
        raise


def _share_submodule_commits(session: Session, git: Git, old: str, new: str) -> list[str]:
    """A worktree has its own clone of each submodule, and the target must not point at commits that only it has."""
    listed = git.entries("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new)
    notes = []
    for about, path in zip(listed[::2], listed[1::2], strict=True):
        _, mode, _, commit, _ = about.split(" ")
        source, destination = session.worktree / path, session.repo / path
        if mode != _GITLINK or session.sandboxed or not (source / ".git").exists():
            continue
        if not Git(source).maybe("rev-list", "-1", commit, "--not", "--remotes"):
            continue
        fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", str(source)]
        fetch.append(f"+{commit}:refs/ccmux/merged/{commit}")
        is_shared = (destination / ".git").exists() and Git(destination).maybe(*fetch) is not None
        where = f"it is now in {paths.tilde(destination)}" if is_shared else "only this session has it"
        notes.append(f"the submodule {path} is at a commit that was never pushed; {where}")
    return notes
