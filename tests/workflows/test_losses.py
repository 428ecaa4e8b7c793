"""Damage, absent disks and kills, none of which may cost work."""

import itertools
import json
import shutil

import pytest

from ccmux import config, trash
from ccmux.audit import posture_fix
from ccmux.claude import folders
from ccmux.sessions import store
from ccmux.workflows import close, empty_trash, prune, swap
from tests.support.finishing import (
    amend,
    bring_back,
    files_in,
    half_made,
    killed_at,
    land,
    make,
    messy,
    phase,
    quiet,
    shut,
    state_of,
)
from tests.support.lab import put

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def pruned():
    return {outcome.session.name: outcome.action for outcome in prune.prune(config.load(), quiet())}


@pytest.mark.parametrize(("name", "content"), [("index", "junk" * 50), ("index", ""), ("HEAD", "")])
def test_a_worktree_whose_git_files_are_damaged_is_closed_and_comes_back(lab, repo, name, content):
    messy(lab, (session := make(repo)).worktree)
    files, _ = state_of(lab, session.worktree)
    put(session.admin_dir() / name, content)
    with pytest.raises(close.Unsaved, match="git can't read the worktree"):
        shut(session)
    shut(session, force=True)
    bring_back()
    assert state_of(lab, session.worktree)[0] == files
    assert lab.git(session.worktree, "status", "--porcelain") == "M README.md\n?? new/"


@pytest.mark.parametrize("is_checked_out", [True, False])
def test_an_ignored_file_keeps_a_half_made_worktree(lab, is_checked_out):
    repo = lab.make_repo(ignore="notes\n.env\nnode_modules\n")
    put(repo / ".env")
    worked_in, untouched = make(repo, "a"), make(repo, "b")
    plan = put(worked_in.worktree / "notes/plan.md")
    put(untouched.worktree / "node_modules/x.js")
    shutil.copy2(repo / ".env", untouched.worktree)
    for session in (worked_in, untouched):
        half_made(session)
        if not is_checked_out:
            (session.admin_dir() / "index").unlink()
            (session.worktree / "README.md").unlink()
    make(repo, "c")
    assert plan.exists() and [session.name for session in store.sessions()] == ["a", "c"]
    assert lab.git(worked_in.worktree, "status", "--porcelain") == ""


@pytest.mark.parametrize("leaves_mount_point", [True, False])
def test_prune_keeps_a_session_whose_disk_is_away(repo, leaves_mount_point):
    session = make(repo)
    away = session.shelf.rename(session.shelf.with_name("away"))
    if leaves_mount_point:
        session.shelf.mkdir()
    assert pruned() == {"a": "skip"}
    with pytest.raises(close.Unsaved, match="unmounted"):
        shut(session)
    away.rename(session.shelf)
    shut(session)
    assert phase(session) == "closed"


def test_prune_closes_each_session_whose_worktree_was_deleted(repo):
    for session in (make(repo, "a"), make(repo, "b")):
        shutil.rmtree(session.worktree)
    assert pruned() == {"a": "close", "b": "close"}


def test_emptying_the_trash_names_a_commit_that_was_merged_and_then_reset_away(lab, repo):
    commit = lab.commit((session := make(repo)).worktree, "done.txt")
    land(session)
    assert empty_trash.only_here(trash.get(session.id)) == ""
    lab.git(repo, "reset", "-q", "--hard", "HEAD~1")
    assert f"on no branch ({commit[:7]} Change done.txt)" in lab.refused("trash", "empty")


def test_reopen_says_when_the_conversation_is_gone(repo):
    session = make(repo)
    shut(session)
    assert bring_back().notes == []
    transcript = put(folders.project_dir(session.worktree) / f"{session.first_conversation}.jsonl", "")
    shut(session)
    transcript.unlink()
    assert "its conversation is gone" in bring_back().notes[0]


