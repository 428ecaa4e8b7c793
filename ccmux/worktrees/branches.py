"""The branch that a new session works on, where it starts and where it will merge."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from ccmux import paths, text
from ccmux.errors import CcmuxError, NotFound, Taken
from ccmux.sessions.names import BRANCH_PREFIX
from ccmux.system.git import Git


@dataclass(frozen=True)
class Start:
    branch: str
    is_new: bool
    commit: str
    target: str | None
    upstream: str | None = None


def fresh(git: Git, name: str, base: str | None) -> Start:
    """A branch of the session's own, from `base` or the project's current branch."""
    branch, known = BRANCH_PREFIX + name, git.branches()
    require_free(branch, known)
    if base in known:
        return Start(branch, True, known[base], base)
    current = _current(git, known)
    if base is None:
        commit = known[current] if current else git.commit_of("HEAD")
        if not commit:
            fix = "name a branch with --base" if known else "make one: git commit --allow-empty -m init"
            raise CcmuxError(f"{paths.tilde(git.folder)} has no commit to start from", fix)
        return Start(branch, True, commit, current)
    commit = git.commit_of(base)
    if not commit:
        raise NotFound(
            f"{paths.tilde(git.folder)} has no branch, tag or commit {base}",
            text.did_you_mean(base, known) or "fetch it first",
        )
    local = next((local for local, refs in _remote_branches(git).items() if f"refs/remotes/{base}" in refs), None)
    return Start(branch, True, commit, local if local in known else current)


def require_free(branch: str, known: Collection[str]) -> None:
    if branch in known:
        raise Taken(
            f"the branch {branch} already exists",
            f"choose another name, or work on that branch: ccmux new --branch {branch}",
        )
    for other in known:
        if other.startswith(f"{branch}/") or branch.startswith(f"{other}/"):
            raise Taken(f"git can't have a branch {branch} beside {other}", f"choose another name, or rename {other}")


def of_worktree(git: Git, worktree: Path) -> Start:
    """The branch that a worktree is on already. Its work began where it left the target."""
    if not (branch := Git(worktree).current_branch()):
        raise CcmuxError(f"{paths.tilde(worktree)} is on no branch", "put it on one there: git switch -c NAME")
    start = existing(git, branch)
    shared = start.target and git.maybe("merge-base", start.commit, f"refs/heads/{start.target}")
    return replace(start, commit=shared or start.commit)


def account(git: Git, start: Start, base: str | None, target: str | None) -> str:
    """Where it starts and where it will merge, and whether that start lacks commits that have been fetched."""
    base = (base or start.target or "") if start.is_new and not start.upstream else start.branch
    fields = "--format=%(refname:strip=2) %(upstream:short) %(upstream:track,nobracket)"
    listing = git.run("for-each-ref", fields, f"refs/heads/{base}") if base else ""
    behind = re.match(rf"{re.escape(base)} (\S+) .*behind (\d+)", listing)
    where = start.commit[:7] if start.commit.startswith(base) else f"{base} ({start.commit[:7]})"
    line = f"from {where}, " + (f"to merge into {target}" if target else "with no branch to merge into")
    return line + (f"; {base} is {text.count(int(behind[2]), 'commit')} behind {behind[1]}" if behind else "")


def existing(git: Git, branch: str) -> Start:
    """A branch that the project, or exactly one of its remotes, already has."""
    known = git.branches()
    current = _current(git, known)
    if branch in known:
        return Start(branch, False, known[branch], current if current != branch else None)
    remote = _remote_branches(git)
    for local, refs in remote.items():
        matches = refs if local == branch else [ref for ref in refs if ref == f"refs/remotes/{branch}"]
        if len(matches) > 1:
            raise CcmuxError(f"several remotes have a branch {branch}", "name one, as in --branch origin/" + branch)
        if matches and local in known:
            return existing(git, local)
        if matches:
            return Start(local, True, git.run("rev-parse", matches[0]), current, upstream=matches[0])
    raise NotFound(
        f"{paths.tilde(git.folder)} has no branch {branch}",
        text.did_you_mean(branch, [*known, *remote]) or "fetch it first, or leave --branch out to get a new one",
    )


def _current(git: Git, known: dict[str, str]) -> str | None:
    current = git.current_branch()
    if current is None or current in known:
        return current
    # HEAD of a bare repository often names a branch that was never pushed.
    theirs = [branch for branch in known if not branch.startswith(BRANCH_PREFIX)]
    return theirs[0] if len(theirs) == 1 else None


def _remote_branches(git: Git) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for ref in git.run("for-each-ref", "--format=%(refname)", "refs/remotes").split():
        found.setdefault(ref.split("/", 3)[-1], []).append(ref)
    return found
