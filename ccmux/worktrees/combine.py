"""Making the commits of a merge, squash or rebase in the object store alone, so that no checkout is touched."""

import contextlib
import dataclasses
from collections.abc import Callable, Sequence
from typing import Literal

from ccmux.errors import CcmuxError
from ccmux.system.git import Git, GitError
from ccmux.worktrees import snapshot

How = Literal["merge", "squash", "rebase", "no-ff"]
Review = Callable[[str, list[str], str], str]  # from a new commit's tree, parents and message to its final message


class MergeConflict(Exception):
    def __init__(self, files: list[str]) -> None:
        self.files = files


class _Lossy(CcmuxError):
    pass


@dataclasses.dataclass(frozen=True)
class Sides:
    git: Git
    target: str  # the commits
    tip: str
    taken: Sequence[str]  # the last commits of the session that a squash or rebase has brought to the target
    bases: Sequence[str]  # those of them from which its changes are counted

    @property
    def revisions(self) -> list[str]:
        return [self.tip, f"^{self.target}", *(f"^{commit}" for commit in self.taken)]


def combine(sides: Sides, how: How, subject: str = "", review: Review | None = None) -> str:
    """The commit that the target should become. It descends from the target."""
    git = sides.git
    if sides.taken and not git.run("rev-list", "-1", *sides.revisions):
        return sides.target
    if sides.taken and how in ("merge", "no-ff"):  # a plain merge would put what was taken in the history again
        with contextlib.suppress(MergeConflict, _Lossy):
            sides = Sides(git, sides.target, _replay(sides), (), ())
        if sides.tip == sides.target:
            return sides.target
    is_ahead = git.is_ancestor(sides.target, sides.tip)
    if how == "rebase":
        return sides.tip if is_ahead and not sides.taken and not has_merges(sides) else _replay(sides)
    if is_ahead and how == "merge":
        return sides.tip
    tree, parents, message = merged_tree(sides), [sides.target, sides.tip], subject + "\n"
    if how == "squash":
        if tree == git.run("rev-parse", f"{sides.target}^{{tree}}"):
            return sides.target
        parents, message = [sides.target], _squashed_message(sides)
    return _commit(git, tree, parents, review(tree, parents, message) if review else message)


def take_in(sides: Sides, subject: str) -> str:
    """The merge the other way round: a commit for the session's branch."""
    return _commit(sides.git, merged_tree(sides), [sides.tip, sides.target], f"{subject}\n")


def carried(git: Git, tree: str, old: str, new: str) -> str:
    """A tree of uncommitted work on the commit `old`, as it would be on `new`."""
    return merge_tree(git, snapshot.commit(git, new, old), snapshot.commit(git, tree, old))


def has_merges(sides: Sides) -> bool:
    return bool(sides.git.run("rev-list", "--merges", *sides.revisions))


def merged_tree(sides: Sides) -> str:
    # Other parents choose the merge base, which git has no option for before 2.40.
    ours = snapshot.commit(sides.git, sides.target, sides.target, *sides.bases) if sides.bases else sides.target
    return merge_tree(sides.git, ours, sides.tip)


def messages(git: Git, *revisions: str) -> list[str]:
    """Oldest first."""
    listing = git.run("rev-list", "--reverse", "--no-merges", "--no-commit-header", "--format=%B%x00", *revisions)
    return [message.strip() for message in listing.split("\0")[:-1]]


def _squashed_message(sides: Sides) -> str:
    first, *rest = messages(sides.git, *sides.revisions) or ["Squashed commits"]
    return "\n\n".join([first, *(f"* {message}" for message in rest)]) + "\n"


def _replay(sides: Sides) -> str:
    git, onto = sides.git, sides.target
    tree = git.run("rev-parse", f"{onto}^{{tree}}")
    order = ["--reverse", "--topo-order", "--no-merges", "--right-only", "--cherry-pick", "--date=raw"]
    fields = ["--no-commit-header", "--format=%H%x00%P%x00%an%x00%ae%x00%ad%x00%B%x00"]
    listing = git.run("rev-list", *order, *fields, f"{sides.target}...{sides.tip}", *sides.revisions[2:]).split("\0")
    for at in range(0, len(listing) - 1, 6):
        commit, parent, name, email, date, message = listing[at : at + 6]
        picked = merge_tree(git, snapshot.commit(git, onto, *parent.split()), commit.strip())
        if picked != tree:
            author = {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": f"@{date}"}
            onto, tree = _commit(git.with_env(**author), picked, [onto], message), picked
    if has_merges(sides) and tree != merged_tree(sides):
        raise _Lossy(
            "a rebase would drop changes that the session made in its merge commits", "use --squash, or a plain merge"
        )
    return onto


def merge_tree(git: Git, ours: str, theirs: str) -> str:
    done = git.attempt("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
    tree, *files = done.out.split("\0")
    if done.code == 1 and tree:
        # A file that is in the way of a folder is named as NAME~COMMIT.
        raise MergeConflict(
            sorted({name.removesuffix(f"~{ours}").removesuffix(f"~{theirs}") for name in files if name})
        )
    if done.code:
        raise GitError("git can't merge the two branches", done.err.strip())
    return tree


def _commit(git: Git, tree: str, parents: list[str], message: str) -> str:
    signed = git.maybe("config", "--type=bool", "commit.gpgSign") == "true"  # commit-tree does not read it
    options = [*["-S"] * signed, *(word for parent in parents for word in ("-p", parent))]
    return git.run("commit-tree", *options, tree, stdin=message)
