"""A run that takes up the work of a closed session."""

import dataclasses

from ccmux import text
from ccmux.errors import BadInput, NotFound
from ccmux.reporter import Reporter
from ccmux.sessions import ending
from ccmux.sessions.record import Run, Session
from ccmux.workflows import create
from ccmux.worktrees import heads, lineage


def taken_up(closed: Session, run: Run, request: create.Request, reporter: Reporter) -> tuple[Run, create.Request]:
    """The run and the request, now starting from that session's commits and handoff."""
    if request.project.git_dir != closed.git_dir:
        raise BadInput(f"{closed.name} belongs to {closed.project}, not {request.project.name}", "leave -p out")
    left, before = ending.of(closed), closed.run
    handoff = left.handoff
    if not (handoff or before or run.goal.strip()):
        raise NotFound(f"{closed.name} left no handoff", "say what is left to do with --prompt")
    goal = [
        f"Continue the work of the closed session {closed.name}.",
        handoff and "Its handoff is the last text quoted below.",
        before and f"Its task was:\n\n{before.goal}",
        run.goal.strip() and f"The user now asks:\n\n{run.goal}",
    ]
    run = dataclasses.replace(
        run,
        goal="\n\n".join(part for part in goal if part),
        quoted=[*(before.quoted if before else ()), *([handoff] if handoff else ())],
    )
    if not request.base and not request.branch:
        request = dataclasses.replace(request, base=_start(closed, left), target=closed.target)
    # What a sandboxed session wrote is untrusted, and a conversation with the local model stays with it.
    llm = request.llm or (closed.llm if closed.llm != "claude" else None)
    request = dataclasses.replace(request, sandboxed=request.sandboxed or closed.sandboxed, llm=llm)
    files = f"{text.count(len(left.uncommitted), 'uncommitted file')} ({text.some(left.uncommitted)})"
    if left.uncommitted:
        reporter.note(f"the run starts without the {files} of {closed.name}; ccmux reopen {closed.name} has them")
    return run, request


def _start(closed: Session, left: ending.Ending) -> str | None:
    """Its last commit, or whatever has since been built on that."""
    git = heads.git_in(closed)
    last = git.commit_of(left.commit) if left.commit else None
    tip, target = git.tip(closed.branch), git.tip(closed.target or "")
    if tip and (not last or git.is_ancestor(last, tip)):
        last = tip
    return target if not last or (target and lineage.contains(closed, target, last)) else last
