"""`diff`, `list`, `prune` and `merge` agree on what would land."""

import pytest

from ccmux import config
from ccmux.workflows import prune
from ccmux.worktrees import changes, diff
from tests.support.finishing import land, make, quiet
from tests.support.lab import put


def would_land(session):
    """The files in its diff, and the commits that `list` counts."""
    with diff.comparing(session) as sides:
        names = list(sides.git.changes("diff-tree", sides.old, sides.new))
    return names, changes.of_all([session])[0].ahead


@pytest.mark.parametrize("kind", ["fork", "branch"])
def test_commits_that_a_session_came_with_count(lab, repo, kind):
    lab.git(repo, "switch", "-qc", "theirs")
    commit = lab.commit(repo, "feature.txt")
    lab.git(repo, "switch", "-q", "main")
    session = make(repo, base=commit) if kind == "fork" else make(repo, branch="theirs")
    assert would_land(session) == (["feature.txt"], 1)
    assert next(prune.prune(config.load(), quiet())).reason.startswith("it is not merged into main")
    land(session, how="squash", keep=True)
    assert (repo / "feature.txt").exists() and would_land(session) == ([], 0)
    lab.commit(session.worktree, "more.txt")
    assert would_land(session) == (["more.txt"], 1)
    lab.commit(repo, "other.txt")
    lab.git(session.worktree, "merge", "-q", "--no-edit", "main")
    assert would_land(session)[0] == ["more.txt"]


@pytest.mark.parametrize("way", [("merge", "--squash", "ccmux/a"), ("cherry-pick", "--no-commit", "main..ccmux/a")])
def test_work_that_another_tool_squashed_no_longer_counts(lab, repo, way):
    session = make(repo)
    for name in ("one.txt", "scratch.txt", "two.txt"):
        lab.commit(session.worktree, name)
    lab.git(session.worktree, "rm", "-q", "scratch.txt")
    lab.git(session.worktree, "commit", "-qm", "Tidy")
    lab.commit(repo, "one.txt", "the same file, but not the same work\n")
    assert would_land(session) == (["one.txt", "two.txt"], 4)
    lab.git(repo, "reset", "-q", "--hard", "HEAD~1")
    lab.git(repo, *way)
    lab.git(repo, "commit", "-qm", "Squashed")
    lab.commit(repo, "one.txt", "edited later\n")
    assert would_land(session) == ([], 0)
    assert next(prune.prune(config.load(), quiet(), dry_run=True)).action == "close"
    lab.commit(session.worktree, "three.txt")
    assert would_land(session) == (["three.txt"], 1)


def test_what_the_upstream_has_is_not_the_sessions(lab, repo):
    lab.git(repo, "update-ref", "refs/remotes/origin/main", lab.commit(repo, "teammate.txt"))
    lab.git(repo, "reset", "-q", "--hard", "HEAD~")
    session = make(repo, base="origin/main")
    lab.commit(session.worktree, "mine.txt")
    assert would_land(session) == (["mine.txt"], 1)


def test_each_file_of_a_new_folder_counts(repo):
    session = make(repo)
    for number in range(5):
        put(session.worktree / f"new/{number}.txt")
    assert len(changes.uncommitted(session)) == 5
