"""The dashboard's actions on a host's session, in a real terminal."""

import os
import shutil
from pathlib import Path
from unittest import mock

from ccmux.sessions import store
from tests.support import agents
from tests.support.finishing import make
from tests.support.lab import put
from tests.support.terminal import Terminal


def test_start_fork_rename_shell_sync_close_and_reopen(lab, repo, box):
    terminal = Terminal(lab, "ccmux", "dashboard", cwd=repo)
    terminal.wait_for("No sessions")
    terminal.keys("C-n", "Fix the login", "BTab", "b")
    terminal.wait_for("box")
    terminal.keys("Right", "Enter")
    terminal.wait_for("Started fix-login@box")
    put(Path(box.listed("fix-login")["worktree"], "draft.py"))

    terminal.keys("C-f", "Use OAuth instead", "Enter")
    terminal.wait_for("Started use-oauth-instead@box")
    copy = box.listed("use-oauth-instead")
    worktree = Path(copy["worktree"])
    assert (worktree / "draft.py").exists() and box.launch_of(copy)["argv"][-1] == "Use OAuth instead"

    terminal.keys("F2", "C-u", "oauth!", "Enter")
    terminal.wait_for("may hold only letters")
    terminal.keys("F2", "BSpace", "Enter")
    terminal.wait_for("Renamed use-oauth-instead to oauth, on the branch ccmux/oauth")
    terminal.wait_for("oauth@box")

    terminal.keys("C-t")
    terminal.wait_for("Exit to go back")
    terminal.enter("touch by-shell; exit")
    terminal.wait_for("2/2")

    tip = lab.commit(repo, "later")
    terminal.keys("C-l")
    terminal.wait_for("oauth took in 1 commit of main")
    assert box.git(worktree, "rev-parse", "HEAD") == tip

    terminal.keys("C-x")
    terminal.wait_for("ccmux reopen oauth@box")
    terminal.keys("y")
    terminal.wait_for("box: Close oauth anyway")
    terminal.keys("y")
    terminal.wait_for("Closed oauth@box")
    terminal.wait_for("1/1")
    terminal.keys("C-z")
    terminal.wait_for("ago")
    terminal.keys("Enter")
    terminal.wait_for("Reopened oauth@box")
    assert (worktree / "by-shell").exists()

    shutil.rmtree(worktree)
    terminal.keys("C-t")
    assert "ccmux: " in terminal.wait_for("That failed on box")
    terminal.keys("Enter")
    terminal.wait_for("2/2")
    box.stop()
    terminal.wait_for("unreachable")
    terminal.keys("C-r")
    terminal.wait_for("box does not answer")


def test_it_opens_on_the_row_that_turns_out_to_need_the_user(lab, repo, box, start):
    make(repo, "near")
    far = start("far")
    with mock.patch.dict(os.environ, box.env):
        agents.pretend(box, store.get(far["id"]), "waiting")
    with box.frozen():
        terminal = Terminal(lab, "ccmux", "dashboard")
        terminal.wait_for("near has no window")
    terminal.wait_for("Waiting: permission prompt")
