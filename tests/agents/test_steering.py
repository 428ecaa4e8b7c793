"""wait, peek and restore, and a launcher that is fed nonsense."""

import json
import os
import shutil
import time
import uuid

import pytest

from ccmux import config
from ccmux.agents import status
from ccmux.errors import CcmuxError
from ccmux.reporter import Reporter
from ccmux.sessions import store
from ccmux.sessions.lifecycle import Phase
from ccmux.workflows import fork, restore
from tests.support import agents
from tests.support.agents import pretend, reaches
from tests.support.finishing import amend
from tests.support.lab import put, wait_for


def test_wait_says_how_they_stopped(lab, repo):
    a, b = agents.new(lab, "a", repo), agents.new(lab, "b", repo)
    pretend(lab, a, "working")
    pretend(lab, b, "idle")
    assert "still working" in lab.refused("wait", "a", "b", "--timeout", "0", code=124)
    assert [one["status"] for one in lab.json("wait", "a", "b", "--any")] == ["working", "idle"]
    waiter = lab.spawn("ccmux", "wait", "a", "b")
    pretend(lab, a, "waiting")
    assert (waiter.communicate()[0], waiter.returncode) == ("a: waiting (permission prompt)\nb: idle\n", 3)
    lab.tmux("kill-window", "-t", agents.pane(a))
    reaches(lab, a, "stopped")
    assert lab.ccmux("wait", "a", "b", check=False).returncode == 4
    assert "ccmux restore a" in lab.refused("peek", "a")
    amend(b, phase=Phase.CLOSED)
    assert lab.ccmux("wait", "b", check=False).returncode == 4


def test_restore_brings_back_what_it_can_and_no_stranger_passes_for_a_session(lab, repo):
    lab.configure(projects={"app": {"path": str(repo), "setup": f"echo >> {lab.home}/set-ups"}})
    lost, idle, working = (agents.new(lab, name, repo) for name in ("lost", "idle", "working"))
    for session, state in ((lost, "idle"), (idle, "idle"), (working, "working")):
        pretend(lab, session, state)
    assert "Nothing to restore" in lab.ccmux("restore").stderr
    lab.tmux("kill-server")
    wait_for(lambda: not lab.processes())
    lab.tmux("new-session", "-d", "cat", ";", "new-window", "cat", ";", "new-window", "cat")  # the same ids again
    assert lab.json("status")["stopped"] == 3
    assert "no window" in lab.refused("send", "idle", "hello")

    shutil.rmtree(lost.worktree)
    assert "lost was not restored" in lab.refused("restore")
    assert [bool(status.read(session).window) for session in (lost, idle, working)] == [False, True, True]
    wait_for(lambda: len(lab.launches({"worktree": str(idle.worktree)})) == 2)
    assert str(idle.files.settings) in agents.launch(lab, idle)["argv"]
    assert (lab.home / "set-ups").read_text() == "\n" * 3
    assert "already" in lab.ccmux("restore", "idle").stderr


def test_a_conversation_in_another_claude_folder_is_not_silently_begun_afresh(lab, repo, monkeypatch):
    lab.env["CLAUDE_CONFIG_DIR"] = work = str(lab.home / "work")
    session = agents.new(lab, "a", repo)
    put(lab.home / f"work/projects/x/{session.first_conversation}.jsonl")
    lab.tmux("kill-window", "-t", agents.pane(session))
    reaches(lab, session, "stopped")
    with pytest.raises(CcmuxError, match="is in ~/work, not in"):
        restore.restore(config.load(), session, Reporter())
    with pytest.raises(CcmuxError, match="is in ~/work, not in"):
        fork.fork(config.load(), session, "b", Reporter())
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", work)
    assert restore.restore(config.load(), session, Reporter())
    wait_for(lambda: "--resume" in agents.launch(lab, session)["argv"])


def test_restore_continues_an_interrupted_run_and_leaves_an_ended_one(lab, repo):
    log = lab.home / "notices"
    lab.configure(notify={"command": f'echo "$CCMUX_MESSAGE" >> {log}'})
    lab.ccmux("auto", "going", "--prompt", "work", "-d", cwd=repo)
    lab.ccmux("auto", "ended", "--prompt", "work", "-d", "--timeout", "1s", cwd=repo)
    going, ended = store.sessions()
    reaches(lab, going, "working")
    assert "a run in progress" in lab.refused("send", "going", "hello")
    why = reaches(lab, ended, "failed").detail
    wait_for(lambda: log.exists() and log.read_text() == f"ended failed ({why})\n")
    lab.tmux("kill-server")
    wait_for(lambda: not lab.processes())
    assert [status.read(session).state for session in (going, ended)] == ["stopped", "failed"]

    lab.ccmux("restore")
    reaches(lab, going, "working")
    agents.shows(lab, ended, "take the conversation over")
    assert status.read(ended)[:2] == ("failed", why)
    assert log.read_text().count("\n") == 1

    agents.press(lab, ended, "Enter")
    pretend(lab, ended, "idle")
    lab.tmux("kill-window", "-t", agents.pane(ended))
    reaches(lab, ended, "stopped")
    lab.ccmux("restore")
    wait_for(lambda: len(lab.launches({"worktree": str(ended.worktree)})) == 2)


def test_nothing_in_the_inbox_or_the_registry_harms_the_launcher(lab, repo):
    session = agents.new(lab, "a", repo)
    pretend(lab, session, "working")
    (entry,) = lab.home.glob(".claude/sessions/*.json")
    odd = [None, [], {}, 10**40, -1, 1e999, "../../x", "\x1b]2;x\x07\ud800"]
    fields = ("hook_event_name", "session_id", "pid", "at", "typed", "tool_name", "error", "source")
    names = ("SessionStart", "UserPromptSubmit", "PermissionRequest", "StopFailure")
    lines = [json.dumps(dict.fromkeys(fields, value) | {"hook_event_name": name}) for value in odd for name in names]
    last = str(uuid.uuid4())
    end = json.dumps({"hook_event_name": "SessionStart", "session_id": last})
    put(session.files.events, "\n".join([*lines, "[" * 20_000, "x" * 70_000, "{}\n" * 5000, end, ""]))
    put(entry, json.dumps({"status": [], "waitingFor": {}, "startedAt": int(time.time() * 1000)}))
    wait_for(lambda: status.read(session).conversation == last)
    assert status.read(session).conversations == [session.first_conversation, last]

    session.files.events.unlink()
    os.mkfifo(session.files.events)
    assert pretend(lab, session, "waiting", "\x1b[2J#{pid}" + "x" * 9000).detail == "2J pid " + "x" * 50


def test_an_entry_left_by_an_earlier_process_is_not_believed(lab, repo):
    session = agents.new(lab, "a", repo)
    pid = agents.launch(lab, session)["pid"]
    put(lab.home / f".claude/sessions/{pid}.json", json.dumps({"status": "waiting", "startedAt": 1}))
    put(session.files.events, json.dumps({"hook_event_name": "SessionStart", "pid": pid}) + "\n")
    assert wait_for(lambda: (state := status.read(session).state) != "starting" and state) == "idle"
