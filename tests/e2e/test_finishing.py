"""Closing, reopening and merging with the real Claude Code."""

import json
import threading
from pathlib import Path

import pytest

from ccmux.sessions import ending, store
from tests.support.lab import asked, bash, put, wait_for, write
from tests.support.terminal import Terminal

BYPASS = ("--", "--dangerously-skip-permissions")


def last_request(api):
    return json.dumps(asked(api)[-1])


def test_reopen_resumes_the_conversation_even_under_another_name(lab, api, repo):
    api.scripts["job"] = [write(lab.home / "worktrees/app/a/draft.py"), "The draft is written."]
    session = lab.new("a", repo, "--prompt", "[[job]] Write a draft", *BYPASS)
    lab.wait_for_screen(session, "The draft is written.")
    lab.wait_for_status("a", "idle")
    lab.ccmux("close", "-f", "a")
    wait_for(lambda: not lab.processes(), lambda: lab.processes())
    handoff = ending.of(ending.find("a")).handoff
    assert "Write a draft" in handoff and "The draft is written." in handoff and "- Cost: $0." in handoff

    again = lab.json("reopen", "a", "--as", "b", "--detach")
    lab.wait_for_screen(again, "The draft is written.")
    assert lab.wait_for_status("b", "idle")["conversation"] == session["conversation"]
    assert Path(again["worktree"], "draft.py").exists()


@pytest.mark.parametrize("command", ["close", "merge"])
def test_an_agent_can_finish_its_own_session(lab, api, repo, command):
    lab.configure(guard={"rules": {"ccmux-command": "off"}})  # by default the guard keeps it from trying
    api.scripts["job"] = [
        bash(f"echo 1 > work.py && git add . && git commit -qm Work && ccmux {command}"),
        "Still here.",
    ]
    session = lab.new("a", repo, "--prompt", "[[job]] go", *BYPASS)
    wait_for(lambda: not lab.processes(), lambda: lab.screen(session))
    assert not Path(session["worktree"]).exists()
    assert lab.git(repo, "log", "-1", "--format=%s", "main" if command == "merge" else "ccmux/a") == "Work"
    assert [one.phase for one in store.sessions(closed=True)] == ["closed"]
    assert lab.json("prune") == []


def test_a_conflict_is_handed_to_the_agent(lab, api, repo):
    session = lab.new("a", repo, *BYPASS)
    lab.commit(session["worktree"], "README.md", "ours\n")
    theirs = lab.commit(repo, "README.md", "theirs\n")
    lab.wait_for_status("a", "idle")
    assert "add -y to hand it to the agent" in lab.refused("merge", "a")
    terminal = Terminal(lab)
    terminal.enter("ccmux merge a")
    assert "a conflicts with main in README.md" in terminal.wait_for("[y/N]")
    terminal.enter("y")
    terminal.wait_for("The agent has it")
    lab.ccmux("wait", "a")
    assert "conflicts with main in: README.md" in last_request(api)
    assert lab.git(repo, "rev-parse", "main") == theirs


def test_a_sandboxed_session_is_closed_reopened_and_merged_without_running_its_code(lab, api, repo):
    lab.git(repo, "config", "core.hooksPath", ".hooks")
    marker, outside = lab.home / "ran", lab.home / "outside/secret.txt"
    outside.parent.mkdir()
    outside.write_text("not the session's")
    planted = threading.Event()
    api.scripts["job"] = [bash("git add .hooks && git commit -qm Hooks") | {"until": planted}, "All finished."]
    session = lab.new("a", repo, "--sandbox", "-y", "--prompt", "[[job]] go", *BYPASS)
    top = Path(session["worktree"])
    for name in ("post-merge", "post-checkout", "reference-transaction"):
        put(top / ".hooks" / name, f"#!/bin/sh\ntouch {marker}\n").chmod(0o755)
    (top / "link").symlink_to(outside.parent)
    (top / "CLAUDE.md").symlink_to(outside)
    lab.git(put(top / "nested/build/x").parents[1], "init", "-q")
    lab.git(top / "nested", "config", "core.fsmonitor", top / ".hooks/post-merge")
    planted.set()
    lab.wait_for_screen(session, "All finished.")
    lab.wait_for_status("a", "idle")
    patch = lab.ccmux("diff", "a").stdout
    assert ".hooks/post-merge" in patch and "not the session's" not in patch
    lab.ccmux("close", "-f", "a")
    wait_for(lambda: not lab.processes(), lambda: lab.processes())
    assert next(lab.home.glob(".ccmux/trash/*/worktree/link")).is_symlink() and outside.exists()

    again = lab.json("reopen", "a", "--detach")
    lab.wait_for_screen(again, "All finished.")
    assert lab.wait_for_status("a", "idle")["sandboxed"]
    assert Path(again["worktree"], "link").readlink() == outside.parent
    lab.run("rm", "-r", "link", "CLAUDE.md", "nested", cwd=again["worktree"])
    lab.ccmux("merge", "a", "--squash")
    assert (repo / ".hooks/post-merge").exists() and not marker.exists()
