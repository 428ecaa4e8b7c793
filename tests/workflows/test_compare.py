from ccmux.sessions import store
from tests.support.finishing import amend, bring_back, make, state_of
from tests.support.lab import put


def test_attempts_are_ranked_as_they_would_land_and_the_rest_are_closed_undoably(lab, repo):
    lab.configure(projects={"app": {"path": str(repo), "preMerge": "test -e later -a ! -e bad"}})
    work = {"fails": ("bad", 1), "long": ("fix", 9), "short": ("fix", 2), "clashes": ("later", 1), "idle": None}
    sessions = {name: amend(make(repo, name), group="try") for name in work}
    for name, change in work.items():
        if change:
            put(sessions[name].worktree / change[0], "line\n" * change[1])
    lab.git(sessions["long"].worktree, "add", "fix")
    lab.git(sessions["long"].worktree, "commit", "-qm", "Fix")
    start = lab.commit(repo, "later")
    before = [state_of(lab, one.worktree) for one in sessions.values()]
    ranked = lab.json("compare", "try")
    assert [(one["name"], one["passed"], one["verdict"], one["files"], one["added"]) for one in ranked] == [
        ("short", True, "passes", 1, 2),
        ("long", True, "passes", 1, 9),
        ("fails", False, "fails", 1, 1),
        ("clashes", False, "conflict", 1, 1),
        ("idle", False, "no changes", 0, 0),
    ]
    assert [state_of(lab, one.worktree) for one in sessions.values()] == before
    assert lab.git(repo, "rev-parse", "main") == start
    assert "ccmux merge short --commit --close-others" in lab.ccmux("compare", "long", "short").stderr

    assert "--commit" in lab.refused("merge", "short", "--close-others") and len(store.opened()) == 5
    lab.ccmux("merge", "short", "--commit", "--close-others")
    assert (repo / "fix").read_text() == "line\n" * 2 and not store.opened()
    assert (bring_back("fails").session.worktree / "bad").exists()


def test_without_tests_none_is_said_to_pass(lab, repo):
    make(repo, "idle")
    lab.commit(make(repo).worktree, "fix")
    assert [(one["name"], one["passed"]) for one in lab.json("compare", "idle", "a")] == [("a", None), ("idle", None)]
    assert "no session nope" in lab.refused("compare", "nope")
