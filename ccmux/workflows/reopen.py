"""Undoing a close."""

import dataclasses
import itertools
import os
from pathlib import Path

import msgspec

from ccmux import isolation, paths, text, trash
from ccmux.agents import conversations, start, status
from ccmux.claude import program
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError, NotFound, Taken
from ccmux.reporter import Reporter
from ccmux.sessions import ending, names, ports, projects, store
from ccmux.sessions.lifecycle import Intent, Phase
from ccmux.sessions.record import Session
from ccmux.system import files, trees
from ccmux.workflows import recover, restore
from ccmux.worktrees import archive, extract, furnishing, heads, linked, relocation
from ccmux.worktrees.branches import Start


def reopen(
    settings: Config, session: Session, reporter: Reporter, *, name: str | None = None, conversation: str | None = None
) -> Session:
    """Bring back the worktree and the window, under another `name` if one is given."""
    program.find()
    if name is not None:
        names.check(name)
    isolation.of(session).check(settings)
    with recover.locked(session, reporter) as closed:
        _check(closed, item := trash.get(closed.id))
        restore.check_conversation_is_in_reach(closed)
        with projects.locked(closed.git_dir) as lock:
            session = _bring_back(settings, closed, name or closed.name, item, lock, reporter)
        git = isolation.of(session).git()
        git.attempt("update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh")
    try:
        if not item and not session.adopted:
            furnishing.furnish(session, git, furnishing.sources(session.repo), reporter)
        elif item and item.meta["left_out"]:
            furnishing.add_dependencies(session, git, furnishing.sources(session.repo), reporter)
    except CcmuxError as error:  # the work is back, and a window matters more
        reporter.note(f"nothing was copied from the main checkout: {text.one_line(str(error))}")
    isolation.of(session).collect(reporter)
    if conversation:
        status.make_current(session.files, conversation)
    if (last := ending.of(session)).had_transcript and not conversations.current_file(session):
        summary = f"; its handoff is {paths.tilde(last.handoff_file)}" if last.handoff_file else ""
        reporter.note(conversations.GONE + summary)
    try:
        start.start(settings, session, reporter)
    except CcmuxError as error:
        raise CcmuxError(
            f"the worktree of {session.name} is back, but it has no window: {error.problem}",
            f"{error.fix or 'mend that'}; then: ccmux restore {session.name}",
        ) from None
    return store.fresh(session)


def _check(session: Session, item: trash.Item | None) -> None:
    if not session.is_closed:
        raise Taken(f"{session.name} is not closed", f"go to it: ccmux attach {session.name}")
    if session.phase is Phase.CANCELLED:
        raise CcmuxError(f"{session.name} never started", "deliver its issue again, or add the label again")
    if item and item.kind == trash.DAMAGED:
        raise CcmuxError(
            f"the trash's record of {session.name} is damaged",
            f"move {paths.tilde(item.folder)} elsewhere, reopen it to get its commits, and copy its files back",
        )
    if not session.git_dir.is_dir():
        has_files = item and (item.folder / archive.FILES).is_dir()
        copy = f"; or copy its files from {paths.tilde(item.folder / archive.FILES)}" if item and has_files else ""
        raise NotFound(f"the repository of {session.name} is gone", f"put it back at {paths.tilde(session.repo)}{copy}")


def _bring_back(
    settings: Config, closed: Session, name: str, item: trash.Item | None, lock: int, reporter: Reporter
) -> Session:
    session = dataclasses.replace(closed, name=name, intent=Intent.REOPEN)
    if name != closed.name and not closed.adopted:
        session = dataclasses.replace(session, worktree=closed.shelf / name, kept_shelf="")
    _require_place(session, store.claimed())
    store.begin(closed, Intent.REOPEN)
    if not session.adopted:
        if item and (item.folder / archive.GIT).is_dir():
            session = _unpack(session, item, reporter)
        else:
            session = _check_out(session, item, lock, reporter)
        if not item or item.meta["left_out"] or not (item.folder / archive.FILES).is_dir():
            session.files.set_up.unlink(missing_ok=True)
    with store.claiming() as claim:
        _require_place(session, claim.others)
        from_its_own = msgspec.structs.replace(settings.ports, start=closed.port)
        port = ports.free_block(from_its_own, (other.port for other in claim.others))
        session = claim.save(store.moved(dataclasses.replace(session, port=port), Intent.REOPEN))
    relocation.move_back(session)
    relocation.note_shelf(session)
    if item and item.meta["left_out"]:
        reporter.note(f"not saved, as they can be rebuilt: {text.some(item.meta['left_out'])}")
    if port != closed.port:
        reporter.note(f"its ports were taken, so CCMUX_PORT is now {port} instead of {closed.port}")
    return session


