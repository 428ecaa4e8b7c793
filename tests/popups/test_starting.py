"""The dashboard's form for a new session, and its fork and rename."""

import re

from ccmux.sessions import lookup, projects, store
from tests.support import agents
from tests.support.finishing import make
from tests.support.lab import put, wait_for
from tests.support.terminal import Terminal


def test_the_form_starts_attempts_and_keeps_what_was_typed_after_an_error_or_esc(lab, repo):
    lab.git(repo, "branch", "release/next")
    terminal = Terminal(lab, "ccmux", "dashboard", cwd=repo)
    terminal.wait_for("No sessions")
    terminal.keys("C-n", "Enter")
    terminal.wait_for("needs a prompt or a name")
    terminal.keys("Speed up [b]the import", "C-j", "now")
    terminal.wait_for("speed-up-b-import-now")
    terminal.keys("Tab", "fast", "Tab", "nowhere", "Tab", "x", "Enter")
    terminal.wait_for("a number from 1 to 20")
    terminal.keys("BTab", "BTab", "C-u", "2", "Enter")
    screen = terminal.wait_for("has no branch, tag or commit nowhere")
    assert re.search(r"(?s)Speed up \[b\]the import.*now.*Name +fast.*Base +nowhere.*Attempts +2", screen), screen
    terminal.keys("Escape")
    terminal.wait_until_gone("Attempts")
    terminal.keys("C-n", "Tab", "Tab", "C-u", "rel")
    terminal.wait_for("release/next")
    terminal.keys("Right", "Enter")
    assert "to merge into release/next" in terminal.wait_for("Started fast-1, fast-2")
    assert [agents.launch(lab, one)["argv"][-1] for one in lookup.group("fast")] == ["Speed up [b]the import\nnow"] * 2
    terminal.keys("C-n")
    assert "What should it do?" in terminal.wait_for("from main (")


def test_it_starts_the_first_session_from_anywhere_and_without_colour(lab, repo):
    terminal = Terminal(lab, "env", "NO_COLOR=1", "ccmux", "dashboard", "--new")
    terminal.wait_for("its name or path")
    terminal.enter("Fix the login")
    terminal.wait_for("fill in Project")
    assert not re.search(r"\x1b\[[34][0-8]", terminal.screen(colour=True))
    terminal.keys("BTab", "~/code/app", "Enter")
    wait_for(lambda: [session.label for session in store.opened()] == ["app:fix-login"], terminal.screen)


def test_an_offer_that_is_passed_over_is_made_again(lab, repo):
    put(repo / ".env", "A=1\n")
    terminal = Terminal(lab, "ccmux", "dashboard", cwd=repo)
    terminal.wait_for("No sessions")
    for name, key, answers in (("one", "Enter", {}), ("two", "y", {".env": True})):
        terminal.keys("C-n", name, "Enter")
        terminal.wait_for("Copy .env")
        terminal.keys(key)
        terminal.wait_for(f"Started {name}")
        assert projects.answers(repo) == answers and (lookup.find(name).worktree / ".env").exists() == bool(answers)


def test_fork_and_rename(lab, repo):
    put(make(repo, "login").worktree / "draft.py")
    terminal = Terminal(lab, "ccmux", "dashboard")
    terminal.wait_for("1/1")
    terminal.keys("C-f", "Use OAuth instead", "Enter")
    terminal.wait_for("Started use-oauth-instead")
    copy = lookup.find("use-oauth-instead")
    assert (copy.worktree / "draft.py").exists() and agents.launch(lab, copy)["argv"][-1] == "Use OAuth instead"

    terminal.keys("F2", "C-u", "oauth!", "Enter")
    terminal.wait_for("may hold only letters")
    terminal.keys("F2", "BSpace", "Enter")
    terminal.wait_for("Renamed use-oauth-instead to oauth, on the branch ccmux/oauth")
    assert lab.git(copy.worktree, "branch", "--show-current") == "ccmux/oauth"
