"""Status, send and wait against the real Claude Code."""

import os
import signal
import threading

import pytest

from ccmux.agents import send, status
from ccmux.errors import CcmuxError
from tests.support import agents
from tests.support.agents import MANUAL, press, press_until, prompts, reaches, shows
from tests.support.lab import REAL_CLAUDE, bash, put, wait_for
from tests.support.terminal import Terminal

OPTIONS = [{"label": "Red", "description": "r"}, {"label": "Blue", "description": "b"}]
QUESTION = {
    "tool": "AskUserQuestion",
    "input": {"questions": [{"question": "Which?", "header": "Colour", "multiSelect": False, "options": OPTIONS}]},
}
UNTIL_GO = "until test -e go; do sleep 0.1; done; rm go"


def icon(lab, session):
    return lab.tmux("display", "-p", "-t", agents.pane(session), "#{E:window-status-format}").split()[0]


@pytest.mark.parametrize("registry", [True, False], ids=["registry", "hooks and screen"])
def test_the_status_follows_where_no_hook_fires(lab, api, repo, registry):
    if not registry:
        put(lab.home / ".claude/sessions", "not a folder")
    never = threading.Event()
    api.scripts.update(slow=[{"text": "late", "until": never}], ask=[bash(UNTIL_GO), "ok"], question=[QUESTION])
    session = agents.new(lab, "a", repo, *MANUAL)
    reaches(lab, session, "idle")

    send.send(session, "[[ask]] approve")
    reaches(lab, session, "waiting", "permission prompt: Bash")
    shows(lab, session, "1. Yes")
    wait_for(lambda: icon(lab, session) == "?")
    press_until(lab, session, "Enter", lambda shown: "1. Yes" not in shown)
    reaches(lab, session, "working")
    put(session.worktree / "go")
    reaches(lab, session, "idle")

    for refusal in ("Escape", "Enter"):
        send.send(session, "[[ask]] refuse")
        reaches(lab, session, "waiting")
        press_until(lab, session, "Down", lambda shown: "❯ 4. No" in shown)
        press_until(lab, session, refusal, lambda shown: "1. Yes" not in shown)
        reaches(lab, session, "idle")

    send.send(session, "[[question]] go")
    reaches(lab, session, "waiting", "input needed")
    shows(lab, session, "Blue")
    press_until(lab, session, "Escape", lambda shown: "Type something" not in shown)
    reaches(lab, session, "idle")

    send.send(session, "[[slow]] go")
    assert status.read(session).state == "working"
    wait_for(lambda: "[[slow]] go" in prompts(api))
    press(lab, session, "Escape")
    reaches(lab, session, "idle")
    never.set()


def test_background_tasks_errors_ctrl_z_and_sigkill(lab, api, repo):
    background = {"tool": "Bash", "input": {"command": "sh wait.sh", "run_in_background": True}}
    api.scripts.update(bg=[background, "It runs."], error=[{"status": 400, "error": "boom"}])
    lab.commit(repo, "wait.sh", UNTIL_GO)
    session = agents.new(lab, "a", repo, *MANUAL, "--allowedTools=Bash", prompt="[[bg]] go")
    reaches(lab, session, "working", "background task")
    assert lab.ccmux("wait", "a", "--timeout", "0.1", check=False).returncode == 124
    put(session.worktree / "go")
    reaches(lab, session, "idle")

    send.send(session, "[[error]] go")
    done = lab.ccmux("wait", "a", check=False)
    assert (done.returncode, done.stdout) == (1, "a: failed (API error)\n")

    press(lab, session, "C-z")
    wait_for(lambda: "suspended" in lab.tmux("capture-pane", "-paq", "-t", agents.pane(session)))
    send.send(session, "[[awake]]")
    reaches(lab, session, "idle")
    assert "[[awake]]" in prompts(api)

    os.kill(agents.agent_process(session).pid, signal.SIGKILL)
    reaches(lab, session, "failed", "Claude Code was killed by SIGKILL")
    wait_for(lambda: icon(lab, session) == "✗")
    assert "not running" in lab.refused("send", "a", "hello")


