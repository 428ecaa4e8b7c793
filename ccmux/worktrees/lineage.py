"""Which commits are a session's own, and whether their work has reached a branch."""

import json
import re

from ccmux.sessions.lifecycle import Phase
from ccmux.sessions.record import Landing, Session
from ccmux.system import files
from ccmux.system.git import Git
from ccmux.system.loose_json import parse_object, record_of
from ccmux.worktrees import heads, snapshot

_MAX_TRIAL_MERGES = 20
_CATCHING_UP = re.compile(
    r"$|(checkout|reset): |(merge|pull)[^:]*: Fast-forward|(rebase|pull)[^:]*\((start|finish|abort)\)"
)


def record(session: Session, landing: Landing) -> None:
    files.write(session.files.folder / "merged.json", json.dumps(vars(landing)))


def last_landing(session: Session) -> Landing | None:
    try:
        return record_of(Landing, parse_object((session.files.folder / "merged.json").read_bytes()))
    except (FileNotFoundError, TypeError):  # without it, the commits' content decides
        return None


def target_tips(git: Git, target: str | None) -> dict[str, str]:
    """The commits of a target and of its upstream, which is where a pull request is merged, by name."""
    if not target:
        return {}
    tips = {target: git.tip(target)}
    upstream = git.run("for-each-ref", "--format=%(upstream)", f"refs/heads/{target}") if tips[target] else ""
    upstream = upstream or f"refs/remotes/origin/{target}"
    if upstream.startswith("refs/remotes/") and (commit := git.commit_of(upstream)) != tips[target]:
        tips[upstream.removeprefix("refs/remotes/")] = commit
    return {name: commit for name, commit in tips.items() if commit}


def fork_point(session: Session, head: str) -> str:
    """The session's base, moved up past whatever it has since taken in from its target."""
    git = heads.git_in(session)
    if head == session.base:
        return head
    if (landing := last_landing(session)) and landing.tip == head:
        return landing.since
    tips = target_tips(git, session.target)
    shared = git.maybe("merge-base", head, *tips.values()) if tips else None
    if not shared or shared == session.base:
        return session.base
    if shared == head:
        return session.base if has_committed(session, head) else head
    later = git.is_ancestor(session.base, shared)
    return shared if later or not git.is_ancestor(session.base, head) else session.base


def has_committed(session: Session, head: str) -> bool:
    """False for a session that has stayed at its base, or has only moved among its target's commits."""
    if head == session.base:
        return False
    admin_dir = session.admin_dir() if session.phase is Phase.OPEN else None
    git = heads.git_in(session, admin_dir)
    reflog = admin_dir and git.best_effort(
        "log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--"
    )
    if not reflog or not reflog.startswith(head):
        return True
    if not all(_CATCHING_UP.match(line.partition(" ")[2]) for line in reflog.split("\n")):
        return True
    return not any(git.is_ancestor(head, tip) for tip in target_tips(git, session.target).values())


def merged_into(session: Session, commit: str, target: str | None) -> str | None:
    """The target or its upstream, whichever has the commit's work. It writes nothing to the repository."""
    tips = target_tips(heads.git_in(session), target)
    return next((name for name, tip in tips.items() if contains(session, tip, commit)), None)


def contains(session: Session, tip: str, commit: str) -> bool:
    """Whether `tip` has the commit itself, or once took all its changes by a squash or a rebase."""
    # Outside any checkout, so that no `merge=ours` attribute can make a change look taken.
    git = heads.git_in(session)
    shared = git.maybe("merge-base", tip, commit)
    if shared in (commit, tip, None):
        return shared == commit
    changed = set(git.entries("diff-tree", "-r", "-z", "--name-only", "--no-renames", f"{shared}", commit))
    if not changed:  # its commits cancel out, and the target has none of them
        return False
    with snapshot.scratch(session.git_dir) as scratch:
        git = scratch.seen_by(git)
        return any(
            git.maybe("merge-tree", "--write-tree", candidate, commit) == git.run("rev-parse", f"{candidate}^{{tree}}")
            for candidate in dict.fromkeys([tip, *_likely_arrivals(git, tip, commit, changed)])
        )


def _likely_arrivals(git: Git, tip: str, commit: str, changed: set[str]) -> list[str]:
    """The target's commits at which the work may have been whole, before later ones changed the same lines."""
    log = ["log", "--no-show-signature", "--no-merges", "--no-renames", "--reverse", "--topo-order"]
    subjects = set(git.run(*log, "--format=%s", f"{tip}..{commit}").split("\n"))
    listing = git.run(*log, "-z", "--name-only", "--format=%x00%x01%H %s", f"{commit}..{tip}")
    ranked: list[tuple[bool, bool, int, str]] = []
    unseen = set(changed)
    for entry in listing.split("\0\x01")[1:]:
        title, _, names = entry.partition("\0")
        candidate, _, subject = title.partition(" ")
        touched = set(names.removeprefix("\n").split("\0")) - {""}
        unseen -= touched
        if not unseen and not touched.isdisjoint(changed):
            ranked.append((subject not in subjects, touched != changed, len(ranked), candidate))
    return [candidate for *_, candidate in sorted(ranked)[:_MAX_TRIAL_MERGES]]