def _require_place(session: Session, others: list[Session]) -> None:
    fix = f"reopen it under another name: ccmux reopen {session.name} --as NEW_NAME"
    for other in others:
        if other.worktree.is_relative_to(session.worktree) or session.worktree.is_relative_to(other.worktree):
            raise Taken(f"the open session {other.name} has the place of {session.name}", fix)
        if other.git_dir == session.git_dir and session.name in (other.name, other.group):
            raise Taken(f"there is a newer session {other.name}", fix)
    if session.adopted:  # it stayed where it was
        linked.validate(session)
        return
    place = session.worktree
    if linked.is_in_the_way(place):
        raise Taken(f"{paths.tilde(place)} already exists", f"move it away, or {fix}")
    if session.admin_dir():
        raise Taken(f"git knows of another worktree at {paths.tilde(place)}", f"run `git worktree prune`, or {fix}")


def _unpack(session: Session, item: trash.Item, reporter: Reporter) -> Session:
    """Rebuild both folders in their temporary place, as they were saved."""
    admin_dir, git = relocation.git_dir(session), heads.git_in(session)
    extract.objects(git, item)
    admin_dir.parent.mkdir(exist_ok=True)
    trees.copy(item.folder / archive.GIT, admin_dir)
    if (damaged := admin_dir / archive.DAMAGED_INDEX).exists():
        damaged.unlink()
        heads.git_in(session, admin_dir).run("read-tree", item.meta["commit"] or "--empty")
        reporter.note("its index was damaged, so it has a new one, with nothing staged")
    if (item.folder / archive.FILES).is_dir():
        extract.worktree(session, item, relocation.worktree(session), reporter)
    else:
        relocation.worktree(session).mkdir(parents=True)
        inside = heads.git_in(session, admin_dir).with_options("-C", str(relocation.worktree(session)), "--work-tree=.")
        inside.run("checkout-index", "--all")
    was = item.meta["branch"]
    for branch, commit in item.meta["tips"].items():
        if branch != was and not git.tip(branch):
            git.run("branch", "--no-track", "--", branch, commit)
    now = _branch_at(session, was, item.meta["tips"].get(was), reporter)
    if now == was:
        return session
    if not item.meta["detached"]:
        heads.git_in(session, admin_dir).run("symbolic-ref", "HEAD", f"refs/heads/{now}")
    for file in filter(Path.is_file, (admin_dir / name for name in heads.RETURN_FILES)):
        files.write(file, file.read_bytes().replace(os.fsencode(f"{was}\n"), os.fsencode(f"{now}\n")), 0o644)
    return dataclasses.replace(session, branch=now, owns_branch=True)


def _check_out(session: Session, item: trash.Item | None, lock: int, reporter: Reporter) -> Session:
    """Make a new worktree in the temporary place, for a session that has only commits, and perhaps files, left."""
    git, last = heads.git_in(session), ending.of(session).commit
    commit = (last and git.commit_of(last)) or git.tip(session.branch)
    if not item:
        commit = git.tip(session.branch) or commit
        reporter.note("the trash no longer has it, so only its commits are back")
    commit = commit or git.tip(session.target or "") or git.commit_of(session.base)
    if not commit:
        raise NotFound(f"no commit of {session.name} is left", f"start afresh: ccmux new {session.name}")
    branch = _branch_at(session, session.branch, commit, reporter)
    session = dataclasses.replace(session, branch=branch, owns_branch=session.owns_branch or branch != session.branch)
    staged = dataclasses.replace(session, worktree=relocation.worktree(session))
    linked.register(staged, Start(branch, False, commit, session.target), lock)
    linked.check_out(staged, lock)
    linked.run_hook(staged, commit, lock)
    relocation.move_aside(session, None, linked.validate(staged))
    (staged.worktree / ".git").unlink()
    if item and (item.folder / archive.FILES).is_dir():
        trees.remove(staged.worktree)
        extract.worktree(session, item, staged.worktree, reporter)
    return session


def _branch_at(session: Session, wanted: str, commit: str | None, reporter: Reporter) -> str:
    """A branch that is at the commit and free to check out. No branch is ever moved."""
    git = heads.git_in(session)
    known, busy = git.branches(), {*heads.checkouts(session), *heads.being_rewritten(session)}
    ours = names.BRANCH_PREFIX + session.name
    spare = (f"{ours.replace('/', '-')}-reopened{number or ''}" for number in itertools.count())
    for branch in itertools.chain([wanted, ours, f"{ours}-reopened"], spare):
        clashes = any(f"{other}/".startswith(f"{branch}/") or branch.startswith(f"{other}/") for other in known)
        if branch in busy or (clashes and (not commit or known.get(branch) != commit)):
            continue
        if commit and not clashes:
            git.run("branch", "--no-track", "--", branch, commit)
        break
    if branch != wanted:
        reporter.note(f"the branch {wanted} has moved or is in use, so the session is now on {branch}")
    return branch
