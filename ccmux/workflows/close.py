"""Closing a session, so that `reopen` can undo it.

Everything is saved before anything is removed, and one write to the session's record decides the close. Up to that
write, a failure leaves the session open and whole. What follows it only tidies up, and can be done again.
"""

import contextlib
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ccmux import paths, text, trash
from ccmux.agents import project_commands, stop
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError
from ccmux.integrations import handoffs, obsidian
from ccmux.sessions import ending, projects, store
from ccmux.sessions.store import Session
from ccmux.system import files, locks
from ccmux.workflows import create
from ccmux.worktrees import archive, changes, heads, lineage, linked, relocation

Show = Callable[[str], None]


@dataclass(frozen=True)
class Closed:
    session: Session
    notes: list[str]


class Unsaved(CcmuxError):
    """A refusal that `force` overrules."""


@dataclass(frozen=True)
class Remains:
    """Which of a session's two folders exist."""

    worktree: Path | None
    own: Path | None  # its git dir


def close(settings: Config, session: Session, show: Show, *, force: bool = False, handoff: bool = True) -> Closed:
    if session.phase == "queued":  # a start that was killed half way goes back to the queue
        create.clear_up(projects.of(session))
    with relocation.turn(session):
        with projects.locked(session.git_dir):
            session = store.fresh(session)
            if session.phase == "creating":  # its start began, and was killed, since we looked
                raise CcmuxError(f"the start of {session.name} was cut short just now", "close it again")
            if session.phase == "queued":
                return Closed(store.update(session, phase="closed", closed_at=time.time()), [])
            if session.phase == "open":
                relocation.mend(session)
        notes: list[str] = []
        if session.phase == "open":
            session = _close(settings, session, show, force, handoff, notes)
        if is_unfinished(session):
            notes += finish(settings, session, show)
    return Closed(session, notes)


def mended(session: Session) -> Session:
    """The session as it is now, with its worktree in place even if a close or a reopen was killed."""
    if relocation.is_used(session):
        with relocation.turn(session), projects.locked(session.git_dir):
            session = store.fresh(session)
            if session.phase == "open":
                relocation.mend(session)
    return session


def remains(session: Session) -> Remains:
    """Refuses a folder that is not the session's worktree."""
    if not os.path.lexists(session.worktree):
        return Remains(None, linked.registration(session))
    try:
        return Remains(session.worktree, linked.validate(session))
    except linked.InvalidWorktree:
        own = None if session.worktree.is_symlink() else linked.target_of(session.worktree / ".git", "gitdir: ")
        is_orphan = own and own.parent == session.git_dir / "worktrees" and not own.exists()
        if not is_orphan or session.git_dir.is_relative_to(session.worktree):
            raise
        return Remains(session.worktree, None)


def check(session: Session, left: Remains) -> None:
    """Refuse what a plain close should not take by surprise."""
    anyway = f"close anyway and keep a copy: ccmux close -f {session.name}"
    if not left.own:
        if left.worktree:
            raise Unsaved(
                f"the repository of {session.name} is gone, or has forgotten its worktree",
                f"if it was moved, put it back at {paths.tilde(session.repo)}; or {anyway}",
            )
        return
    if (left.own / "locked").exists():
        raise Unsaved(f"the worktree of {session.name} is locked", f"run `git worktree unlock` on it, or {anyway}")
    if not left.worktree:
        return
    head = heads.read(session, left.own)
    if head.operation:
        raise Unsaved(f"{session.name} is in the middle of {head.operation}", f"finish it, or {anyway}")
    if dirty := changes.uncommitted(session):
        raise Unsaved(
            f"{session.name} has {text.count(len(dirty), 'uncommitted file')} ({text.some(dirty)})",
            f"commit them, or {anyway}",
        )
    if not head.branch and heads.is_stray(session, head.commit):
        raise Unsaved(
            f"{session.name} has commits on a detached HEAD", f"put them on a branch with `git switch -c`, or {anyway}"
        )


def is_unfinished(session: Session) -> bool:
    return session.phase == "closed" and (
        _marker(session).exists() or relocation.is_used(session) or locks.is_held(session.files.alive)
    )


def finish(settings: Config, session: Session, show: Show) -> list[str]:
    """Tidy up after a close that is decided. The caller has the session's turn. Returns what to tell the user."""
    notes = []
    try:
        notes += relocation.clear(session)
        with projects.locked(session.git_dir):
            relocation.remove_empty_folders(session)
            linked.release(session)
            if _marker(session).exists() and session.git_dir.is_dir():
                notes += _settle_branch(session)
        if _marker(session).exists() and (note := handoffs.publish(session)):
            notes.append(f"handoff: {paths.tilde(note)}")
            notes += obsidian.send_handoff(settings, note, show)
        _marker(session).unlink(missing_ok=True)
    except (CcmuxError, OSError) as error:
        notes.append(f"could not tidy up ({text.one_line(str(error))}); ccmux prune tries again")
    finally:
        stop.close_window(session)
    return notes


