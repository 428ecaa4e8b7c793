"""Merging a session into its target. The target moves in one step, or not at all."""

import functools

from ccmux import config_schema, isolation, paths, text
from ccmux.agents import project_commands, send, status, stop
from ccmux.config_schema import Config
from ccmux.errors import BadInput, CcmuxError, NotFound
from ccmux.reporter import Reporter
from ccmux.sessions import projects, store
from ccmux.sessions.lifecycle import Intent, Phase, State
from ccmux.sessions.record import Landing, Session
from ccmux.system.git import Git
from ccmux.workflows import close, recover
from ccmux.worktrees import changes, combine, fast_forward, heads, lineage, linked, merge_hooks
from ccmux.worktrees.combine import How

_GITLINK = "160000"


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
    reporter: Reporter,
    *,
    how: How = "merge",
    target: str | None = None,
    verify: bool = True,
) -> Landing:
    session = recover.recover(session, reporter) or session
    branch, tip = _ready(session, reporter)
    target = _target(session, target, branch)
    try:
        _test(settings, session, (branch, tip), target, how, reporter)
        with recover.locked(session, reporter) as session, projects.locked(session.git_dir) as lock:
            return _land(session, branch, tip, target, how, verify, lock, reporter)
    except combine.Clash as clash:
        raise Conflict(session, target, how, clash.files) from None


def hand_to_agent(session: Session, conflict: Conflict, reporter: Reporter) -> bool:
    """If the user agrees."""
    if agreed := reporter.confirm(f"Hand the conflict to the agent of {session.name}?", conflict.problem):
        send.send(session, conflict.prompt)
    return agreed


def close_after(settings: Config, session: Session, merged: Landing, reporter: Reporter) -> None:
    try:
        close.close(settings, session, reporter)
    except CcmuxError as error:
        problem = f"{session.name} is merged into {merged.target}, but still open: {error.problem}"
        raise CcmuxError(problem, error.fix) from None


def _ready(session: Session, reporter: Reporter) -> tuple[str, str]:
    """The branch to merge, and its commit."""
    if session.phase is not Phase.OPEN:
        raise CcmuxError(
            f"{session.name} is {status.read(session).state}, so it has no worktree to merge", "see: ccmux list -a"
        )
    admin_dir = linked.validate(session)
    now = status.read(session)
    if (doing := stop.busy(session, now)) and not stop.is_called_by_its_agent(session):
        raise CcmuxError(
            f"the agent of {session.name} {doing}",
            f"let it finish first: ccmux {'attach' if now.state is State.WAITING else 'wait'} {session.name}",
        )
    isolation.of(session).collect(reporter)
    head = heads.read(session, admin_dir)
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
    is_due = now.state is State.STARTING and (session.files.prompt.exists() or session.files.events.exists())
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
    settings: Config, session: Session, tested: tuple[str, str], target: str, how: How, reporter: Reporter
) -> None:
    commands = config_schema.commands(projects.options(settings, session.repo).pre_merge)
    if not commands:
        return
    sides = _sides(session, tested[1], target)
    if how != "rebase" and not lineage.contains(session, sides.target, sides.tip):
        combine.merged_tree(sides)  # a conflict should not wait for the tests
    for command in commands:
        if code := project_commands.run(session, command, reporter):
            raise CcmuxError(
                f"the preMerge command exited with status {code}: {command}", "nothing was merged; make it pass first"
            )
    if _ready(session, reporter) != tested:
        raise CcmuxError(f"{session.name} got new commits while preMerge ran", "nothing was merged; try again")


def _sides(session: Session, tip: str, target: str) -> combine.Sides:
    git = isolation.of(session).git_at(session.repo)
    now = git.run("rev-parse", "--verify", f"refs/heads/{target}")
    last = lineage.last_landing(session)
    if last and git.is_ancestor(last.commit, now) and git.is_ancestor(last.tip, tip):
        return combine.Sides(git, now, tip, None if git.is_ancestor(last.tip, now) else last.tip)
    return combine.Sides(git, now, tip, None)


def _land(
    session: Session, branch: str, tip: str, target: str, how: How, verify: bool, lock: int, reporter: Reporter
) -> Landing:
    sides, since = _sides(session, tip, target), lineage.began_at(session, tip)
    git, commit = sides.git, sides.target
    if git.is_ancestor(tip, sides.target):
        if not lineage.has_committed(session, tip):
            raise CcmuxError(f"{session.name} has no commits to merge", f"to end it: ccmux close {session.name}")
    else:
        if how == "merge" and git.maybe("config", "merge.ff") == "false":
            how = "no-ff"
        review = functools.partial(merge_hooks.review, session, target) if verify else None
        commit = _new_commit(session, sides, how, f"Merge branch '{branch}' into {target}", review)
    store.begin(session, Intent.MERGE, landing := Landing(since, tip, target, commit))
    if commit == sides.target:
        reporter.note(f"{target} already had all of its work")
    else:
        _share_submodule_commits(session, git, sides.target, commit, reporter)
        fast_forward.advance(session, target, sides.target, commit, lock)
    return landing


def _new_commit(session: Session, sides: combine.Sides, how: How, subject: str, review: combine.Review | None) -> str:
    """Or the target as it is, if an earlier squash or rebase left nothing to add."""
    try:
        return combine.combine(sides, how, subject, review)
    except combine.Clash:
        if lineage.contains(session, sides.target, sides.tip):
            return sides.target
        raise


def _share_submodule_commits(session: Session, git: Git, old: str, new: str, reporter: Reporter) -> None:
    """A worktree has its own clone of each submodule, and the target must not point at commits that only it has."""
    listed = git.entries("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new)
    for about, path in zip(listed[::2], listed[1::2], strict=True):
        _, mode, _, commit, _ = about.split(" ")
        source, destination = session.worktree / path, session.repo / path
        inner = mode == _GITLINK and (source / ".git").exists() and isolation.of(session).nested_git(source)
        if not inner or not inner.best_effort("rev-list", "-1", commit, "--not", "--remotes"):
            continue
        fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", str(source)]
        fetch.append(f"+{commit}:refs/ccmux/merged/{commit}")
        is_shared = (destination / ".git").exists() and Git(destination).best_effort(*fetch) is not None
        where = f"it is now in {paths.tilde(destination)}" if is_shared else "only this session has it"
        reporter.note(f"the submodule {path} is at a commit that was never pushed; {where}")
