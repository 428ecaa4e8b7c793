"""What `restore` brings back, and what it says was lost, with the real Claude Code."""

import json
import threading

from ccmux.agents import conversations, send
from tests.support import agents
from tests.support.lab import asked, wait_for


def end_tmux(lab):
    lab.tmux("kill-server")
    wait_for(lambda: not lab.processes(), lambda: lab.processes())


def test_each_goes_back_to_its_tmux_session_and_what_was_lost_is_named(lab, api, repo):
    api.scripts["slow"] = [{"text": "never", "until": threading.Event()}]
    busy, idle = (agents.new(lab, name, repo, prompt=f"hello {name}") for name in ("busy", "idle"))
    for session in (busy, idle):
        agents.reaches(lab, session, "idle")
    lab.tmux(
        "new-session", "-d", "-s", "client a", "cat", ";", "move-window", "-s", agents.pane(busy), "-t", "client a:"
    )
    send.send(busy, "[[slow]] go")
    wait_for(lambda: "[[slow]]" in json.dumps(asked(api)))
    agents.reaches(lab, busy, "working")
    assert send.send(busy, "then update the docs").queued
    wait_for(lambda: "then update the docs" in conversations.current_file(busy).read_text())
    wait_for(lambda: busy.files.tmux_session.read_text() == "client a")
    end_tmux(lab)

    done = lab.ccmux("restore", "--json")
    assert {one["name"]: one["cut_off"] for one in json.loads(done.stdout)} == {"busy": True, "idle": False}
    assert done.stderr.splitlines() == [
        "Restored busy",
        "  its agent was cut off mid-turn; to have it go on: ccmux send busy continue",
        "  a queued prompt never reached it: then update the docs",
        "Restored idle",
    ]
    assert lab.tmux("list-windows", "-a", "-F", "#S/#W").splitlines() == ["ccmux/idle", "client a/busy"]

    for session in (busy, idle):
        agents.reaches(lab, session, "idle")
    assert "then update the docs" not in json.dumps(asked(api))
    end_tmux(lab)
    conversations.current_file(idle).unlink()
    assert lab.ccmux("restore").stderr.splitlines()[:3] == ["Restored busy", "Restored idle", f"  {conversations.GONE}"]
