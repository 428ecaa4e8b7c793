"""Closing a session, so that `reopen` can undo it.

Everything is saved before anything is removed, and one write to the session's record decides the close. Up to that
write, a failure leaves the session open and whole. What follows it only tidies up, and is left to `recover`.
"""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ccmux import isolation, paths, text, trash
from ccmux.agents import conversations, project_commands, stop
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError
from ccmux.integrations import handoffs
from ccmux.reporter import Reporter
from ccmux.sessions import ending, projects, store
from ccmux.sessions.lifecycle import Intent, Phase
from ccmux.sessions.record import Session
from ccmux.system import log
from ccmux.system.files import read_pointer
from ccmux.system.git import GitError
from ccmux.workflows import recover
from ccmux.worktrees import archive, changes, heads, linked, relocation


class Unsaved(CcmuxError):
    """A refusal that `force` overrules."""


@dataclass(frozen=True)
class Remains:
    """Which of a session's two folders exist."""

    worktree: Path | None
    admin_dir: Path | None  # its git dir


def close(
    settings: Config, session: Session, reporter: Reporter, *, force: bool = False, handoff: bool = True
) -> Session:
    with recover.locked(session, reporter) as session:
        if session.phase is Phase.QUEUED:
            return store.update(session, _cancelled)
        if session.is_closed:
            return session
        closing = _Closing(settings, session, reporter, force, handoff)
        if session.adopted:
            closing.let_go()
        else:
            closing.remove()
    return store.fresh(session)


def _cancelled(now: Session) -> Session:
    if now.intent or now.phase is not Phase.QUEUED:
        raise CcmuxError(f"{now.name} left the queue just now", "close it again")
    return store.moved(now, Intent.CLOSE)


def remains(session: Session) -> Remains:
    """Refuses a folder that is not the session's worktree."""
    if not os.path.lexists(session.worktree):
        return Remains(None, session.admin_dir())
    try:
        return Remains(session.worktree, linked.validate(session))
    except linked.InvalidWorktree:
        admin_dir = None if session.worktree.is_symlink() else read_pointer(session.worktree / ".git", "gitdir: ")
        is_orphan = admin_dir and admin_dir.parent == session.git_dir / "worktrees" and not admin_dir.exists()
        if not is_orphan or session.git_dir.is_relative_to(session.worktree):
            raise
        return Remains(session.worktree, None)


def check(session: Session, left: Remains) -> None:
    """Refuse what a plain close should not take by surprise."""
    anyway = f"close anyway and keep a copy: ccmux close -f {session.name}"
    if not left.admin_dir:
        if left.worktree:
            raise Unsaved(
                f"the repository of {session.name} is gone, or has forgotten its worktree",
                f"if it was moved, put it back at {paths.tilde(session.repo)}; or {anyway}",
            )
        return
    if (left.admin_dir / "locked").exists():
        raise Unsaved(f"the worktree of {session.name} is locked", f"run `git worktree unlock` on it, or {anyway}")
    if not left.worktree:
        if folder := relocation.out_of_reach(session):
            raise Unsaved(
                f"the folder that held the worktree of {session.name} is gone too, so its disk may only be unmounted",
                f"bring back {paths.tilde(folder)}; or, if it is gone for good: ccmux close -f {session.name}",
            )
        return
    try:
        head, dirty = heads.read(session, left.admin_dir), changes.uncommitted(session)
    except GitError as error:
        raise Unsaved(
            f"git can't read the worktree of {session.name}: {text.one_line(error.fix)}",
            f"its index or HEAD may be damaged; {anyway}",
        ) from None
    if head.operation:
        raise Unsaved(f"{session.name} is in the middle of {head.operation}", f"finish it, or {anyway}")
    if dirty:
        raise Unsaved(
            f"{session.name} has {text.count(len(dirty), 'uncommitted file')} ({text.some(dirty)})",
            f"commit them, or {anyway}",
        )
    if not head.branch and heads.is_stray(session, head.commit):
        raise Unsaved(
            f"{session.name} has commits on a detached HEAD", f"put them on a branch with `git switch -c`, or {anyway}"
        )


