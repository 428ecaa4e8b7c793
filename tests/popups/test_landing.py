from ccmux.sessions import store
from tests.support.finishing import amend, make
from tests.support.github import GitHub, check_run
from tests.support.lab import put
from tests.support.terminal import Terminal


def test_marked_sessions_go_through_the_queue_in_the_chosen_way(lab, repo):
    test = "until test -e ~/go; do sleep 0.05; done; test ! -e bad || { seq 50; echo the last words; false; }"
    lab.configure(projects={"app": {"path": str(repo), "preMerge": test, "merge": "rebase"}})
    for name in ("good", "bad"):
        lab.commit(make(repo, name).worktree, name)
    terminal = Terminal(lab, "ccmux", "dashboard")
    terminal.wait_for("2/2")
    terminal.keys("Tab", "Tab", "C-g")
    assert "yes: rebase" in terminal.wait_for("Merge good, bad into main")
    terminal.keys("e", "s")
    for name in ("good", "bad"):
        terminal.wait_for(f"The message for {name}")
        terminal.enter(", edited")
    terminal.wait_for("testing")
    put(lab.home / "go")
    screen = terminal.wait_for("the last words")
    assert "Merged good into main" in screen and "bad would break main" in screen
    assert lab.git(repo, "log", "--format=%s") == "Change good, edited\nStart"
    terminal.keys("C-l")
    terminal.wait_for("bad took in 1 commit of main")


def test_attempts_are_ranked_read_and_one_is_landed(lab, repo):
    for name, lines in (("try-1", 5), ("try-2", 1)):
        lab.commit(amend(make(repo, name), group="try").worktree, "fix", f"words of {name}\n" * lines)
    terminal = Terminal(lab, "ccmux", "dashboard")
    terminal.wait_for("2/2")
    terminal.keys("C-v")
    terminal.wait_for("+5 -0")
    terminal.keys("Enter")
    terminal.wait_for("words of try-2")
    terminal.keys("m")
    terminal.wait_for("close try-1 too")
    terminal.keys("o", "y")
    terminal.wait_for("Closed it and try-1")
    assert (repo / "fix").read_text() == "words of try-2\n" and not store.opened()


def test_a_pull_request_shows_once_a_slow_gh_has_answered(lab, repo):
    lab.commit(make(repo).worktree, "work")
    with GitHub(lab, repo) as github:
        github.add("ccmux/a", checks=[check_run("test", "FAILURE")])
        github.log = ["it broke here"]
        github.answering.clear()
        terminal = Terminal(lab, "ccmux", "dashboard")
        assert "#1" not in terminal.wait_for("↑1")
        github.answering.set()
        terminal.wait_for("#1 failing")
        terminal.keys("C-o")
        terminal.wait_for("#1 open, checks failing (test)")
        terminal.enter("fix")
        assert "Send this to the agent" in terminal.wait_for("it broke here")
