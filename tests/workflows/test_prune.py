import shutil

import pytest

from ccmux import config
from ccmux.sessions import store
from ccmux.workflows import prune
from ccmux.worktrees import lineage
from tests.support.finishing import agent_is, files_in, half_made, make, phase, quiet
from tests.support.lab import put


def pruned(**options):
    return {one.session.name: f"{one.action}: {one.reason}" for one in prune.prune(config.load(), quiet(), **options)}


def squash(lab, repo, session):
    lab.git(repo, "merge", "-q", "--squash", session.branch)
    lab.git(repo, "commit", "-qm", "A title from the pull request (#7)")


def is_merged(lab, session):
    return bool(lineage.merged_into(session, lab.git(session.worktree, "rev-parse", "HEAD"), "main"))


@pytest.mark.parametrize("how", ["squash", "rebase"])
def test_work_is_still_merged_after_the_target_edits_the_same_lines(lab, repo, how):
    session = make(repo)
    lab.commit(session.worktree, "README.md", "first\n")
    lab.commit(session.worktree, "new.py")
    lab.commit(session.worktree, "README.md", "second\n")
    lab.commit(repo, "other.py")
    assert not is_merged(lab, session)
    squash(lab, repo, session) if how == "squash" else lab.git(repo, "cherry-pick", f"main..{session.branch}")
    assert is_merged(lab, session)
    lab.commit(repo, "README.md", "third\n")
    lab.git(repo, "rm", "-q", "new.py")
    lab.git(repo, "commit", "-qm", "Drop it")
    assert is_merged(lab, session)
    lab.commit(session.worktree, "one-more.py")
    assert not is_merged(lab, session)


@pytest.mark.parametrize("difference", ["indentation", "mode", "merge=ours", "cancelled out"])
def test_work_that_only_looks_merged_is_not(lab, repo, difference):
    lab.git(repo, "config", "merge.ours.driver", "true")
    lab.commit(repo, ".gitattributes", "README.md merge=ours\n")
    session = make(repo)
    name = "README.md" if difference == "merge=ours" else "code.py"
    lab.commit(session.worktree, name, "if a:\n    b\n    c\n")
    if difference == "mode":
        (session.worktree / name).chmod(0o755)
        lab.git(session.worktree, "commit", "-qam", "Make it a program")
    elif difference == "cancelled out":
        lab.git(session.worktree, "revert", "--no-edit", "HEAD")
    lab.commit(repo, name, "if a:\n    b\n    c\n" if difference == "mode" else "if a:\n    b\nc\n")
    assert not is_merged(lab, session)


def test_prune_closes_what_is_finished_and_says_why_it_keeps_the_rest(lab, repo):
    made = {
        name: make(repo, name) for name in ("merged", "busy", "untracked", "unmerged", "gone", "fresh", "caught-up")
    }
    for name in ("merged", "busy", "untracked", "unmerged", "gone"):
        lab.commit(made[name].worktree, f"{name}.py")
    for name in ("merged", "busy", "untracked"):
        squash(lab, repo, made[name])
    put(made["untracked"].worktree / "new-idea.py")
    lab.git(made["caught-up"].worktree, "merge", "-q", "main")
    shutil.rmtree(made["gone"].worktree)
    restore = "; ccmux restore brings its window back"
    expected = {
        "merged": "close: it is merged into main",
        "busy": "skip: its agent is still working",
        "untracked": "skip: it has 1 uncommitted file (new-idea.py)",
        "unmerged": "skip: it is not merged into main" + restore,
        "gone": "close: its worktree is gone",
        "fresh": "skip: it has no commits yet" + restore,
        "caught-up": "skip: it has no commits yet" + restore,
    }
    with agent_is(made["busy"], "working"):
        before = files_in(lab.home)
        assert pruned(dry_run=True) == expected
        assert "Would close app:merged: it is merged into main\n" in lab.ccmux("prune", "--dry-run").stdout
        assert files_in(lab.home) == before
        assert pruned() == expected
    assert [name for name, session in made.items() if phase(session) == "closed"] == ["merged", "gone"]
    assert lab.git(repo, "branch", "--list", "ccmux/merged", "ccmux/gone") == "ccmux/gone"


@pytest.mark.parametrize("move", [("switch", "-qc", "feature", "main"), ("rebase", "-q", "main")])
def test_a_session_that_has_only_moved_to_its_targets_commits_is_not_merged(lab, repo, move):
    session = make(repo)
    lab.commit(repo, "theirs.py")
    lab.git(session.worktree, *move)
    assert pruned()["a"].startswith("skip: it has no commits yet")
    lab.git(session.worktree, "commit", "-q", "--allow-empty", "-m", "Password reset: fix it")
    lab.git(repo, "merge", "-q", lab.git(session.worktree, "rev-parse", "HEAD"))
    with agent_is(session, "starting", "setup"):
        assert pruned() == {"a": "skip: its agent is still starting"}
    assert pruned() == {"a": "close: it is merged into main"}


def test_a_pull_request_that_was_merged_on_the_remote_counts_once_it_is_fetched(lab, repo):
    clone = lab.home / "code/clone"
    lab.git(lab.home, "clone", "-q", repo, clone)
    session = make(clone)
    lab.commit(session.worktree, "work.py")
    lab.git(clone, "push", "-q", "origin", session.branch)
    squash(lab, repo, session)
    lab.git(clone, "fetch", "-q")
    assert pruned() == {"a": "close: it is merged into origin/main"}
    assert lab.git(clone, "branch") == "* main"


def test_a_creation_that_was_killed_is_undone(lab, repo):
    session = half_made(make(repo))
    assert pruned(dry_run=True) == {"a": "mend: its creation was cut short"}
    assert session.worktree.exists()
    assert pruned() == {"a": "mend: its creation was cut short"}
    assert (session.worktree.exists(), store.get(session.id), pruned()) == (False, None, {})


def test_sessions_on_a_disk_that_may_be_unplugged_are_kept(lab, repo):
    locked, orphan = make(repo), make(lab.make_repo("other"), "b")
    lab.git(repo, "worktree", "lock", locked.worktree)
    for folder in (locked.worktree, orphan.worktree, orphan.repo):
        shutil.rmtree(folder)
    assert [verdict.split(":")[0] for verdict in pruned().values()] == ["skip", "skip"]
    lab.ccmux("close", "b")
    assert phase(orphan) == "closed"


def test_a_dry_run_in_a_new_home_creates_nothing(lab):
    assert lab.json("prune", "--dry-run") == []
    assert not (lab.home / ".ccmux").exists()


def test_an_adopted_worktree_that_its_owner_has_removed_is_closed(lab, repo):
    lab.git(repo, "worktree", "add", "-q", mine := lab.home / "mine")
    make(mine, adopt=True)
    lab.git(repo, "worktree", "remove", mine)
    assert pruned() == {"a": "close: its worktree is gone"}
