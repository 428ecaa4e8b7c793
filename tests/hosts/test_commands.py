from pathlib import Path

from ccmux import config
from ccmux.hosts import lookup, survey
from tests.support.finishing import make, shut
from tests.support.lab import put, wait_for
from tests.support.terminal import Terminal


def test_commands_run_where_their_sessions_are(lab, repo, box, start):
    make(repo, "near")
    far = start("far")
    put(Path(far["worktree"], "notes.md"), "kept\n")
    assert "+kept" in lab.ccmux("diff", "far").stdout
    assert lab.json("turns", "far", "--all") == box.json("turns", "far", "--all")
    assert lab.json("rename", "far@box", "distant")["host"] == "box"

    refusal = lab.refused("close", "distant")
    assert "box: distant has 1 uncommitted file" in refusal and "ccmux close -f distant@box" in refusal
    assert "box: Closed distant" in lab.ccmux("close", "-f", "distant").stderr
    assert lab.ccmux("wait", "distant", check=False).returncode == 4
    assert "ccmux attach distant@box" in lab.ccmux("reopen", "distant").stderr
    lab.ccmux("close", "-f", "distant")
    assert "distant@box is closed. Reopen it?" in lab.refused("attach", "distant")
    assert "no terminal to attach" in lab.refused("attach", "distant", "-y")
    assert Path(box.listed("distant")["worktree"], "notes.md").read_text() == "kept\n"


def test_a_name_means_the_session_here_or_else_the_one_host_that_has_it(lab, repo, box, vm, start, monkeypatch):
    def host_of(name, **options):
        host, _ = lookup.place(config.load(), name, **options)
        return host and host.name

    monkeypatch.setattr(survey, "SECONDS", 60)
    start("twin", "box"), start("twin", "vm")
    assert "twin@box or twin@vm" in lab.refused("close", "twin", code=2)
    near = make(repo, "twin")
    assert (host_of("twin"), host_of("twin@vm")) == (None, "vm")
    assert host_of("@3") is None, "that is a checkpoint"
    lab.ccmux("close", "twin@vm")
    assert [box.listed("twin")["status"] == "closed", vm.listed("twin")["status"]] == [False, "closed"]
    assert host_of("twin", closed=True) == "vm"
    shut(near)
    assert (host_of("twin"), host_of("twin", closed=True)) == ("box", None)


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
