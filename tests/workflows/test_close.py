import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ccmux import config, trash
from ccmux.errors import CcmuxError
from ccmux.sessions import projects, store
from ccmux.sessions.lifecycle import Phase
from ccmux.workflows import close, create, empty_trash
from ccmux.worktrees import archive
from tests.support.finishing import (
    amend,
    bring_back,
    collect_garbage,
    files_in,
    half_made,
    make,
    messy,
    on_a_small_disk,
    phase,
    saved_files,
    shut,
    state_of,
)
from tests.support.lab import is_running, put, wait_for


def test_uncommitted_work_is_refused_and_the_agent_lives_on(lab, repo):
    session = lab.new("fix-login", repo)
    agent = lab.launch_of(session)["pid"]
    put(Path(session["worktree"], "README.md"), "changed")
    put(Path(session["worktree"], "notes.md"))
    assert lab.refused("close", "fix-login") == (
        "ccmux: fix-login has 2 uncommitted files (README.md, notes.md)\n"
        "  commit them, or close anyway and keep a copy: ccmux close -f fix-login\n"
    )
    assert is_running(agent)

    assert "saved in the trash: README.md, notes.md" in lab.ccmux("close", "-f", "fix-login").stderr
    wait_for(lambda: not lab.processes(), lambda: lab.processes())
    assert not (lab.home / "worktrees/app").exists()

    again = lab.json("reopen", "fix-login", "--detach")
    assert Path(again["worktree"], "README.md").read_text() == "changed"
    assert (again["port"], again["conversation"]) == (session["port"], session["conversation"])
    assert again["window"] and lab.json("trash", "list") == []


def test_a_record_that_points_at_the_main_checkout_is_refused(lab, repo):
    session = amend(make(repo), worktree=repo)
    before = files_in(repo)
    with pytest.raises(CcmuxError, match="is the main checkout"):
        shut(session, force=True)
    assert files_in(repo) == before


@pytest.mark.parametrize("kind", ["symlink", "other repository", "plain folder"])
def test_a_folder_that_is_not_the_worktree_is_left_alone(lab, repo, kind):
    session, other = make(repo), lab.make_repo("other")
    shutil.rmtree(session.worktree)
    if kind == "symlink":
        session.worktree.symlink_to(other)
    elif kind == "other repository":
        other.rename(session.worktree)
    else:
        put(session.worktree / "README.md")
    with pytest.raises(CcmuxError, match="leaves it alone"):
        shut(session, force=True)
    assert (session.worktree / "README.md").exists()


def test_unmerged_commits_stay_on_their_branch(lab, repo):
    session = make(repo)
    commit = lab.commit(session.worktree, "work.py")
    assert "kept the branch ccmux/a, which is not merged into main" in shut(session)
    lab.ccmux("trash", "empty", "-y")
    collect_garbage(lab, repo)
    assert lab.git(repo, "rev-parse", "ccmux/a") == commit
    assert lab.git(repo, "for-each-ref", "refs/ccmux") == ""
    assert "only its commits are back" in bring_back().notes[0]
    assert lab.git(session.worktree, "status", "--porcelain", "--branch") == "## ccmux/a"
    assert (session.worktree / "work.py").exists()


def test_a_plain_close_saves_ignored_files_outside_git(lab, repo):
    session = make(repo)
    secret = put(session.worktree / ".env", "TOKEN=edited-in-the-worktree\n")
    blob, objects = lab.git(repo, "hash-object", secret), files_in(repo / ".git/objects")
    shut(session)
    assert saved_files(session) == [".env"]
    assert trash.get(session.id).folder.stat().st_mode & 0o777 == 0o700
    assert files_in(repo / ".git/objects") == objects
    bring_back()
    assert secret.read_text() == "TOKEN=edited-in-the-worktree\n"
    assert lab.run("git", "cat-file", "-e", blob, cwd=repo, check=False).returncode


def test_detached_commits_need_force_and_stay_on_a_ref(lab, repo):
    session = make(repo)
    lab.git(session.worktree, "switch", "-q", "--detach")
    commit = lab.commit(session.worktree, "loose.py")
    with pytest.raises(close.Unsaved, match="commits on a detached HEAD"):
        shut(session)
    assert archive.pin(session.id) in shut(session, force=True)
    collect_garbage(lab, repo)
    assert lab.git(repo, "rev-parse", archive.pin(session.id)) == commit
    assert "a has commits that are on no branch" in lab.refused("trash", "empty")
    bring_back()
    assert lab.git(session.worktree, "rev-parse", "HEAD", "ccmux/a").split() == [commit, session.base]


def test_without_its_repository_the_whole_worktree_is_saved(lab, repo):
    session = make(repo)
    put(session.worktree / "node_modules/x.js")
    moved = repo.rename(repo.with_name("moved"))
    with pytest.raises(close.Unsaved, match="repository of a is gone"):
        shut(session)
    shut(session, force=True)
    assert saved_files(session) == [".gitignore", "README.md", "node_modules/x.js"]
    with pytest.raises(CcmuxError, match="copy its files from"):
        bring_back()
    moved.rename(repo)
    lab.git(repo, "worktree", "prune")
    bring_back()
    assert lab.git(session.worktree, "status", "--porcelain") == "?? node_modules/"


def test_a_queued_session_is_only_marked(lab, repo):
    settings = config.load()
    session = create.queued(settings, create.Request("a", projects.find(settings, str(repo))))
    store.save(session)
    assert (shut(session), phase(session), trash.items()) == ("", "cancelled", [])
    with pytest.raises(CcmuxError, match="never started"):
        bring_back()