@dataclass
class _Closing:
    settings: Config
    session: Session
    reporter: Reporter
    force: bool
    handoff: bool

    def let_go(self) -> None:
        """An adopted worktree is the user's, and stays as it is."""
        session = self.session
        stop.end_processes(session)
        store.begin(session, Intent.CLOSE)
        self._collect()
        admin_dir = session.admin_dir()
        commit = heads.git_in(session, admin_dir).best_effort("rev-parse", "HEAD") if admin_dir else None
        self._write_ending(commit, may_be_dirty=session.worktree.is_dir())
        with _saving(session):
            archive.save_record(session)
        store.update(session, lambda now: store.moved(now, Intent.CLOSE))
        self.reporter.note(f"left the worktree in place: {paths.tilde(session.worktree)}")

    def remove(self) -> None:
        session, left, before = self.session, remains(self.session), None
        self._check(left)
        if stop.end_processes(session):
            self._check(left)  # the agent may have written more before it ended
        store.begin(session, Intent.CLOSE)
        self._collect()
        if left.worktree and (teardown := project_commands.teardown(self.settings, session)):
            before = self._save(left, link=False)  # first, since a teardown destroys things too
            self._tear_down(teardown)
            self._collect()
        for _ in range(3):
            left = remains(session)
            if before:
                with _saving(session):
                    saved = archive.save_later(self.settings, session, before, left.worktree, left.admin_dir)
            else:
                saved = self._save(left, link=True)
            if _decide(session, left, saved):
                return _account(session, saved, self.reporter)
        problem = f"something keeps writing in {paths.tilde(session.worktree)}, so nothing was removed"
        raise CcmuxError(problem, "stop it first")

    def _check(self, left: Remains) -> None:
        if not self.force:
            self._collect(closing=False)
            check(self.session, left)

    def _collect(self, *, closing: bool = True) -> None:
        session = self.session
        try:
            isolation.of(session).collect(self.reporter if closing else Reporter(), closing=closing)
        except CcmuxError as error:
            if not self.force:
                raise Unsaved(error.problem, f"{error.fix}; or close anyway: ccmux close -f {session.name}") from None
            self.reporter.note(f"{error.problem}; the sandbox's git dir stays in {paths.tilde(session.files.folder)}")

    def _save(self, left: Remains, *, link: bool) -> archive.Saved:
        with _saving(self.session):
            saved = archive.save(self.settings, self.session, left.worktree, left.admin_dir, link=link)
        self._write_ending(saved.head.commit, may_be_dirty=bool(self.force and left.worktree and left.admin_dir))
        return saved

    def _tear_down(self, commands: list[str]) -> None:
        self.session.files.set_up.unlink(missing_ok=True)
        for command in commands:
            if code := project_commands.run_visibly(self.session, command, self.reporter):
                failure = f"the teardown command exited with status {code}: {command}"
                if not self.force:
                    raise Unsaved(failure, f"mend it, or close anyway: ccmux close -f {self.session.name}")
                self.reporter.note(failure)

    def _write_ending(self, commit: str | None, *, may_be_dirty: bool) -> None:
        session, dirty = self.session, list[str]()
        if may_be_dirty:
            with log.suppress(CcmuxError):  # a damaged index must not keep a session open
                dirty = changes.uncommitted(session)
        try:
            file = handoffs.draft(self.settings, session, commit, dirty, self.reporter) if self.handoff else None
        except (CcmuxError, OSError) as error:
            file = None
            self.reporter.note(f"no handoff could be written: {text.one_line(str(error))}")
        ending.write(session, ending.Ending(commit, dirty, file, bool(conversations.current_file(session))))


@contextlib.contextmanager
def _saving(session: Session) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = ": ".join(map(str, filter(None, (error.filename, error.strerror)))) or str(error)
        problem = f"{session.name} could not be saved ({cause})"
        raise CcmuxError(problem, "nothing was removed; mend that first") from None


def _decide(session: Session, left: Remains, saved: archive.Saved) -> bool:
    """Take the folders away and record the close, unless they have changed since they were saved."""
    with projects.locked(session.git_dir):
        relocation.move_aside(session, left.worktree, left.admin_dir)
        if saved.is_current(
            left.worktree and relocation.worktree(session), left.admin_dir and relocation.git_dir(session)
        ):
            store.update(session, lambda now: store.moved(now, Intent.CLOSE))
            return True
        relocation.move_back(session)
    return False


def _account(session: Session, saved: archive.Saved, reporter: Reporter) -> None:
    if saved.copied:
        reporter.note(f"saved in the trash: {text.some(saved.copied)}")
    if (later := saved.item.folder / archive.LATER).is_dir():
        reporter.note(f"what the teardown wrote is apart, in {paths.tilde(later)}")
    if saved.left_out:
        by_depth = sorted(saved.left_out, key=lambda path: path.count("/"))
        reporter.note(f"left out, as they can be rebuilt: {text.some(by_depth, 8)}")
    if not saved.head.branch and heads.is_stray(session, saved.head.commit):
        reporter.note(f"its detached commits are on {archive.pin(session.id)}, until you empty the trash")
    with log.suppress(OSError):
        if (size := trash.size()) > trash.LARGE:
            reporter.note(f"the trash has grown large ({text.size(size)}): ccmux trash list, ccmux trash empty")
