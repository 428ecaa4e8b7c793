"""Work that is to be merged or proposed, as a value that needs no worktree."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Protocol

from ccmux import isolation, text
from ccmux.agents import conversations, send, status, stop
from ccmux.agents.landing import Facts, Purpose
from ccmux.errors import CcmuxError
from ccmux.reporter import Reporter
from ccmux.sessions import projects
from ccmux.sessions.lifecycle import Phase, State
from ccmux.sessions.projects import Project
from ccmux.sessions.record import Session
from ccmux.workflows.pre_merge import Failure, Tester, stand_in
from ccmux.worktrees import changes, heads, lineage, linked
from ccmux.worktrees.combine import How

Edit = Callable[[str, str], str]  # from a question and a message to the message that the user wants


class Options(NamedTuple):
    """What the user asks of a merge, or of the commits for a pull request."""

    how: How | None = None  # else the project's
    target: str | None = None  # else the session's
    commit: bool = False  # uncommitted work, without asking
    verify: bool = True  # run git's hooks
    message: str | None = None
    edit: Edit | None = None
    watch: Callable[["Candidate", str], None] = lambda *_: None  # is told of each one's stage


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
    remote: "Remote | None" = None  # or else

    @property
    def record(self) -> Session:
        """Its session, or else a stand-in."""
        if self.session:
            return self.session
        key = hashlib.sha256(os.fsencode(f"{self.project.git_dir}\0{self.name}")).hexdigest()[:16]
        record = stand_in(self.project, f"fetched-{key}", self.name, self.sandboxed)
        return replace(record, branch=self.branch, base=self.base, target=self.target)


class Remote(Protocol):
    """A session on a host."""

    id: str
    name: str
    group: str | None
    git_dir: Path  # of the project here
    interactive: bool
    facts: Facts  # known once it has been offered for a trial

    @property
    def record(self) -> Session:
        """One that is never stored, with its branch and target."""

    def offer(self, purpose: Purpose, options: Options, reporter: Reporter) -> Candidate:
        """Have the host make it ready, as a session here would be, and fetch it."""

    def test(self, commit: str, reporter: Reporter) -> Failure | None:
        """In the host's sandbox, since this machine may have none."""

    def landed(self, candidate: Candidate, commit: str, reporter: Reporter, *, close: bool) -> bool:
        """Tell the host. Returns whether the session is closed."""

    def send(self, prompt: str, reporter: Reporter) -> None: ...

    def close(self, reporter: Reporter) -> None: ...


Work = Session | Remote


def tested(
    tester: Tester, commit: str, batch: Sequence[Candidate], lenders: Sequence[Session], reporter: Reporter
) -> Failure | None:
    """Test a commit that holds the work of the batch."""
    if remote := next((one.remote for one in batch if one.sandboxed and one.remote), None):
        return remote.test(commit, reporter)
    return tester.test(commit, lenders, sandboxed=any(one.sandboxed for one in batch))


def send_to(work: Work, prompt: str, reporter: Reporter) -> None:
    if isinstance(work, Session):
        send.send(work, prompt)
    else:
        work.send(prompt, reporter)


def record_of(work: Work) -> Session:
    return work if isinstance(work, Session) else work.record


def takes_prompts(work: Work) -> bool:
    return (status.read(work) if isinstance(work, Session) else work).interactive


def of(session: Session, head: tuple[str, str], target: str) -> Candidate:
    (branch, commit), project = head, projects.of(session)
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
