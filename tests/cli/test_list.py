import shutil

from tests.support.finishing import make, shut
from tests.support.lab import put
from tests.support.terminal import Terminal


def test_with_no_sessions_it_writes_nothing(lab):
    assert lab.json("ls") == []
    assert "ccmux new" in lab.ccmux("list").stderr
    assert not (lab.home / ".ccmux").exists()


def test_changes_filters_and_80_columns(lab, repo):
    busy, gone = make(repo, "a-name-" + "very-" * 15 + "long"), make(repo, "gone")
    shut(make(repo, "closed"))
    shutil.rmtree(gone.worktree)
    lab.commit(busy.worktree, "one.py")
    lab.commit(repo, "other.py")
    lab.git(repo, "config", "status.showUntrackedFiles", "no")
    for name in ("README.md", "new file.txt"):
        put(busy.worktree / name, "edited\n")

    assert [session["changes"] for session in lab.json("list")] == [{"uncommitted": 2, "ahead": 1, "behind": 1}, None]
    assert [(s["name"], s["window"]) for s in lab.json("list", "--status", "closed")] == [("closed", None)]
    assert busy.name in lab.ccmux("list").stdout

    terminal = Terminal(lab)
    terminal.enter("ccmux list -a; echo finished $?")
    header, *rows = terminal.wait_for("finished 0").split("\n")[1:5]
    assert header.split()[:3] == ["NAME", "STATUS", "CHANGES"]
    assert rows[0].startswith("a-name-very") and "±2 ↑1 ↓1" in rows[0]
    assert "no worktree" in rows[1] and rows[2].split()[:2] == ["closed", "closed"]


def test_listing_never_takes_the_agents_index_lock(lab, repo):
    worktree = make(repo).worktree
    index = repo / ".git/worktrees/a/index"
    put(worktree / "README.md")  # same content, new time: an ordinary `git status` would now rewrite the index
    before = index.stat()
    lab.ccmux("list")
    assert index.stat().st_ino == before.st_ino and index.stat().st_mtime_ns == before.st_mtime_ns


def test_a_full_disk_behind_stdout_is_one_clear_error(lab):
    done = lab.run("sh", "-c", "ccmux list --json >/dev/full", check=False)
    assert done.returncode == 1 and "No space left" in done.stderr and "Exception" not in done.stderr