def test_without_hooks_a_trust_dialog_is_waiting_and_a_prompt_is_confirmed(lab, api):
    lab.program("claude", f'#!/bin/sh\nexec {REAL_CLAUDE.resolve()} --safe-mode "$@"\n')
    lab.configure(guard={"allowUnguarded": True})
    api.scripts["slow"] = [{"text": "late", "until": (gate := threading.Event())}]
    repo = lab.home / "untrusted"
    lab.git(lab.home, "init", "-q", repo)
    lab.commit(repo, "README.md")
    session = agents.new(lab, "a", repo, prompt="[[slow]] first")
    reaches(lab, session, "waiting", "trust dialog")
    assert "trust dialog" in lab.refused("send", "a", "hello")
    assert lab.ccmux("wait", "a", check=False).returncode == 3
    press_until(lab, session, "Down", lambda shown: "❯ Yes" in shown)
    press_until(lab, session, "Enter", lambda shown: "❯ Yes" not in shown)
    reaches(lab, session, "working")
    gate.set()
    reaches(lab, session, "idle")
    assert "[[slow]] first" in prompts(api)
    gate.clear()
    send.send(session, "[[slow]] second")
    wait_for(lambda: "[[slow]] second" in prompts(api))
    gate.set()
    assert not session.files.events.exists()


def test_each_prompt_arrives_once_and_wait_sees_its_turn_out(lab, api, repo):
    put(lab.home / ".tmux.conf", "set -g base-index 1\nset -g pane-base-index 1\nset -g synchronize-panes on\n")
    api.scripts["job"] = [{"text": "The answer.", "delay": 1}]
    session = agents.new(lab, "a", repo, *MANUAL)
    other = lab.tmux("split-window", "-hPF", "#{pane_id}", "-l", "10", "-t", agents.pane(session), "cat")
    lab.ccmux("send", "a", "[[job]] go")  # while it is still starting
    assert lab.ccmux("wait", "a").stdout == "a: idle\n"
    assert "The answer." in lab.ccmux("peek", "a").stdout

    lab.tmux("copy-mode", "-t", agents.pane(session))
    hard = {
        "one\r\ntwo ü $HOME; #{x}": "one\ntwo ü $HOME; #{x}",
        "!touch ran": "!touch ran",
        "\ufeff\n!touch ran too": "!touch ran too",
        "ends in \\": "ends in \\",
        "see @READ": "see @READ",
        "taller than the box " * 38: ("taller than the box " * 38).strip(),
        "x\x1b[201~\r!touch ran\r": "x\n!touch ran",
        "/etc/hosts is odd": "/etc/hosts is odd",
    }
    for prompt, arrives in hard.items():
        send.send(session, prompt)
        reaches(lab, session, "idle")
        assert [said.strip() for said in prompts(api)].count(arrives) == 1, prompts(api)[-2:]
    long = "\n".join(f"line {number} of a long prompt" for number in range(900))
    lab.ccmux("send", "a", input=long)
    reaches(lab, session, "idle")
    assert "".join(prompts(api)).count(long) == 1
    assert lab.git(session.worktree, "status", "--porcelain") == ""
    assert lab.tmux("capture-pane", "-p", "-t", other) == ""


def test_send_leaves_dialogs_and_drafts_alone(lab, api, repo):
    gate = threading.Event()
    api.scripts.update(ask=[bash("touch approved")], slow=[{"text": "late", "until": gate}])
    lab.commit(repo, ".claude/commands/greet.md", "Say hello to $ARGUMENTS")
    session = agents.new(lab, "a", repo, *MANUAL, prompt="[[ask]] go")
    reaches(lab, session, "waiting")
    assert "waiting for you" in lab.refused("send", "a", "1")
    assert "empty" in lab.refused("send", "a", " \n", code=2)
    shows(lab, session, "1. Yes")
    press_until(lab, session, "Escape", lambda shown: "1. Yes" not in shown)
    reaches(lab, session, "idle")
    assert not (session.worktree / "approved").exists()

    press(lab, session, "C-o")
    shows(lab, session, "transcript")
    with pytest.raises(CcmuxError, match="not at its prompt"):
        send.send(session, "hello", timeout=0.2)
    press(lab, session, "C-o")

    press(lab, session, "my draft")
    shows(lab, session, "my draft")
    assert not send.send(session, "[[slow]] go").queued
    shows(lab, session, "my draft")
    assert send.send(session, "and then").queued
    gate.set()
    reaches(lab, session, "idle")
    assert prompts(api).count("and then") == 1
    assert "my draft" not in "".join(prompts(api))
    shows(lab, session, "my draft")

    send.send(session, "/greet the team")
    reaches(lab, session, "idle")
    assert "Say hello to the team" in "".join(prompts(api))
    send.send(session, "/greet " + "everyone\n" * 60)
    reaches(lab, session, "idle")
    assert "".join(prompts(api)).count("Say hello to") == 2
    with pytest.raises(CcmuxError, match="no command /nosuch"):
        send.send(session, "/nosuch")