def test_a_queued_session_whose_start_was_killed_is_undone_and_closed(lab, repo):
    settings = config.load()
    request = create.Request("a", projects.find(settings, str(repo)))
    store.save(create.queued(settings, request))
    half = half_made(make(repo, id=request.id), Phase.QUEUED)
    assert lab.ccmux("close", "a").stderr == "Closed a\n"
    assert (phase(half), half.worktree.exists(), lab.git(repo, "branch")) == ("cancelled", False, "* main")


def test_emptying_warns_of_commits_whose_branch_was_deleted_after_the_close(lab, repo):
    session = make(repo)
    lab.commit(session.worktree, "work.py")
    shut(session)
    assert empty_trash.only_here(trash.get(session.id)) == ""
    lab.git(repo, "merge", "-q", "--squash", "ccmux/a")
    lab.git(repo, "branch", "-D", "ccmux/a")
    assert empty_trash.only_here(trash.get(session.id)).endswith(" Change work.py)")
    lab.git(repo, "commit", "-qm", "Squashed")
    assert empty_trash.only_here(trash.get(session.id)) == ""


def test_two_closes_at_once_save_once(lab, repo):
    session = make(repo)
    messy(lab, session.worktree)
    before = state_of(lab, session.worktree)
    with ThreadPoolExecutor() as pool:
        assert sorted(map(bool, pool.map(lambda _: shut(session, force=True), range(3)))) == [False, False, True]
    bring_back()
    assert state_of(lab, session.worktree) == before


def test_a_file_that_is_written_during_the_close_is_saved(lab, repo, monkeypatch):
    session, save = make(repo), archive.save

    def save_then_write(*arguments, link):
        saved = save(*arguments, link=link)
        if not (session.worktree / "late.txt").exists():
            put(session.worktree / "late.txt")
        return saved

    monkeypatch.setattr(archive, "save", save_then_write)
    shut(session, force=True)
    assert saved_files(session) == ["late.txt"]


def test_a_worktree_that_keeps_changing_is_not_removed(lab, repo, monkeypatch):
    session, save = make(repo), archive.save
    monkeypatch.setattr(
        archive, "save", lambda *given, link: (save(*given, link=link), put(session.worktree / os.urandom(4).hex()))[0]
    )
    with pytest.raises(CcmuxError, match="keeps writing"):
        shut(session, force=True)
    assert len(lab.git(session.worktree, "status", "--porcelain").split("\n")) == 3
    assert (phase(session), trash.items(), lab.git(repo, "for-each-ref", "refs/ccmux")) == ("open", [], "")


def test_modes_that_bind_an_ordinary_user_come_back_or_stop_the_close(lab, repo):
    ordinary = ("unshare", "--map-user=1000", "--map-group=1000", "ccmux")
    session = make(repo)
    put(session.worktree / "cache/module.go").chmod(0o444)
    (session.worktree / "cache").chmod(0o555)
    before = state_of(lab, session.worktree)
    (session.worktree / "closed").mkdir(0)
    refusal = lab.run(*ordinary, "close", "-f", "a", check=False).stderr
    assert "closed/: Permission denied)\n  nothing was removed" in refusal
    (session.worktree / "closed").rmdir()
    lab.run(*ordinary, "close", "-f", "a")
    assert not (lab.home / "worktrees/app").exists()
    lab.run(*ordinary, "reopen", "-d", "a")
    assert state_of(lab, session.worktree) == before


def test_a_file_system_that_is_mounted_in_the_worktree_is_not_emptied(lab, repo):
    session = make(repo)
    done = on_a_small_disk(lab, session.worktree / "data", 'touch "$0/set"; ccmux close -f a || ls "$0"')
    assert "unmount it first" in done.stderr and done.stdout == "set\n"


def test_a_locked_worktree_needs_force(lab, repo):
    session = make(repo)
    lab.git(repo, "worktree", "lock", session.worktree)
    with pytest.raises(close.Unsaved, match="is locked"):
        shut(session)


def test_closing_from_the_sessions_own_shell_ends_its_window_and_daemons(lab, repo):
    lab.configure(projects={"app": {"path": str(repo), "panes": [{"command": "echo ready"}]}})
    other, session = make(repo, "a-v2"), lab.new("a", repo)
    lab.launch_of(session)
    shell = wait_for(lambda: lab.tmux("list-panes", "-t", session["window"], "-F", "#{pane_id}").split()[1:])[0]
    line = f"(setsid sleep 600 &); echo SECRET > .env; {lab.bin}/ccmux close"
    lab.tmux("send-keys", "-t", shell, line, "Enter")
    wait_for(lambda: not lab.processes(), lambda: lab.processes())
    assert (lab.listed("a")["status"], phase(other)) == ("closed", "open")
    assert lab.json("prune", "--dry-run")[0]["name"] == "a-v2"
    assert (trash.find("a").folder / "worktree/.env").read_text() == "SECRET\n"


@pytest.mark.parametrize("why", ["not ours", "checked out", "another session's target"])
def test_a_merged_branch_stays_if_someone_may_want_it(lab, repo, why):
    lab.git(repo, "branch", "mine")
    session = make(repo, branch="mine") if why == "not ours" else make(repo)
    if why == "checked out":
        lab.git(repo, "switch", "-q", "--ignore-other-worktrees", session.branch)
    elif why == "another session's target":
        make(repo, "stacked", base=session.branch)
    assert f"kept the branch {session.branch}" in shut(session)
    assert lab.git(repo, "rev-parse", session.branch) == session.base