def _close(settings: Config, session: Session, show: Show, force: bool, handoff: bool, notes: list[str]) -> Session:
    left = remains(session)
    if not force:
        _collect(session, force, closing=False)
        check(session, left)
    if trash.get(session.id):  # from a close that was killed
        for note in archive.withdraw(session):
            show(note)
    if stop.end_processes(session) and not force:
        _collect(session, force, closing=False)
        check(session, left)  # the agent may have written more before it ended
    try:
        saved = None
        if left.worktree and project_commands.teardown(settings, session):
            saved = _save(settings, session, left, None)  # first, since a teardown destroys things too
            notes += _tear_down(settings, session, show, force)
        notes += _collect(session, force, closing=True)
        for _ in range(3):
            left = remains(session)
            if not saved or not saved.is_current(left.worktree, left.own):
                saved = _save(settings, session, left, saved)
            written = _write_ending(settings, session, left, saved, force, handoff)
            if closed := _decide(session, left, saved):
                notes += _account(session, saved) + written
                return closed
        raise CcmuxError(
            f"something keeps writing in {paths.tilde(session.worktree)}, so nothing was removed", "stop it first"
        )
    except BaseException:
        with contextlib.suppress(CcmuxError, OSError):
            _withdraw(session, show)
        raise


def _collect(session: Session, force: bool, *, closing: bool) -> list[str]:
    try:
        return linked.collect(session, closing=closing) if session.git_dir.is_dir() else []
    except CcmuxError as error:
        if not force:
            raise Unsaved(error.problem, f"{error.fix}; or close anyway: ccmux close -f {session.name}") from None
        return [f"{error.problem}; the sandbox's git dir stays in {paths.tilde(session.files.folder)}"]


def _tear_down(settings: Config, session: Session, show: Show, force: bool) -> list[str]:
    notes = []
    session.files.set_up.unlink(missing_ok=True)
    for command in project_commands.teardown(settings, session):
        if code := project_commands.run_visibly(session, command, show):
            notes.append(f"the teardown command exited with status {code}: {command}")
            if not force:
                raise Unsaved(notes[0], f"mend it, or close anyway: ccmux close -f {session.name}")
    return notes


def _save(settings: Config, session: Session, left: Remains, earlier: archive.Saved | None) -> archive.Saved:
    try:
        return archive.save(settings, session, left.worktree, left.own, earlier)
    except OSError as error:
        cause = ": ".join(map(str, filter(None, (error.filename, error.strerror)))) or str(error)
        raise CcmuxError(
            f"{session.name} could not be saved ({cause})", "nothing was removed; mend that first"
        ) from None


def _write_ending(
    settings: Config, session: Session, left: Remains, saved: archive.Saved, force: bool, handoff: bool
) -> list[str]:
    dirty: list[str] = []
    if force and left.worktree and left.own:
        with contextlib.suppress(CcmuxError):  # a damaged index must not keep a session open
            dirty = changes.uncommitted(session)
    try:
        file, notes = handoffs.draft(settings, session, saved.head.commit, dirty) if handoff else (None, [])
    except (CcmuxError, OSError) as error:
        file, notes = None, [f"no handoff could be written: {text.one_line(str(error))}"]
    ending.write(session, ending.Ending(saved.head.commit, dirty, file))
    files.write(_marker(session), "")
    return notes


def _decide(session: Session, left: Remains, saved: archive.Saved) -> Session | None:
    """Take the folders away and record the close, unless they have changed since they were saved."""
    with projects.locked(session.git_dir):
        try:
            relocation.take_in(session, left.worktree, left.own)
            if saved.is_current(
                left.worktree and relocation.worktree(session), left.own and relocation.git_dir(session)
            ):
                return store.update(session, phase="closed", closed_at=time.time())
        except BaseException:
            if _is_open(session):
                relocation.put_back(session)
            raise
        relocation.put_back(session)
    return None


def _withdraw(session: Session, show: Show) -> None:
    """Drop what a close that failed had saved."""
    if _is_open(session) and not relocation.is_used(session):
        for note in archive.withdraw(session):
            show(note)
        _marker(session).unlink(missing_ok=True)


def _account(session: Session, saved: archive.Saved) -> list[str]:
    notes = []
    if saved.copied:
        notes.append(f"saved in the trash: {text.some(saved.copied)}")
    if saved.left_out:
        by_depth = sorted(saved.left_out, key=lambda path: path.count("/"))
        notes.append(f"left out, as they can be rebuilt: {text.some(by_depth, 8)}")
    if not saved.head.branch and heads.is_stray(session, saved.head.commit):
        notes.append(f"its detached commits are on {archive.pin(session.id)}, until you empty the trash")
    return notes


def _settle_branch(session: Session) -> list[str]:
    git, branch = heads.git_in(session), session.branch
    tip = git.tip(branch)
    if not tip:
        return []
    last = lineage.last_landing(session)
    target = last.target if last and last.tip == tip else session.target
    in_use = any((other.git_dir, other.branch) == (session.git_dir, branch) for other in store.sessions())
    awaited = any((other.git_dir, other.target) == (session.git_dir, branch) for other in store.sessions())
    if not session.owns_branch or branch == target or in_use or awaited:
        return [f"kept the branch {branch}"]
    into = lineage.merged_into(session, tip, target)
    if not into:
        return [f"kept the branch {branch}" + (f", which is not merged into {target}" if target else "")]
    # git refuses if any checkout has the branch, or is rebasing it.
    if git.tip(branch) != tip or git.attempt("branch", "--quiet", "-D", "--", branch).code:
        return [f"kept the branch {branch}, which is in use"]
    return [
        f"deleted the branch {branch}, which " + ("has no commits" if tip == session.base else f"is merged into {into}")
    ]


def _is_open(session: Session) -> bool:
    return store.fresh(session).phase == "open"


def _marker(session: Session) -> Path:
    """There from just before a close is decided until it is tidied up."""
    return session.files.folder / "closing"
