"""What `merge --commit` takes of an agent's uncommitted work."""

from ccmux import config
from ccmux.reporter import Reporter
from ccmux.workflows import leftovers, sync
from tests.support.finishing import land, make
from tests.support.lab import put
from tests.support.sandbox import STAND_IN, Boxed

TOKEN = "ghp_" + "Zq3vK8mR2xT6bN9cW4yH7jL1pD5sF0gA8eUi"


def test_commit_takes_the_leftovers_but_no_secret(lab, repo):
    lab.commit(repo, "fixture.py", f"old = '{TOKEN}'\n")
    session = make(repo, prompt="fix the login page. It fails on Mondays.")
    top = session.worktree
    (top / "README.md").unlink()
    put(top / "README.md/new [1].py")
    put(top / "fixture.py", f"old = '{TOKEN}'\nmore = 1\n")
    put(top / ".env.local", "A=1\n")
    put(top / "notes.txt", TOKEN)
    lab.git(top, "add", "notes.txt")
    assert "ccmux merge a --commit" in lab.refused("merge", "a", "-y")
    said = lab.ccmux("merge", "a", "--commit").stderr
    assert "looks like a secret: .env.local, notes.txt" in said and "a stays open" in said
    assert lab.git(repo, "show", "--format=%B", "--name-status", "--no-renames").split("\n") == [
        *("Fix the login page", "", "", "D\tREADME.md", "A\tREADME.md/new [1].py", "M\tfixture.py")
    ]
    assert (top / "notes.txt").read_text() == TOKEN


def test_the_subject_loses_markdown_but_not_an_issues_number(repo):
    assert leftovers.subject(make(repo, prompt="## #12 fails on **Mondays**")) == "#12 fails on **Mondays**"


def test_a_sandboxs_leftovers_are_committed(lab, repo):
    lab.program("claude", STAND_IN)
    boxed = Boxed(lab, repo)
    boxed.unwatched("echo 1 > work.py")
    land(boxed.session, commit=True, keep=True, message="Mine")
    assert boxed.unwatched("git status --porcelain; git log -1 --format=%s") == "Mine" and (repo / "work.py").exists()


def test_a_file_that_the_agent_has_untracked_and_ignored_is_not_added_again(lab, repo):
    for name in ("debug.log", ".env.local"):
        lab.commit(repo, name)
    top = (session := make(repo)).worktree
    put(top / ".gitignore", "*.log\n.env*\n")
    lab.git(top, "rm", "-q", "--cached", "debug.log", ".env.local")
    land(session, commit=True, keep=True)
    assert lab.git(repo, "ls-files").split() == [".gitignore", "README.md"] and (top / "debug.log").exists()


def test_a_submodule_that_is_behind_after_a_sync_does_not_revert_the_target(lab, repo):
    lab.git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", lab.make_repo("lib"), "lib")
    lab.git(repo, "commit", "-qm", "Add lib")
    session, newer = make(repo), lab.commit(repo / "lib", "new.c")
    lab.git(repo, "commit", "-qam", "Bump lib")
    list(sync.sync(config.load(), [session], reporter := Reporter()))
    assert "the submodule lib has moved" in reporter.take_notes()[-1]
    put(session.worktree / "work.py")
    assert land(session, commit=True, keep=True).notes[0].startswith("not committed, as it is behind: lib")
    assert (lab.git(repo, "rev-parse", "main:lib"), (repo / "work.py").exists()) == (newer, True)