def test_an_adopted_worktree_stays_as_it_is_through_a_close_and_a_reopen(lab, repo):
    lab.configure(projects={"app": {"path": str(repo), "teardown": "rm .env"}})
    session = make(repo)
    session = amend(session, adopted=True, owns_branch=False, kept_shelf=str(session.shelf))
    messy(lab, session.worktree)
    before = state_of(lab, session.worktree)
    assert "left the worktree in place" in shut(session)
    assert (phase(session), state_of(lab, session.worktree)) == ("closed", before)
    assert bring_back("a", "b").session.worktree == session.worktree
    assert (phase(session), trash.items(), state_of(lab, session.worktree)) == ("open", [], before)
    checkpoint = put(session.files.checkpoints / "log", "")
    shut(session)
    assert checkpoint.exists()
    lab.ccmux("trash", "empty", "b", "-y")
    assert not checkpoint.exists() and state_of(lab, session.worktree) == before
    assert bring_back("b").session.worktree == session.worktree


def after_each_kill(folders, action):
    """Kill the action at each step in turn, each time from the same start. The caller then runs it again."""
    for folder in folders:
        shutil.copytree(folder, f"{folder}.start")
    for step in itertools.count():
        if not killed_at(step, action):
            assert step > 1
            return
        yield
        for folder in folders:
            shutil.rmtree(folder)
            shutil.copytree(f"{folder}.start", folder)


def test_a_swap_and_its_undo_finish_when_run_again(lab, repo):
    put(repo / "team.md", "team"), put(repo / "team.json", "{}")
    own = put(lab.home / ".claude/CLAUDE.md", "mine")
    lab.configure(projects={"app": {"path": str(repo), "claudeMd": "team.md", "settings": "team.json"}})
    homes, settings = [lab.home / ".claude", lab.home / ".ccmux"], own.with_name("settings.json")

    def there_and_back():
        swap.swap(config.load(), "app")
        assert (own.read_text(), settings.read_text()) == ("team", "{}")
        swap.undo()

    for _ in after_each_kill(homes, there_and_back):
        there_and_back()
        assert (own.read_text(), settings.exists(), config.load().default_project) == ("mine", False, "")


def test_a_posture_fix_finishes_when_run_again(lab, repo):
    wide = json.dumps({"permissions": {"allow": ["Bash(*)", "Read(docs)"]}})
    changed = [put(top / ".claude/settings.json", wide) for top in (lab.home, repo)]

    def fix():
        posture_fix.apply(posture_fix.plan([repo]).changes)

    for _ in after_each_kill([file.parent for file in changed], fix):
        fix()
        for file in changed:
            assert json.loads(file.read_text())["permissions"]["allow"] == ["Read(docs)"]
            assert files_in(file.parent)["settings.json.ccmux-bak"][1] == wide.encode()


def test_emptying_the_trash_finishes_when_run_again(lab, repo):
    put((session := make(repo)).worktree / ".env", "only here")
    shut(session)
    for _ in after_each_kill([lab.home / ".ccmux", repo], lambda: empty_trash.discard(trash.get(session.id))):
        lab.ccmux("trash", "empty", "-y")
        assert (files_in(trash.root()), lab.git(repo, "for-each-ref", "refs/ccmux")) == ({}, "")


def test_reopen_refuses_to_miss_a_conversation_in_another_claude_folder(lab, repo):
    work = {"CLAUDE_CONFIG_DIR": str(lab.home / "work")}
    lab.launch_of(session := lab.new("a", repo, env=work))
    put(lab.home / f"work/projects/x/{session['conversation']}.jsonl")
    lab.ccmux("close", "a", env=work)
    assert "is in ~/work, not in ~/.claude" in lab.refused("reopen", "a", "-d")
    assert "gone" not in lab.ccmux("reopen", "a", "-d", env=work).stderr


def test_a_worktreeinclude_in_utf_16_is_named_and_nothing_is_made(lab, repo):
    (repo / ".worktreeinclude").write_text(".env\r\n", encoding="utf-16")
    assert "UTF-16" in lab.refused("new", "a", "-d", cwd=repo, code=2)
    assert store.claimed() == []
