from pathlib import Path

from ccmux import config
from ccmux.hosts import lookup
from tests.support import agents
from tests.support.finishing import make
from tests.support.lab import put, wait_for
from tests.support.terminal import Terminal


def test_commands_run_where_their_sessions_are(lab, repo, box, start):
    agents.new(lab, "near", repo)
    far = start("far")
    put(Path(far["worktree"], "notes.md"), "kept\n")
    assert "+kept" in lab.ccmux("diff", "far").stdout
    assert lab.json("rename", "far@box", "distant")["host"] == "box"

    refusal = lab.refused("close", "distant")
    assert "box: distant has 1 uncommitted file" in refusal and "ccmux close -f distant@box" in refusal
    lab.ccmux("close", "-f", "distant")
    assert lab.ccmux("wait", "distant", check=False).returncode == 4
    assert "ccmux attach distant@box" in lab.ccmux("reopen", "distant").stderr
    lab.ccmux("close", "-f", "distant")
    assert "distant@box is closed. Reopen it?" in lab.refused("attach", "distant")
    assert "no terminal to attach" in lab.refused("attach", "distant", "-y")
    assert Path(box.listed("distant")["worktree"], "notes.md").read_text() == "kept\n"


def test_a_name_on_two_hosts_needs_its_host(lab, repo, box, vm, start):
    for host in ("box", "vm"):
        start("twin", host)
    assert "twin@box or twin@vm" in lab.refused("close", "twin", code=2)
    agents.new(lab, "twin", repo)
    lab.ccmux("close", "twin")
    assert [box.listed("twin")["status"] == "closed", lab.json("list", "-a")[0]["status"]] == [False, "closed"]
    lab.ccmux("close", "twin@vm")
    lab.ccmux("close", "twin")
    assert box.listed("twin")["status"] == "closed"


def test_a_checkpoint_is_no_address_and_reopen_means_the_closed_one(lab, repo, box, start):
    start("twin"), make(repo, "twin")
    box.ccmux("close", "twin")
    settings = config.load()
    assert lookup.place(settings, "@3") == (None, "@3") and lookup.place(settings, "twin") == (None, "twin")
    assert wait_for(lambda: lookup.place(settings, "twin", closed=True)[0]).name == "box"


def test_attach_shows_it_in_one_window_here_and_leaves_it_running(lab, box, start):
    box.program("claude", "#!/bin/sh\ncase $1 in --version) echo 2.1.358;; auth) ;; *) echo far away; exec cat; esac\n")
    far = start("far")
    terminal = Terminal(lab, "tmux", "new-session", "env PS1='$ ' bash --norc")
    for _ in range(2):
        terminal.wait_for("$")
        terminal.enter("ccmux attach far")
        terminal.wait_for("far away")
        terminal.enter("typed here")
        box.wait_for_screen(far, "typed here")
        lab.tmux("select-window", "-t", ":0")
        terminal.wait_until_gone("far away")
    assert lab.tmux("list-windows", "-F", "#W").split()[1:] == ["far@box"]

    box.cut()
    wait_for(lambda: box.tmux("list-sessions", "-F", "#S") == "ccmux")
    assert box.listed("far")["window"] == far["window"]
