import pytest

from ccmux import config
from ccmux.agents import checkpointing
from ccmux.workflows import sync
from tests.support.finishing import agent_is, land, make, quiet, shut, state_of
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
    assert synced(boxed.session) == {"a": "synced"}
    assert boxed.unwatched("git rev-parse HEAD~; git status --porcelain") == f"{theirs}\n M work.py"
