import os

import pytest

from ccmux import config
from ccmux.agents import checkpointing
from ccmux.checkpoints.store import Kind
from ccmux.system.git import Git
from ccmux.workflows import recover, sync
from tests.support.finishing import agent_is, killed_at, land, make, quiet, shut, state_of
from tests.support.lab import put
from tests.support.sandbox import STAND_IN, Boxed

LINES = "".join(f"{number}\n" for number in range(30))


def synced(*sessions):
    return {one.name: one.result for one in sync.sync(config.load(), sessions, quiet())}


def log(lab, session):
    return lab.git(session.worktree, "log", "--first-parent", "--format=%s").split("\n")


@pytest.fixture
def session(lab, repo):
    lab.commit(repo, "long", LINES)
    lab.commit((made := make(repo)).worktree, "mine")
    lab.commit(repo, "long", LINES.replace("29\n", "theirs\n"))
    return made


@pytest.mark.parametrize("edited", ["long", "README.md"])
def test_it_rebases_keeps_what_is_staged_and_unstaged_and_can_be_undone(lab, repo, session, edited):
    top = session.worktree
    put(top / edited, f"staged\n{(top / edited).read_text()}")
    lab.git(top, "add", edited)
    put(top / edited, f"unstaged\n{(top / edited).read_text()}")
    put(top / "untracked", "only here\n")
    before = state_of(lab, top)
    [result] = lab.json("sync", "--all")
    assert result == {"name": "a", "result": "synced", "commit": lab.git(top, "rev-parse", "HEAD")}
    assert lab.git(top, "rev-parse", "HEAD~") == lab.git(repo, "rev-parse", "main")
    assert lab.git(top, "status", "--porcelain") == f"MM {edited}\n?? untracked"
    assert (top / edited).read_text() == f"unstaged\nstaged\n{(repo / edited).read_text()}"
    assert lab.git(top, "show", f":{edited}") == f"staged\n{(repo / edited).read_text()}".strip()
    assert not lab.git(top, "cat-file", "-t", lab.git(top, "hash-object", "untracked"), check=False)
    assert "edit them: long." in checkpointing.store_of(session).note.read_text()
    assert "a is up to date with main" in lab.ccmux("sync", "a").stderr
    lab.ccmux("rewind", "a", "--undo", "-y")
    assert state_of(lab, top) == before


def killed_before(session, *words):
    """A sync that dies as it is about to run a git command with these words."""

    def sync_until_then():
        attempt = Git.attempt
        Git.attempt = lambda git, *args, **more: os._exit(9) if {*words} <= {*args} else attempt(git, *args, **more)
        synced(session)

    assert killed_at(10**6, sync_until_then)


def test_a_killed_sync_is_taken_back_or_whole(lab, repo, session):
    top = session.worktree
    put(top / "long", f"staged\n{LINES}")
    lab.git(top, "add", "long")
    put(top / "long", f"unstaged\nstaged\n{LINES}")
    before = state_of(lab, top)
    for words in (["read-tree", "-u"], ["read-tree", "-m", "-i"], ["update-ref"]):
        killed_before(session, *words)
        (session.admin_dir() / "index.lock").touch()
        recover.everything(quiet())
        assert state_of(lab, top) == before, words
    killed_before(session, "update-ref")
    put(top / "since", "mine\n")
    way_back = lab.ccmux("list").stderr.partition("edited since:")[2].split()
    assert state_of(lab, top) == before
    lab.ccmux(*way_back[1:4], "-y", "--", "since")
    assert (top / "since").read_text() == "mine\n"
    killed_before(session, "config", "core.sparseCheckout")
    recover.everything(quiet())
    assert (top / "long").read_text() == f"unstaged\nstaged\n{(repo / 'long').read_text()}"
    assert lab.git(top, "status", "--porcelain") == "MM long\n?? since"


def test_what_an_agent_did_after_a_killed_sync_stays(lab, session):
    killed_before(session, "update-ref")
    checkpointing.take(config.load(), session, Kind.START)
    put(session.worktree / "work")
    assert "stays half done" in lab.ccmux("list").stderr and (session.worktree / "work").exists()


def test_a_sync_that_fails_halfway_is_taken_back(lab, repo, session):
    put(repo / ".git/hooks/reference-transaction", "#!/bin/sh\nexit 1\n").chmod(0o755)
    before = state_of(lab, session.worktree)
    assert "was taken back" in lab.refused("sync", "a")
    assert state_of(lab, session.worktree) == before


def test_a_branch_that_was_pushed_gets_a_merge(lab, repo, session):
    lab.git(lab.home, "init", "-q", "--bare", "remote.git")
    lab.git(repo, "remote", "add", "origin", lab.home / "remote.git")
    lab.git(repo, "push", "-q", "origin", "ccmux/a:under-another-name")
    assert synced(session) == {"a": "synced"}
    assert log(lab, session)[:2] == ["Merge branch 'main' into ccmux/a", "Change mine"]


@pytest.mark.parametrize("what", ["committed", "uncommitted", "untracked", "ignored"])
def test_a_conflict_changes_nothing(lab, repo, session, what):
    lab.commit(repo, "new/file", "theirs\n")
    if what == "ignored":
        put(repo / ".git/info/exclude", "new/\n")
    name = "long" if what.endswith("committed") else "new/file"
    (lab.commit if what == "committed" else lambda top, *file: put(top / file[0], file[1]))(session.worktree, name, "x")
    before = state_of(lab, session.worktree)
    assert synced(session) == {"a": "failed" if what == "ignored" else "conflict"}
    assert state_of(lab, session.worktree) == before
    assert "no rewind, revert or sync to undo" in lab.refused("rewind", "a", "--undo", "-y")


def test_parents_go_first_and_a_working_agent_is_skipped(lab, repo, session):
    child, busy, idle = make(repo, "child", base=session.branch), make(repo, "busy"), make(repo, "idle")
    lab.commit(child.worktree, "mine", "the child's\n")
    lab.commit(repo, "later")
    with agent_is(busy, "working"):
        results = synced(child, busy, session, idle)
    assert list(results.items()) == [("a", "synced"), ("child", "synced"), ("busy", "skipped"), ("idle", "synced")]
    assert log(lab, child) == ["Change mine", *log(lab, session)] and not (busy.worktree / "later").exists()
    assert [row["action"] for row in lab.json("prune") if row["name"] == "idle"] == ["skip"]
    shut(idle)
    assert lab.listed("idle")["detail"] == "discarded"
    land(session, how="squash")
    assert synced(child) == {"child": "synced"}
    assert lab.git(child.worktree, "rev-parse", "HEAD~") == lab.git(repo, "rev-parse", "main")


def test_a_sandbox_sees_its_new_commits(lab, repo):
    lab.program("claude", STAND_IN)
    boxed = Boxed(lab, repo)
    boxed.commit("work.py")
    boxed.unwatched("echo more >> work.py")
    theirs = lab.commit(repo, "theirs.py")
    before = state_of(lab, boxed.session.worktree)[0]
    killed_before(boxed.session, "update-ref", "reset: ccmux sync with main")
    recover.everything(quiet())
    assert state_of(lab, boxed.session.worktree)[0] == before
    assert lab.git(boxed.session.worktree, "status", "--porcelain").strip() == "M work.py"
    assert synced(boxed.session) == {"a": "synced"}
    assert boxed.unwatched("git rev-parse HEAD~; git status --porcelain") == f"{theirs}\n M work.py"
