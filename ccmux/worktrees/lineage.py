"""Which commits are a session's own, and whether their work has reached a branch."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ccmux.sessions import ending
from ccmux.sessions.lifecycle import Phase
from ccmux.sessions.record import Landing, Session
from ccmux.system import files
from ccmux.system.git import Git
from ccmux.system.loose_json import parse_object, record_of
from ccmux.worktrees import heads, rewrites, snapshot

_MAX_TRIAL_MERGES = 20
_MAX_TRIAL_COMMITS = 3
_CATCHING_UP = re.compile(
    r"$|ccmux: rewind|(checkout|reset): |(merge|pull)[^:]*: Fast-forward|(rebase|pull)[^:]*\((start|finish|abort)\)"
)


class Unlanded(NamedTuple):
    commits: list[str]  # newest first
    taken: dict[str, str]  # the last of those that a squash or rebase has brought over, and where each arrived


def record(session: Session, landing: Landing) -> None:
    files.write(session.files.folder / "merged.json", json.dumps(vars(landing)))


def last_landing(session: Session) -> Landing | None:
    try:
        return record_of(Landing, parse_object((session.files.folder / "merged.json").read_bytes()))
    except (FileNotFoundError, TypeError):  # without it, the commits' content decides
        return None


def final_landing(session: Session) -> Landing | None:
    """Of a closed session: its last, unless it made further commits."""
    last = last_landing(session)
    return last if last and ending.of(session).commit in (last.tip, None) else None


def target_tips(git: Git, target: str | None) -> dict[str, str]:
    """The commits of a target and of its upstream, which is where a pull request is merged, by name."""
    if not target:
        return {}
    local, usual = f"refs/heads/{target}", f"refs/remotes/origin/{target}"
    listing = git.run("for-each-ref", "--format=%(refname) %(objectname) %(upstream)", local, usual)
    found = {ref: about for ref, *about in (line.split(" ") for line in listing.split("\n"))}
    tip, upstream = found.get(local, ["", ""])
    tips: dict[str, str | None] = {target: tip}
    if (upstream := upstream or usual).startswith("refs/remotes/"):
        commit = found.get(usual, [""])[0] if upstream == usual else git.commit_of(upstream)
        tips[upstream.removeprefix("refs/remotes/")] = commit if commit != tip else None
    return {name: commit for name, commit in tips.items() if commit}


def unlanded(session: Session, head: str, tips: Iterable[str]) -> Unlanded:
    """The commits of `head` whose work none of the tips has. `diff`, `list` and `merge` all go by this."""
    git, tips, copies = heads.git_in(session), list(tips), rewrites.read(session.git_dir)
    if last := last_landing(session):
        copies.setdefault(last.tip, []).append(last.commit)
    taken: dict[str, str] = {}
    while True:
        commits = git.run("rev-list", "--topo-order", head, "--not", *tips, *taken, "--").split()
        found = rewrites.first_arrived(git, copies, commits, tips)
        if not (found := found or next(_arrived_by_content(session, commits, tips), None)):
            return Unlanded(commits, taken)
        taken[found[0]] = found[1]


def _arrived_by_content(session: Session, commits: list[str], tips: list[str]) -> Iterator[tuple[str, str]]:
    """A squash or rebase that was not ours, such as a pull request's. Only files that both sides changed are a hint."""
    git, names = heads.git_in(session), ("-z", "--no-renames", "--no-ext-diff")
    for tip in tips if commits else ():
        if not (listed := git.attempt("diff", "--name-only", *names, f"{commits[0]}...{tip}", "--").out):
            continue
        oldest_first = "".join(f"{commit}\n" for commit in reversed(commits))
        changes = git.run("diff-tree", "--stdin", "-r", "--name-status", *names, stdin=oldest_first)
        for commit in _within(changes, set(listed.split("\0")))[::-1][:_MAX_TRIAL_COMMITS]:
            if copy := _arrival(session, tip, commit):
                yield commit, copy


def _within(changes: str, paths: set[str]) -> list[str]:
    """The commits, in a listing of `git diff-tree`, up to which the changes add up to none outside these paths."""
    words, commit, found = filter(None, changes.split("\0")), "", {}
    others: dict[str, str] = {}  # each with its first change
    for word in words:
        if len(word) > 1:
            commit = word
        elif (path := next(words)) not in paths and (others.setdefault(path, word), word) == ("A", "D"):
            del others[path]
        found[commit] = not others
    return [commit for commit, is_within in found.items() if is_within]


