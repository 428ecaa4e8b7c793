"""The real Claude Code on a host, worked with from here."""

import json
import re
import socket
from pathlib import Path

import pytest

from ccmux import config
from ccmux.hosts import ssh, upload
from ccmux.reporter import Reporter
from ccmux.sessions import projects
from contrib import scripted_api
from contrib.scripted_api import ScriptedApi
from tests.support.hosts import Machine
from tests.support.lab import asked, bash, put, wait_for, write
from tests.support.terminal import Terminal


@pytest.fixture
def far_api():
    with ScriptedApi() as api:
        yield api


@pytest.fixture
def box(lab, repo, far_api):
    with Machine(lab, "box", api=far_api) as box:
        settings = config.load()
        there = upload.keep(settings, ssh.find(settings, "box"), projects.find(settings, str(repo)), Reporter())
        scripted_api.skip_onboarding(box.home, Path(there))
        yield box


def test_the_loop_runs_from_the_dashboard_here(lab, repo, box, far_api):
    far_api.scripts |= {"one": [bash("touch one"), "Made one."], "two": [bash("touch two"), "Made two."]}
    notices = put(lab.root / "notices", "")
    lab.ccmux("config", "set", "notify.command", f'echo "$CCMUX_MESSAGE" >> {notices}')
    terminal = Terminal(lab, "tmux", "-u", "new-session", "ccmux", cwd=repo)
    terminal.wait_for("No sessions")
    far = lab.new("far", repo, "--host", "box", "--prompt", "[[one]] go", "--", "--permission-mode", "manual")
    worktree = Path(far["worktree"])
    terminal.wait_for("│touch one")
    terminal.keys("C-y")
    terminal.wait_for("Made one.")
    wait_for(lambda: "far@box needs you" in notices.read_text())

    lab.ccmux("send", "far", input="[[two]] go")
    assert lab.ccmux("wait", "far", check=False).returncode == 3
    lab.ccmux("answer", "far@box", "allow")
    assert lab.json("wait", "far")[0]["status"] == "idle" and (worktree / "two").exists()
    assert [turn["files"] for turn in lab.json("turns", "far")] == [["one"], ["two"]]
    assert "with -y" in lab.refused("rewind", "far")

    terminal.keys("C-r")
    terminal.wait_for("Turn 2")
    terminal.keys("Enter")
    terminal.wait_for("box: Rewind")
    terminal.keys("y")
    terminal.wait_for("Rewound far")
    assert not (worktree / "two").exists()

    with socket.create_server(("127.0.0.1", far["port"])) as server:  # so the same port is taken here
        terminal.keys("C-p", "forward", "Enter")
        port = re.search(r"localhost:(\d+) leads", terminal.wait_for("leads to box"))[1]
        with socket.create_connection(("127.0.0.1", int(port))) as client, server.accept()[0] as served:
            client.sendall(b"through")
            assert served.recv(99) == b"through"

    box.wait_for_status("far", "idle")
    box.git(worktree, "add", "one"), box.git(worktree, "commit", "-qm", "Add one")
    terminal.keys("C-d")
    terminal.wait_for("merge")
    wait_for(lambda: "Sessions ›" not in terminal.screen() and "one" in terminal.screen(), terminal.screen)
    terminal.keys("m")
    terminal.wait_for("Merge far")
    terminal.keys("y")
    terminal.wait_for("Merged far@box into main")
    assert (repo / "one").exists() and box.logins() == 1


def test_a_sandboxed_run_is_tested_in_the_hosts_sandbox(lab, repo, box, far_api):
    lab.ccmux("init", cwd=repo)
    lab.ccmux("config", "set", "projects.app.preMerge", f"test ! -e {box.root}/key && test ! -e bad")
    lab.program("bwrap", "#!/bin/sh\nexit 1\n")  # as on a Mac
    far_api.scripts["make"] = [write("made"), bash("touch bad && git add -A && git commit -qm Make"), "Done."]
    lab.ccmux("auto", "far", "--prompt", "[[make]] go", "--host", "box", "--sandbox", "-d", cwd=repo)
    [row] = lab.json("wait", "far")
    assert (row["status"], row["sandboxed"]) == ("done", True) and "[[make]]" in json.dumps(asked(far_api))
    assert "Done." in lab.ccmux("logs", "far", "-f").stdout
    assert "far@box would break main" in lab.refused("merge", "far")
    lab.ccmux("config", "set", "projects.app.preMerge", f"test ! -e {box.root}/key && test -e made")
    lab.ccmux("merge", "far")
    assert (repo / "made").exists()
