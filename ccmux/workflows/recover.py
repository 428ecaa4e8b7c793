"""Finishing or undoing a step that has written its intent. It is the same whether it ended, failed or was killed."""

import contextlib
import dataclasses
from collections.abc import Iterator

from ccmux import config, isolation, paths, text, trash
from ccmux.agents import start, stop
from ccmux.errors import CcmuxError, NotFound
from ccmux.reporter import Reporter
from ccmux.sessions import names, projects, store
from ccmux.sessions.lifecycle import Intent, Phase
from ccmux.sessions.record import Landing, Session
from ccmux.system import locks, log
from ccmux.workflows import recover_create, rewind_job
from ccmux.worktrees import archive, extract, heads, lineage, relocation, stacks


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


def _settle(stale: Session, reporter: Reporter) -> Session | None:
    session = store.get(stale.id)
    if not session or not session.intent:
        return session
    if session.intent is Intent.CREATE:
        with projects.locked(session.git_dir):
            recover_create.settle_all(session.git_dir)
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