def fork_point(session: Session, head: str, target: str | None = None) -> str:
    """The commit from which the changes that would land are counted. It is `head` itself if none would."""
    git = heads.git_in(session)
    if not (tips := list(target_tips(git, target or session.target).values())):
        return session.base
    left = unlanded(session, head, tips)
    if not left.commits:
        return head
    taken = [commit for commit, copy in left.taken.items() if not git.is_ancestor(copy, head)]
    bases = (git.maybe("merge-base", "--all", head, *tips, *taken) or session.base).split()
    return next((commit for commit in taken if commit in bases), bases[0])


def began_at(session: Session, head: str) -> str:
    """As `fork_point`, but work that has landed still counts."""
    if (landing := last_landing(session)) and landing.tip == head:
        return landing.since
    since = fork_point(session, head)
    return session.base if since == head and has_committed(session, head) else since


def has_work(session: Session, head: str) -> bool:
    """Whether it has committed, or came with commits that its target lacked, as a fork does."""
    if has_committed(session, head) or last_landing(session):
        return True
    git = heads.git_in(session)
    tips = target_tips(git, session.target).values()
    return bool(tips) and not any(git.is_ancestor(head, tip) for tip in tips)


def has_committed(session: Session, head: str) -> bool:
    """False for a session that has stayed at its base, or has only moved among its target's commits."""
    if head == session.base:
        return False
    admin_dir = session.admin_dir() if session.phase is Phase.OPEN else None
    git = heads.git_in(session, admin_dir)
    moves = heads.reflog(git, "HEAD") if admin_dir else []
    if not moves or moves[0][0] != head or not all(_CATCHING_UP.match(why) for _, why in moves):
        return True
    return not any(git.is_ancestor(head, tip) for tip in target_tips(git, session.target).values())


def only_caught_up(git: Git, branch: str) -> bool:
    """Whether all that ever moved the branch was to follow another. It needs no worktree."""
    *moves, first = [why for _, why in heads.reflog(git, f"refs/heads/{branch}")] or [""]
    return first.startswith("branch: Created") and all(move and _CATCHING_UP.match(move) for move in moves)


def made_among(session: Session, commits: list[str]) -> list[str]:
    """Those that its branch made or rebased. Not the target's, to which it has only caught up."""
    git, last = heads.git_in(session), last_landing(session)
    moves = [(commit, why) for commit, why in heads.reflog(git, f"refs/heads/{session.branch}") if commit in commits]
    tips = target_tips(git, session.target).values()
    made = {commit for commit, why in moves if not _CATCHING_UP.match(why) or (last and last.tip == commit)}
    made |= {commit for commit, _ in moves if not any(git.is_ancestor(commit, tip) for tip in tips)}
    return [commit for commit in commits if commit in made]


def merged_into(session: Session, commit: str, target: str | None) -> str | None:
    """The target or its upstream, whichever has the commit's work. It writes nothing to the repository."""
    tips = target_tips(heads.git_in(session), target)
    for name, tip in tips.items():
        if not unlanded(session, commit, [tip]).commits or contains(session, tip, commit):
            return name
    return None


def contains(session: Session, tip: str, commit: str) -> bool:
    """Whether `tip` has the commit itself, or once took all its changes by a squash or a rebase."""
    return bool(_arrival(session, tip, commit))


def _arrival(session: Session, tip: str, commit: str) -> str | None:
    """The tip, or an earlier commit of it, into which merging the commit would change nothing."""
    # Outside any checkout, so that no `merge=ours` attribute can make a change look taken.
    git = heads.git_in(session)
    shared = git.maybe("merge-base", tip, commit)
    if shared in (commit, tip, None):
        return tip if shared == commit else None
    changed = set(git.changes("diff-tree", f"{shared}", commit))
    if not changed:  # its commits cancel out, and the target has none of them
        return None
    with snapshot.scratch(session.git_dir) as scratch:
        git = scratch.seen_by(git)
        for each in dict.fromkeys([tip, *_likely_arrivals(git, tip, commit, changed)]):
            if git.maybe("merge-tree", "--write-tree", each, commit) == git.run("rev-parse", f"{each}^{{tree}}"):
                return each
    return None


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
