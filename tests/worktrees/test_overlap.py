import shutil

from ccmux.sessions import store
from ccmux.worktrees import overlap
from tests.support.finishing import land, make
from tests.support.lab import put

LINES = [f"line {number}\n" for number in range(30)]


def edited(at, line):
    return "".join([*LINES[:at], f"{line}\n", *LINES[at + 1 :]])


def found(finder=None):
    report = (finder or overlap.Finder()).find(store.opened())
    return {(one.session.name, one.other_name): (one.files, one.conflicts) for one in report.overlaps}


def every_file(*folders):
    paths = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return {path: path.read_bytes() for path in paths}


def test_it_tells_conflicts_from_shared_files_and_changes_nothing(lab, repo):
    lab.commit(repo, "my code.py", "".join(LINES))
    a, b, c, d = (make(repo, name) for name in "abcd")
    elsewhere = make(lab.make_repo("site"), "e")
    lab.commit(a.worktree, "my code.py", edited(1, "from a"))
    put(b.worktree / "my code.py", edited(1, "from b"))
    put(c.worktree / "my code.py", edited(25, "from c"))
    put(d.worktree / "new.txt", "an untracked secret\n")
    put(elsewhere.worktree / "my code.py")
    lab.commit(repo, "new.txt", "from main\n")
    before = every_file(repo, lab.home / "worktrees")

    assert found() == {
        ("a", "b"): (["my code.py"], ["my code.py"]),
        ("a", "c"): (["my code.py"], []),
        ("b", "c"): (["my code.py"], []),
        ("d", "main"): (["new.txt"], ["new.txt"]),
    }
    assert every_file(repo, lab.home / "worktrees") == before
    assert lab.json("overlap", "d") == [
        {
            "project": "app",
            "session": "d",
            "other": None,
            "target": "main",
            "files": ["new.txt"],
            "conflicts": ["new.txt"],
        }
    ]
    assert lab.ccmux("overlap").stdout.split("\n")[1].split() == ["app:d", "main", "(target)", "conflict", "new.txt"]


def test_deletions_renames_and_folders(lab, repo):
    for name in ("gone.py", "moved.py"):
        lab.commit(repo, name, name + "".join(LINES) * (1 + (name == "gone.py") * 9))
    a, b = make(repo, "a"), make(repo, "b")
    (a.worktree / "gone.py").unlink()
    put(b.worktree / "gone.py", "changed\n")
    lab.git(a.worktree, "mv", "moved.py", "here.py")
    put(b.worktree / "moved.py", "moved.py" + edited(5, "from b"))
    put(a.worktree / "docs")
    put(b.worktree / "docs/index.md")
    assert found() == {("a", "b"): (["gone.py", "moved.py"], ["docs", "gone.py"])}


def test_shared_commits_are_no_overlap_and_a_finder_sees_later_edits(lab, repo):
    a, b, lost = make(repo, "a"), make(repo, "b"), make(repo, "lost")
    lab.git(b.worktree, "merge", "-q", lab.commit(a.worktree, "shared.py"))
    shutil.rmtree(lost.worktree)
    finder = overlap.Finder()
    assert found(finder) == {}
    put(a.worktree / "shared.py", "from a\n")
    put(b.worktree / "shared.py", "from b\n")
    assert found(finder) == found(finder) == {("a", "b"): (["shared.py"], ["shared.py"])}
    assert "lost is left out" in lab.ccmux("overlap").stderr


def test_the_child_of_a_squashed_parent_conflicts_only_by_its_own_work(lab, repo):
    lab.commit((parent := make(repo, "parent")).worktree, "api", "the parent's\n")
    lab.commit(make(repo, "child", base=parent.branch).worktree, "api", "the child's\n")
    land(parent, how="squash")
    assert found() == {}
    lab.commit(repo, "api", "later\n")
    assert found() == {("child", "main"): (["api"], ["api"])}
