"""Finishing or undoing a step that has written its intent. It is the same whether it ended, failed or was killed."""

import contextlib
import dataclasses
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from ccmux import config, isolation, paths, text, trash
from ccmux.agents import start, stop
from ccmux.checkpoints.artifacts import made_by_tool
from ccmux.errors import CcmuxError, NotFound
from ccmux.reporter import Reporter
from ccmux.sessions import names, projects, store
from ccmux.sessions.lifecycle import Intent, Phase
from ccmux.sessions.record import Landing, Session
from ccmux.system import locks, log, trees
from ccmux.system.git import Git
from ccmux.workflows import rewind_job
from ccmux.worktrees import archive, extract, heads, ignored_copies, lineage, linked, relocation, stacks


@contextlib.contextmanager
def locked(session: Session, reporter: Reporter) -> Iterator[Session]:
    """The session, whole and ours alone. A step that is begun in the block is finished or undone as the block ends."""
    with locks.held(session.files.lock):
        if not (now := _settle(session, reporter)):
            raise NotFound(f"the start of {session.name} was cut short, and is now undone", "start it again")
        try:
            yield now
        except BaseException:
            with log.suppress(CcmuxError, OSError):  # the intent stays, for the next command
                _settle(session, reporter)
            raise
        _settle(session, reporter)


def recover(session: Session, reporter: Reporter) -> Session | None:
    """The session as it is once no step is under way. None if its creation was undone."""
    if session.intent is Intent.CREATE:  # its lock would make a folder for a session that may be gone
        return _settle(session, reporter)
    with locks.held(session.files.lock):
        return _settle(session, reporter)


def abandoned() -> list[Session]:
    """The sessions with a step whose process has died."""
    return [
        session
        for session in store.unfinished()
        if not locks.is_held(projects.lock(session.git_dir) if session.intent is Intent.CREATE else session.files.lock)
    ]


def everything(reporter: Reporter) -> None:
    for session in abandoned():
        try:
            recover(session, reporter)
        except (CcmuxError, OSError) as error:
            reporter.note(f"the {session.intent} of {session.name} was cut short, and can't be mended yet: {error}")


def creations(git_dir: Path) -> None:
    """The caller holds the project's lock, so whoever was making a session of it is gone."""
    for session in store.unfinished():
        if (session.intent, session.git_dir) == (Intent.CREATE, git_dir):
            # Once the launcher has reported, the session is whole, even if its creator died before it could say so.
            if session.files.status.exists() or _was_worked_in(session):
                _finish_checkout(session)
                finish_creation(session)
            else:
                undo_creation(session)


def finish_creation(session: Session) -> Session:
    relocation.note_shelf(session)
    return store.update(session, lambda now: dataclasses.replace(store.moved(now, Intent.CREATE), intent=None))


def undo_creation(session: Session) -> None:
    start.abort(session)
    if not session.adopted and (admin_dir := session.admin_dir()):
        # By hand, because `git worktree remove` refuses one that is only half checked out.
        shutil.rmtree(session.worktree, ignore_errors=True)
        shutil.rmtree(admin_dir)
        isolation.of(session).release()
    relocation.remove_empty_folders(session)
    if session.owns_branch and session.git_dir.exists():
        (session.git_dir / "refs/heads" / f"{session.branch}.lock").unlink(missing_ok=True)
        Git(session.repo).best_effort("update-ref", "-d", f"refs/heads/{session.branch}", session.base)
    shutil.rmtree(session.files.folder, ignore_errors=True)
    if session.phase is Phase.QUEUED:
        store.save(dataclasses.replace(session, intent=None, base="", owns_branch=False, port=0))
    else:
        store.forget(session)


def _settle(stale: Session, reporter: Reporter) -> Session | None:
    session = store.get(stale.id)
    if not session or not session.intent:
        return session
    if session.intent is Intent.CREATE:
        with projects.locked(session.git_dir):
            creations(session.git_dir)
        return store.get(session.id)
    if session.intent is Intent.MERGE:
        _note_landing(session)
    elif session.intent is Intent.RENAME:
        _finish_rename(session)
    elif session.intent is Intent.REWIND:
        rewind_job.resume(config.load(), session, reporter)
    elif session.phase is Phase.OPEN:
        _put_in_place(session, reporter)
    elif not _tidy_closed(session, reporter):
        return session
    return store.end(session)


