import shutil
from pathlib import Path

import pytest

from ccmux import trash
from ccmux.errors import CcmuxError
from ccmux.workflows import close
from tests.support.finishing import (
    bring_back,
    collect_garbage,
    make,
    messy,
    phase,
    saved_files,
    shut,
    state_of,
)
from tests.support.lab import put


@pytest.mark.parametrize("new_name", [None, "b"])
def test_a_rebase_can_be_finished_after_a_reopen(lab, repo, new_name):
    session = make(repo)
    for name in ("one", "README.md", "three"):
        lab.commit(session.worktree, name, "ours\n")
    lab.commit(repo, "README.md", "theirs\n")
    put(session.worktree / "one", "only in the autostash\n")
    lab.git(session.worktree, "rebase", "--autostash", "main", check=False)
    with pytest.raises(close.Unsaved, match="in the middle of a rebase"):
        shut(session)
    shut(session, force=True)
    if new_name:
        lab.git(repo, "branch", "-f", "ccmux/a", "main")
    collect_garbage(lab, repo)
    again = bring_back("a", new_name).session
    put(again.worktree / "README.md", "both\n")
    lab.git(again.worktree, "add", "README.md")
    lab.git(again.worktree, "rebase", "--continue", env={"GIT_EDITOR": "true"})
    assert lab.git(repo, "rev-list", "--count", f"main..ccmux/{new_name or 'a'}") == "3"
    assert (again.worktree / "one").read_text() == "only in the autostash\n"


@pytest.mark.parametrize("new_name", [None, "deep/er"])
def test_submodule_work_comes_back(lab, repo, new_name):
    local = ("-c", "protocol.file.allow=always")
    lab.git(repo, *local, "submodule", "add", "-q", lab.make_repo("lib", ignore=".tox\n"), "vendor/lib")
    lab.git(repo, "commit", "-qm", "Add lib")
    session = make(repo)
    lab.git(session.worktree, *local, "submodule", "update", "-q", "--init")
    put(session.worktree / "vendor/lib/.tox/lib.o")
    assert "rebuilt: vendor/lib/.tox" in shut(session)
    bring_back()

    commit = lab.commit(session.worktree / "vendor/lib", "unpushed.c")
    lab.git(session.worktree / "vendor/lib", "branch", "build")
    lab.git(session.worktree, "commit", "-qam", "Bump lib")
    put(session.worktree / "vendor/lib/draft.c")
    shut(session, force=True)
    collect_garbage(lab, repo)
    library = bring_back("a", new_name).session.worktree / "vendor/lib"
    assert lab.git(library, "rev-parse", "HEAD", "build").split() == [commit, commit]
    assert lab.git(library, "status", "--porcelain") == "?? draft.c"


def test_a_newer_session_of_the_same_name_is_not_disturbed(lab, repo):
    old = make(repo)
    put(old.worktree / "old.txt")
    shut(old, force=True)
    lab.commit(repo, "later.txt")
    new = make(repo)
    with pytest.raises(CcmuxError, match="--as NEW_NAME"):
        bring_back()
    again = bring_back("a", "old")
    assert (again.session.branch, again.session.port != new.port) == ("ccmux/old", True)
    assert lab.git(again.session.worktree, "status", "--porcelain", "-b") == "## ccmux/old\n?? old.txt"
    assert lab.git(new.worktree, "status", "--porcelain", "-b") == "## ccmux/a"
    assert lab.git(repo, "rev-parse", "ccmux/old") == old.base


def test_a_session_is_not_reopened_under_the_name_of_a_group(repo):
    shut(make(repo))
    make(repo, "a-1", group="a")
    with pytest.raises(CcmuxError, match="--as NEW_NAME"):
        bring_back()


def test_reopen_never_overwrites_a_folder(lab, repo):
    session = make(repo)
    shut(session)
    mine = put(session.worktree / "mine.txt")
    with pytest.raises(CcmuxError, match="already exists"):
        bring_back()
    assert mine.exists() and phase(session) == "closed" and trash.get(session.id)


def test_a_worktree_that_is_gone_leaves_its_index_and_detached_commits(lab, repo):
    session = make(repo)
    lab.git(session.worktree, "switch", "-q", "--detach")
    messy(lab, session.worktree)
    shutil.rmtree(session.worktree)
    shut(session)
    assert len(lab.git(repo, "worktree", "list").split("\n")) == 1
    collect_garbage(lab, repo)
    bring_back()
    assert (session.worktree / "README.md").read_text() == "staged only\n"
    assert lab.git(session.worktree, "status", "--porcelain") == "M  README.md"
    assert (session.worktree / "committed.txt").exists()


def test_a_worktree_that_git_removed_is_closed_and_reopened(lab, repo):
    session = make(repo)
    commit = lab.commit(session.worktree, "work.py")
    lab.git(repo, "worktree", "remove", session.worktree)
    shut(session)
    bring_back()
    assert lab.git(session.worktree, "rev-parse", "HEAD") == commit
    assert lab.git(session.worktree, "status", "--porcelain") == ""


@pytest.mark.parametrize("damage", [Path.unlink, lambda record: record.write_text("{")])
def test_a_saved_session_whose_record_is_damaged_is_not_reopened_over(lab, repo, damage):
    session = make(repo)
    put(session.worktree / "draft.py")
    shut(session, force=True)
    damage(trash.root() / session.id / trash.RECORD)
    with pytest.raises(CcmuxError, match="record of a is damaged"):
        bring_back()
    assert saved_files(session) == ["draft.py"]


def test_damaged_notes_on_a_session_stop_neither_its_close_nor_its_reopen(lab, repo):
    session = make(repo)
    commit = lab.commit(session.worktree, "work.py")
    put(session.files.folder / "merged.json", "")
    assert "kept the branch" in shut(session)
    put(session.files.folder / "ending.json", "[]")
    lab.ccmux("trash", "empty", "-y")
    assert lab.git(bring_back().session.worktree, "rev-parse", "HEAD") == commit


def test_a_sha256_repository_with_a_sparse_split_index(lab):
    repo = lab.home / "code/app"
    put(repo / "far/away.txt")
    lab.git(repo, "init", "-qb", "main", "--object-format=sha256")
    lab.git(repo, "add", "-A")
    lab.commit(repo, "README.md")
    session = make(repo)
    lab.git(session.worktree, "sparse-checkout", "set", "new")
    lab.git(session.worktree, "update-index", "--split-index")
    messy(lab, session.worktree)
    before = state_of(lab, session.worktree)
    shut(session, force=True)
    assert "committed.txt" not in saved_files(session)
    collect_garbage(lab, repo)
    bring_back()
    assert state_of(lab, session.worktree) == before
