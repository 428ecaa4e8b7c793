"""Work that is to be merged or proposed, as a value that needs no worktree."""

import contextlib
import hashlib
import os
from dataclasses import dataclass

from ccmux import isolation, text
from ccmux.agents import conversations, status, stop
from ccmux.errors import CcmuxError
from ccmux.reporter import Reporter
from ccmux.sessions.lifecycle import Phase, State
from ccmux.sessions.projects import Project
from ccmux.sessions.record import Session
from ccmux.worktrees import changes, heads, lineage, linked


@dataclass(frozen=True, eq=False)
class Candidate:
    project: Project
    name: str  # for people, and unique among the project's candidates
    commit: str  # a full id. The project's repository has it
    branch: str  # named in a merge commit, and pushed to for a pull request. It need not exist here
    base: str  # the commit that the work began from
    target: str
    task: str = ""  # a pull request's title, if the commits give none
    sandboxed: bool = False  # its code may run only in a sandbox
    session: Session | None = None  # if it is one of this machine's

    @property
    def record(self) -> Session:
        """Its session, or else a record that is never stored, for the git work that takes one."""
        if self.session:
            return self.session
        key = hashlib.sha256(os.fsencode(f"{self.project.git_dir}\0{self.name}")).hexdigest()[:16]
        return Session(
            id=f"fetched-{key}",
            phase=Phase.CLOSED,
            name=self.name,
            project=self.project.name,
            repo=self.project.repo,
            git_dir=self.project.git_dir,
            worktree=self.project.repo,
            branch=self.branch,
            owns_branch=False,
            base=self.base,
            target=self.target,
            port=0,
            first_conversation="",
            created_at=0,
            sandboxed=self.sandboxed,
        )


def of(session: Session, head: tuple[str, str], target: str) -> Candidate:
    project, (branch, commit) = Project(session.project, session.repo, session.git_dir), head
    return Candidate(project, session.name, commit, branch, session.base, target, "", session.sandboxed, session)


def head_of(session: Session, reporter: Reporter) -> tuple[str, str]:
    """The branch that it is on, and its commit."""
    if session.phase is not Phase.OPEN:
        raise CcmuxError(f"{session.name} is {status.read(session).state}, so it has no worktree", "see: ccmux list -a")
    admin_dir = linked.validate(session)
    isolation.of(session).collect(reporter)
    head = heads.read(session, admin_dir)
    if head.operation:
        raise CcmuxError(f"{session.name} is in the middle of {head.operation}", "finish or abort it first")
    if not head.branch or not head.commit:
        raise CcmuxError(f"{session.name} is not on a branch with commits", "put its work on one: git switch -c NAME")
    return head.branch, head.commit


class Busy(CcmuxError):
    pass


def require_rest(session: Session, commit: str | None = None) -> None:
    """Refuses while the agent may still change the work, unless it is the agent that asks."""
    now = status.read(session)
    doing = None if stop.is_called_by_its_agent(session) else stop.busy(session, now)
    # Claude Code takes the prompt's file, and then reports that it works. One without hooks does neither, but writes.
    is_due = now.state is State.STARTING and (session.files.prompt.exists() or session.files.events.exists())
    if is_due and commit and not session.files.events.exists():
        is_due = not changes.uncommitted(session)
    if doing or (is_due and commit and not lineage.has_committed(session, commit)):
        raise Busy(
            f"the agent of {session.name} {doing or 'is still starting'}",
            f"let it finish first: ccmux {'attach' if now.state is State.WAITING else 'wait'} {session.name}",
        )


def task_of(session: Session) -> str:
    """What it was first asked to do."""
    if session.run:
        return session.run.title or session.run.goal
    with contextlib.suppress(FileNotFoundError):
        return text.plain(session.files.prompt.read_text(errors="replace"))
    return conversations.gist(session).first_prompt
