"""Giving a session another name. Its worktree stays where it is, since the agent and its servers are working there."""

import dataclasses

from ccmux.errors import Taken
from ccmux.reporter import Reporter
from ccmux.sessions import lifecycle, names, projects, store
from ccmux.sessions.lifecycle import Intent
from ccmux.sessions.record import Session
from ccmux.system.git import Git, GitError
from ccmux.workflows import recover
from ccmux.worktrees import branches, heads, stacks


def rename(session: Session, name: str, reporter: Reporter) -> Session:
    """The write of the name decides it. `recover` then has the record, the window and the guard follow the branch."""
    names.check(name)
    with recover.locked(session, reporter) as session, projects.locked(session.git_dir):
        lifecycle.after(session.name, session.phase, Intent.RENAME)
        git, branch = heads.git_in(session), names.BRANCH_PREFIX + name
        kept = _why_the_branch_stays(git, session)
        with store.claiming() as claim:
            if name != session.name and name in claim.names(session.git_dir):
                raise Taken(f"the session {name} already exists", "choose another name")
            if any((one.git_dir, one.group) == (session.git_dir, name) for one in claim.others if one.id != session.id):
                raise Taken(f"the group {name} already exists", "choose another name, or close its attempts first")
            if not kept and branch != session.branch:
                branches.require_free(branch, git.branches().keys() - {session.branch})
            claim.save(dataclasses.replace(session, name=name, kept_shelf=str(session.shelf), intent=Intent.RENAME))
        try:
            if not kept and branch != session.branch:
                git.run("branch", "--move", "--", session.branch, branch)
        except GitError as error:
            kept = f"git would not rename it ({error.fix})"
        if kept:
            reporter.note(f"the branch keeps its name, because {kept}")
    return store.fresh(session)


def _why_the_branch_stays(git: Git, session: Session) -> str | None:
    branch = session.branch
    if not session.owns_branch or not branch.startswith(names.BRANCH_PREFIX):
        return "ccmux did not name it"
    if stacks.is_pushed(git, branch):
        return "it has been pushed"
    if session.sandboxed:
        return "its sandbox commits to that name"
    if any((other.git_dir, other.target) == (session.git_dir, branch) for other in store.claimed()):
        return "another session merges into it"
    return None
