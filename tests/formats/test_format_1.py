"""What the first release stored opens whole, and its sessions work on through an upgrade."""

import json
from pathlib import Path

from ccmux import state
from ccmux.audit import dismissals
from ccmux.sessions import lookup
from tests.support import releases
from tests.support.lab import bash, wait_for, write


def test_all_that_it_stored_opens_whole(lab):
    releases.unpack(lab, 1)
    statuses = {session["name"]: session["status"] for session in lab.json("list", "-a")}
    assert statuses == {
        **dict.fromkeys(["open", "closing", "run"], "stopped"),
        **dict.fromkeys(["closed", "cancelled"], "closed"),
        "queued": "queued",
    }
    assert state.query("", "PRAGMA user_version")[0][0] == state.VERSION
    assert not (lab.home / "worktrees/app/half-made").exists()
    assert lab.json("config", "get", "n8n.servePort") == 9191
    assert dismissals.load() == {"0123456789ab"}
    assert (lookup.find("run").run.goal, lookup.find("run").run.budget_usd) == ("Go on", 3)
    assert "never started" in lab.refused("reopen", "cancelled")
    assert sorted(item["kind"] for item in lab.json("trash", "list")) == ["memory", "session"]
    assert "# Handoff: closed" in next(lab.home.glob(".ccmux/handoffs/*-closed-*")).read_text()

    lab.ccmux(
        "trash", "restore", "closed", next(it["id"] for it in lab.json("trash", "list") if it["kind"] == "memory")
    )
    assert (lab.home / ".claude/memory/tabs.md").read_text() == "Indent with tabs\n"
    lab.ccmux("restore", "open", "closing")
    for name in ("open", "closed", "closing"):
        worktree = Path(lab.listed(name)["worktree"])
        assert lab.git(worktree, "show", "HEAD:committed.txt", ":staged.txt").split() == [name, name]
        assert (worktree / ".env").read_text() == f"NAME={name}\n"
    assert lab.json("guard", "check", "-s", "open", "git reset --hard")["verdict"] == "pass"


def test_a_running_session_keeps_its_guard_and_status_through_an_upgrade_and_can_be_closed(lab, api, repo):
    api.scripts["later"] = [write(repo / "outside.txt"), bash("touch inside.txt"), "Done."]
    releases.install(lab, "a6360f5")
    session = json.loads(lab.ccmux("new", "a", "-d", "--json", "--", "--dangerously-skip-permissions", cwd=repo).stdout)
    lab.wait_for_status("a", "idle")
    releases.install(lab)
    lab.ccmux("send", "a", "[[later]] go")
    wait_for(Path(session["worktree"], "inside.txt").exists, lambda: lab.screen(session))
    lab.wait_for_status("a", "idle")
    assert not (repo / "outside.txt").exists()
    assert [denial["rule"] for denial in lab.json("guard", "log", "a")] == ["outside-worktree"]
    assert "ccmux restore a" in lab.ccmux("turns", "a").stderr
    lab.tmux("kill-server")
    lab.wait_for_status("a", "stopped")
    lab.ccmux("restore", "a")
    lab.wait_for_status("a", "idle")
    api.scripts["restored"] = [bash("touch kept.txt"), "Done."]
    lab.ccmux("send", "a", "[[restored]] go")
    wait_for(lambda: [turn["files"] for turn in lab.json("turns", "a") if turn["ended"]] == [["kept.txt"]])
    lab.ccmux("close", "-f", "a")
    wait_for(lambda: not lab.processes(), lab.command_lines)