def _note_landing(session: Session) -> None:
    with projects.locked(session.git_dir):  # a fast-forward outlives a killed merge, and holds this until it ends
        landing, git = session.landing, heads.git_in(session)
        tip = landing and session.git_dir.is_dir() and git.tip(landing.target)
        if landing and tip and git.is_ancestor(landing.commit, tip):
            stacks.record_landing(session, landing)


def _finish_rename(session: Session) -> None:
    git, renamed = heads.git_in(session), names.BRANCH_PREFIX + session.name
    if session.owns_branch and not git.tip(session.branch) and git.tip(renamed):
        session = store.update(session, lambda now: dataclasses.replace(now, branch=renamed))
    start.follow_rename(session)


def _put_in_place(session: Session, reporter: Reporter) -> None:
    """Undo a close, or finish a reopen."""
    with projects.locked(session.git_dir):
        if relocation.is_used(session) and (item := trash.get(session.id)) and session.git_dir.is_dir():
            extract.objects(heads.git_in(session), item)  # `git gc` may have run since
        relocation.move_back(session)
    archive.withdraw(session, reporter)


def _tidy_closed(session: Session, reporter: Reporter) -> bool:
    """Finish a close, or undo a reopen. Returns whether all went well."""
    from ccmux.integrations import handoffs, obsidian  # they load the history index, which only a close needs

    try:
        relocation.clear(session, reporter)
        with projects.locked(session.git_dir):
            relocation.remove_empty_folders(session)
            isolation.of(session).release()
            if session.intent is Intent.CLOSE and session.git_dir.is_dir():
                _settle_branch(session, reporter)
        if session.intent is Intent.CLOSE and (note := handoffs.publish(session)):
            reporter.note(f"handoff: {paths.tilde(note)}")
            obsidian.send_handoff(config.load(), note, reporter)
    except (CcmuxError, OSError) as error:
        reporter.note(f"could not tidy up ({text.one_line(str(error))}); ccmux prune tries again")
        return False
    finally:
        stop.close_window(session)
    return True


def _settle_branch(session: Session, reporter: Reporter) -> None:
    git, branch = heads.git_in(session), session.branch
    if not (tip := git.tip(branch)):
        return
    last = lineage.last_landing(session)
    target = last.target if last and last.tip == tip else session.target
    into = lineage.merged_into(session, tip, target)
    is_news = tip != session.base and not (last and last.tip == tip)
    if into and target and is_news and not lineage.only_caught_up(git, branch):  # someone else has merged it
        stacks.record_landing(session, Landing(session.base, tip, target, lineage.target_tips(git, target)[into]))
    wanted = any(branch in (one.branch, one.target) for one in store.claimed() if one.git_dir == session.git_dir)
    if not session.owns_branch or branch == target or wanted:
        reporter.note(f"kept the branch {branch}")
    elif not into:
        reporter.note(f"kept the branch {branch}" + (f", which is not merged into {target}" if target else ""))
    # git refuses if any checkout has the branch, or is rebasing it.
    elif git.tip(branch) != tip or git.attempt("branch", "--quiet", "-D", "--", branch).code:
        reporter.note(f"kept the branch {branch}, which is in use")
    else:
        why = "has no commits" if tip == session.base else f"is merged into {into}"
        reporter.note(f"deleted the branch {branch}, which {why}")


def _was_worked_in(session: Session) -> bool:
    """Someone may have found the stray worktree and used it."""
    try:
        admin_dir = linked.validate(session)
    except linked.InvalidWorktree:
        return False
    git = isolation.of(session).git()
    # git writes the index when the checkout is complete. Before that, every file looks changed.
    if (admin_dir / "index").exists() and (
        git.commit_of("HEAD") != session.base or git.run("status", "--porcelain", "--untracked-files=normal")
    ):
        return True

    tracked = {".git", *heads.git_in(session).entries("ls-tree", "-r", "-z", "--name-only", session.base)}

    def skip(path: str, found: os.stat_result) -> bool:
        return path in tracked or (stat.S_ISDIR(found.st_mode) and made_by_tool(session.worktree / path))

    others = [entry for entry in trees.walk(session.worktree, skip) if stat.S_ISREG(entry[1].st_mode)]
    return len(ignored_copies.among(session, others)) < len(others)


def _finish_checkout(session: Session) -> None:
    """If git was killed too. No file that is there is overwritten."""
    if (admin_dir := session.admin_dir()) and not (admin_dir / "index").exists():
        for name in ("index.lock", "locked"):
            (admin_dir / name).unlink(missing_ok=True)
        isolation.of(session).git().run("read-tree", "HEAD")
        isolation.of(session).git().attempt("checkout-index", "--all", "--quiet")
