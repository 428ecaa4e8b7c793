"""Sessions whose target is another session's branch, and which of a session's commits are its own."""

import dataclasses
from collections.abc import Sequence

from ccmux import paths, text
from ccmux.errors import BadInput, CcmuxError, NotFound
from ccmux.sessions import store
from ccmux.sessions.record import Landing, Session
from ccmux.system.git import Git
from ccmux.worktrees import combine, heads, lineage, rewrites


def is_child(session: Session, parent: Session) -> bool:
    """A branch that ccmux did not make, such as `develop`, outlives the session that works on it."""
    return parent.owns_branch and (session.git_dir, session.target) == (parent.git_dir, parent.branch)


def parents_first(sessions: Sequence[Session]) -> list[Session]:
    """Otherwise in the order given, each once."""
    waiting = {session.id: session for session in sessions}
    ordered: list[Session] = []

    def place(session: Session) -> None:
        if waiting.pop(session.id, None):
            for parent in [other for other in waiting.values() if is_child(session, other)]:
                place(parent)
            ordered.append(session)

    for session in sessions:
        place(session)
    return ordered


def record_landing(session: Session, landing: Landing) -> None:
    lineage.record(session, landing)
    _retarget_children(session, landing.tip, landing.target, landing.commit)


def _retarget_children(parent: Session, tip: str, target: str, arrival: str) -> None:
    """The parent's work up to `tip` is in the target's commit `arrival`. Its children take that target."""
    others = [*store.claimed(), *store.closed_since(parent.created_at)]  # which may be reopened
    children = [other for other in others if is_child(other, parent) and other.branch != target]
    if children:
        git = heads.git_in(parent)
        known = filter(git.commit_of, [arrival, *lineage.target_tips(git, target).values()])
        rewrites.record(parent.git_dir, git.run("rev-list", tip, "--not", *known, "--").split(), arrival)
    for child in children:
        store.update(child, lambda now: dataclasses.replace(now, target=target))


def target_of(session: Session, branch: str, asked: str | None = None) -> str:
    """The local branch that its work should go to. Never that of a closed session, where the work would be stranded."""
    target, known = asked or current_target(session), heads.git_in(session).branches()
    fix = f"name the one to merge into: ccmux merge {session.name} --target BRANCH"
    if not target:
        raise CcmuxError(f"{session.name} did not start from a branch", fix)
    if target not in known:
        near = text.did_you_mean(target, known)
        raise NotFound(f"{paths.tilde(session.repo)} has no branch {target}", f"{near} {fix}" if near else fix)
    if target == branch:
        raise BadInput(f"{session.name} is on {target} itself", "name another branch with --target")
    return target


def current_target(session: Session) -> str | None:
    everyone = store.sessions(closed=True)
    users = [one for one in everyone if (one.git_dir, one.branch) == (session.git_dir, session.target)]
    if not users or not all(one.is_closed for one in users) or not is_child(session, parent := users[-1]):
        return session.target
    git, last = heads.git_in(parent), lineage.last_landing(parent)
    tip = git.tip(parent.branch)
    target = last.target if last and last.tip == tip else current_target(parent)
    if tip and target and (into := lineage.merged_into(parent, tip, target)):
        _retarget_children(parent, tip, target, lineage.target_tips(git, target)[into])
        return target
    raise CcmuxError(
        f"{session.name} is stacked on {parent.name}, which was closed unmerged",
        f"bring that back with `ccmux reopen {parent.name}`, or name a branch to merge into with --target",
    )


def sides(session: Session, git: Git, tip: str, onto: str) -> combine.Sides:
    """For bringing the session's own work onto a commit. Commits that have arrived there as copies are left out."""
    taken = lineage.unlanded(session, tip, [onto]).taken
    # Once the session has merged the copy, that is the better place to count changes from.
    bases = [commit for commit, copy in taken.items() if not git.is_ancestor(copy, tip)]
    return combine.Sides(git, onto, tip, list(taken), bases)


def rebase_step(session: Session, sides: combine.Sides, target: str) -> str:
    """The command by which its agent does the same. A sandbox has no branch but the target that it started with."""
    if not sides.bases:
        return f"git rebase {target}"
    return f"git rebase --onto {sides.target[:12] if session.sandboxed else target} {sides.bases[0][:12]}"


def is_pushed(git: Git, branch: str) -> bool:
    if git.run("for-each-ref", "--count=1", f"refs/remotes/*/{branch}"):
        return True
    return git.maybe("config", f"branch.{branch}.merge") == f"refs/heads/{branch}"


def upstream_bases(session: Session, git: Git, tip: str, target: str) -> list[str]:
    """The commits of the target's remote branches that the session builds on, or that hold work that it builds on."""
    upstream = git.run("for-each-ref", "--format=%(upstream)", f"refs/heads/{target}")
    patterns = [f"refs/remotes/*/{target}", *[upstream] * upstream.startswith("refs/remotes/")]
    found = []
    for theirs in dict.fromkeys(git.run("for-each-ref", "--format=%(objectname)", *patterns).split()):
        found += [git.maybe("merge-base", tip, theirs), *lineage.unlanded(session, tip, [theirs]).taken.values()]
    return list(dict.fromkeys(filter(None, found)))


def behind(git: Git, target: str) -> str | None:
    """What to say if the target lacks commits of its upstream, as last fetched."""
    for name, tip in list(lineage.target_tips(git, target).items())[1:]:
        if missing := int(git.run("rev-list", "--count", f"refs/heads/{target}..{tip}")):
            return f"{target} is {text.count(missing, 'commit')} behind {name}"
    return None