def test_restore_resumes_the_conversation_after_clear_and_fork_copies_it(lab, api, repo):
    api.scripts["stray"] = [bash(f"touch {repo}/stray"), "Tried."]
    session = agents.new(lab, "a", repo, "--dangerously-skip-permissions", prompt="before the clear")
    first = reaches(lab, session, "idle").conversation
    assert "before the clear" in prompts(api)
    send.send(session, "/clear")
    wait_for(lambda: status.read(session).conversation != first)
    send.send(session, "after the clear")
    second = reaches(lab, session, "idle").conversation

    lab.tmux("kill-server")
    wait_for(lambda: not lab.processes(), lambda: lab.processes())
    assert status.read(session).state == "stopped"
    assert [one["name"] for one in lab.json("restore")] == ["a"]
    send.send(session, "[[stray]] go")
    assert reaches(lab, session, "idle").conversation == second
    shows(lab, session, "Tried.")
    assert "after the clear" in prompts(api) and "before the clear" not in prompts(api)
    assert not (repo / "stray").exists()

    copy = lab.json("fork", "a", "b", "-d", "--prompt", "in the copy")
    lab.ccmux("wait", "b")
    assert {"after the clear", "in the copy"} <= set(prompts(api))
    assert lab.listed("b")["conversation"] == copy["conversation"] != second
    assert [one["delivered"] for one in lab.json("send", "a", "b", input="to both")] == [True, True]
    agents.shows(lab, session, "to both")
    assert (
        lab.ccmux("send", "--all", "to all", env={"CLAUDECODE": "1", "CCMUX_AGENT": session.id}).stderr[-3:] == " b\n"
    )
    lab.ccmux("wait", "a", "b")
    assert "to all" in lab.screen(copy) and "to all" not in agents.screen(lab, session)
    send.send(session, "in the source")
    reaches(lab, session, "idle")
    assert "in the copy" not in prompts(api)


def test_the_dashboard_sends_a_prompt_shows_its_cost_and_hands_over_a_conflict(lab, api, repo):
    session = agents.new(lab, "a", repo, *MANUAL)
    lab.commit(session.worktree, "README.md", "one way\n")
    lab.commit(repo, "README.md", "another way\n")
    send.send(session, "the first prompt")
    reaches(lab, session, "idle")
    terminal = Terminal(lab, "ccmux", "dashboard")
    terminal.wait_for("Conflicts with main")
    terminal.wait_for("$0.01")
    terminal.keys("C-s")
    terminal.wait_for("Send to a")
    terminal.enter("from the dashboard")
    terminal.wait_for("Sent to a")
    reaches(lab, session, "idle")
    assert "from the dashboard" in prompts(api)
    terminal.keys("C-g")
    for question in ("Merge a into main", "Hand the conflict"):
        terminal.wait_for(question)
        terminal.keys("y")
    wait_for(lambda: "git merge main" in "".join(prompts(api)), terminal.screen)


def test_a_sandboxed_agent_is_steered_and_forked_like_any_other(lab, api, repo):
    session = agents.new(lab, "a", repo, sandboxed=True)
    send.send(session, "in the sandbox")
    reaches(lab, session, "idle")
    put(session.worktree / "work.txt")
    copy = lab.json("fork", "a", "b", "-d", "--prompt", "in the copy")
    lab.ccmux("wait", "b")
    assert copy["sandboxed"] and os.path.exists(f"{copy['worktree']}/work.txt")
    assert {"in the sandbox", "in the copy"} <= set(prompts(api))
