"""Checks that protect work, and that only bad luck reaches."""

from unittest import mock

import pytest

from ccmux import trash
from ccmux.errors import Taken
from ccmux.sessions import store
from ccmux.sessions.lifecycle import Intent
from ccmux.workflows import empty_trash, recover
from ccmux.worktrees import lineage, relocation
from tests.support.finishing import bring_back, half_made, make, quiet, saved_files, shut
from tests.support.lab import put


def test_undoing_a_creation_keeps_a_branch_that_has_gained_a_commit(lab, repo):
    session = half_made(make(repo))
    commit = lab.commit(session.worktree, "work.py")
    lab.git(repo, "worktree", "remove", session.worktree)
    assert recover.recover(session, quiet()) is None
    assert lab.git(repo, "rev-parse", session.branch) == commit


def test_undoing_a_creation_keeps_the_users_own_branch(lab, repo):
    lab.git(repo, "branch", "mine")
    assert recover.recover(half_made(make(repo, branch="mine")), quiet()) is None
    assert lab.git(repo, "branch", "--list", "mine") == "mine"


def test_a_branch_that_moves_while_it_is_judged_is_kept(lab, repo):
    session = make(repo)

    def overtaken(*_):
        lab.git(repo, "branch", "-f", session.branch, lab.commit(repo, "late.py"))
        return "main"

    with mock.patch.object(lineage, "merged_into", overtaken):
        assert "kept the branch" in shut(session)
    assert lab.git(repo, "branch", "--list", session.branch) == session.branch


def test_a_worktree_is_never_put_back_over_something_else(lab, repo):
    session = store.begin(make(repo), Intent.CLOSE)
    put(session.worktree / "work.py")
    relocation.move_aside(session, session.worktree, session.admin_dir())
    mine = put(session.worktree / "mine.py")
    with pytest.raises(Taken, match="in the way"):
        recover.recover(session, quiet())
    assert "can't be mended yet" in lab.ccmux("list").stderr
    mine.unlink()
    lab.ccmux("list")
    assert lab.git(session.worktree, "status", "--porcelain") == "?? work.py"


def test_emptying_spares_what_a_later_close_saved_while_the_user_was_asked(repo):
    shut(session := make(repo))
    asked_about = trash.get(session.id)
    put(bring_back().session.worktree / "new.py")
    shut(session, force=True)
    empty_trash.discard(asked_about)
    assert saved_files(session) == ["new.py"]


def test_nothing_is_restored_through_a_link_that_a_sandbox_left(lab, repo):
    file = put(make(repo).files.claude / "projects/talk.jsonl")
    item = trash.put("conversation", "talk", [file])
    file.parent.rmdir()
    file.parent.symlink_to(repo)
    with pytest.raises(Taken, match="a link"):
        trash.restore(item)
    assert not (repo / file.name).exists()
