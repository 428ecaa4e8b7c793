"""The real Claude Code in real bubblewrap."""

import json
import os
import threading
from pathlib import Path

import psutil
import pytest

from contrib.scripted_api import API_KEY
from tests.support.lab import ask_each, asked, bash, put, wait_for, write
from tests.support.sandbox import become_ordinary

LETS_IT_LOOK = {"rules": {"print-environment": "off"}}  # what is tested is the sandbox, not the guard
BYPASS = ("--", "--dangerously-skip-permissions")


def results(api):
    """What the tools have told the model."""
    body = asked(api)[-1]
    blocks = [
        block for message in body["messages"] if isinstance(message["content"], list) for block in message["content"]
    ]
    return [json.dumps(block["content"]) for block in blocks if block["type"] == "tool_result"]


def everything_under(lab, session):
    pane = int(lab.tmux("display-message", "-p", "-t", session["window"], "#{pane_pid}"))
    return psutil.Process(pane).children(recursive=True)


def test_a_session_works_commits_and_closes(lab, api, repo):
    lab.configure(guard=LETS_IT_LOOK)
    api.key = API_KEY
    (lab.home / ".claude.json").unlink()
    lab.commit(repo, ".mcp.json", json.dumps({"mcpServers": {"idle": {"command": "true"}}}))
    worktree, held = lab.home / "worktrees/app/a", threading.Event()
    api.scripts["job"] = [
        write(worktree / "hello.sh", "echo hello > said.txt\n"),
        bash("sh hello.sh && git add -A && git commit -qm 'Say hello' && env"),
        write(repo / "stray.txt"),
        bash("setsid sleep 900 > /dev/null 2>&1 & echo ghp_$(printf %s R7kq2Xw9Lm4Tz8Vb3Nc6Hd1Jf5Gs0Ya2Pe7U)"),
        {"text": "All finished.", "until": held},
    ]
    session = lab.new("a", repo, "--sandbox", "--prompt", "[[job]] go", *BYPASS)
    assert session["sandboxed"]
    wait_for(lambda: lab.git(repo, "log", "-1", "--format=%s", "ccmux/a") == "Say hello", lambda: lab.screen(session))
    lab.wait_for_status("a", "working")
    held.set()
    lab.wait_for_screen(session, "All finished.")
    lab.wait_for_status("a", "idle")

    assert lab.git(repo, "show", "ccmux/a:said.txt") == "hello"
    assert lab.git(repo, "log", "-1", "--format=%an <%ae>", "ccmux/a") == "Dev <dev@example.com>"
    assert lab.git(worktree, "status", "--porcelain", "--ignored") == ""
    assert "HOME=/sandbox/home" in results(api)[1] and API_KEY not in results(api)[1]
    assert "ccmux guard" in results(api)[2]
    assert {request["headers"]["x-api-key"] for request in api.requests} == {API_KEY}
    assert not [
        file
        for file in lab.root.rglob("*")
        if file.is_file() and lab.bin not in file.parents and API_KEY.encode() in file.read_bytes()
    ]

    running = everything_under(lab, session)
    assert "sleep" in ask_each(running, psutil.Process.name).values()
    lab.ccmux("close", "a")
    wait_for(lambda: not [p for p in running if p.is_running() and p.status() != "zombie"], lambda: running)
    assert lab.git(repo, "show", "ccmux/a:said.txt") == "hello"
    assert session["conversation"] in lab.ccmux("history", "list", "--json").stdout
    assert lab.json("cost")["total"]["output"] >= 250
    found = json.loads(lab.ccmux("audit", "--json", check=False).stdout)["secrets"]
    [secret] = [one for one in found if one["name"] != "CLAUDE_CODE_MESSAGING_TOKEN"]  # its own, which env printed
    assert secret["places"][0]["conversation"] == session["conversation"]


def test_the_terminal_works_with_a_subscription_token(lab, api, repo):
    held = threading.Event()
    api.scripts["slow"] = [{"text": "Too late.", "until": held}]
    env = {"ANTHROPIC_API_KEY": None, "CLAUDE_CODE_OAUTH_TOKEN": "made-up-token"}
    session = lab.new("a", repo, "--sandbox", "--prompt", "doctor", env=env)  # a lone word goes by stdin
    wait_for(lambda: asked(api), lambda: lab.screen(session))
    lab.wait_for_status("a", "idle")
    headers = api.requests[-1]["headers"]
    assert headers["authorization"] == "Bearer made-up-token" and "x-api-key" not in headers
    assert "oauth" in headers["anthropic-beta"]

    lab.tmux("resize-window", "-t", session["window"], "-x", "131", "-y", "30")
    lab.wait_for_screen(session, "─" * 131)

    drawn = put(lab.root / "drawn")
    lab.tmux("pipe-pane", "-t", session["window"], f"cat >> {drawn}")
    lab.tmux("send-keys", "-t", session["window"], "C-z")
    wait_for(lambda: "❯".encode() in drawn.read_bytes().partition(b"suspended")[2], lambda: lab.screen(session))

    lab.tmux("send-keys", "-t", session["window"], "-l", "[[slow]] go")
    lab.wait_for_screen(session, "[[slow]] go")
    lab.tmux("send-keys", "-t", session["window"], "Enter")
    lab.wait_for_status("a", "working")
    lab.tmux("send-keys", "-t", session["window"], "C-c")
    lab.wait_for_status("a", "idle")
    held.set()
    assert "Too late." not in lab.screen(session)


@pytest.mark.parametrize("is_ordinary", [False, True], ids=["as the tests' user", "as an ordinary user"])
def test_a_run_edits_runs_a_program_and_commits(lab, api, repo, is_ordinary):
    markers = [put(folder / "marker", "marker-of-a-secret") for folder in (lab.home, repo)]
    uid = become_ordinary(lab) if is_ordinary else os.getuid()
    api.key = API_KEY
    api.scripts["job"] = [
        write(lab.home / "worktrees/app/a/who.sh", f"id -u > who.txt; cat {markers[0]} {markers[1]} >> who.txt; true"),
        bash("sh who.sh && git add -A && git commit -qm 'Say who'"),
        "All finished.",
    ]
    lab.ccmux("auto", "a", "--sandbox", "--detach", "--prompt", "[[job]] go", cwd=repo)
    session = lab.wait_for_status("a", "done", "failed")
    assert session["status"] == "done", lab.screen(session)
    assert lab.git(repo, "show", "ccmux/a:who.txt") == str(uid or 1000)
    assert Path(session["worktree"], "who.txt").stat().st_uid == uid
    assert lab.git(session["worktree"], "status", "--porcelain") == ""

    lab.tmux("send-keys", "-t", session["window"], "Enter")
    lab.wait_for_status("a", "idle")
    assert "bwrap" in ask_each(everything_under(lab, session), psutil.Process.name).values()


def test_a_loop_with_a_local_model_goes_on_in_one_conversation(lab, api, repo):
    local = {"url": api.url, "model": "local-model", "authToken": "made-up-local-token"}
    lab.configure(autoclaw=local, guard=LETS_IT_LOOK)
    api.scripts["job"] = [
        bash(f"git commit -q --allow-empty -m One; env; cat {lab.home}/.ccmux/sessions/*/given/settings.json"),
        "Half.",
    ]
    options = ("--sandbox", "--llm", "autoclaw", "--loop", "--max-iter", "2", "--detach")
    lab.ccmux("auto", "a", *options, "--prompt", "[[job]] go", cwd=repo)
    session = lab.wait_for_status("a", "done", "failed")
    assert "iteration" in session["detail"], lab.screen(session)
    last = json.dumps(api.requests[-1]["body"])
    assert "Half." in last and "PreToolUse" in last and "made-up-local-token" not in last
    sent = {(r["body"]["model"], r["headers"]["authorization"], r["headers"].get("x-api-key")) for r in api.requests}
    assert sent == {("local-model", "Bearer made-up-local-token", None)}


def test_it_stays_sandboxed_through_fork_restore_reopen_and_resume(lab, api, repo):
    api.scripts["first"] = [bash("git commit -q --allow-empty -m First"), "The first answer."]
    api.scripts["where"] = [bash("git commit -q --allow-empty -m $HOME"), "Answered."]

    def is_inside_with_its_conversation(name):
        session = lab.wait_for_status(name, "idle")
        before = lab.git(repo, "rev-parse", session["branch"])
        lab.ccmux("send", name, "[[where]] go")
        wait_for(lambda: lab.git(repo, "rev-parse", session["branch"]) != before, lambda: lab.screen(session))
        lab.wait_for_status(name, "idle")
        assert "The first answer." in json.dumps(asked(api)[-1])
        return session["sandboxed"] and lab.git(repo, "log", "-1", "--format=%s", session["branch"]) == "/sandbox/home"

    first = lab.new("a", repo, "--sandbox", "--prompt", "[[first]] go", *BYPASS)
    lab.wait_for_screen(first, "The first answer.")
    lab.wait_for_status("a", "idle")

    lab.ccmux("fork", "a", "b", "--detach", cwd=repo)
    assert is_inside_with_its_conversation("b")
    lab.ccmux("close", "b")

    lab.tmux("kill-server")
    lab.wait_for_status("a", "stopped")
    assert "credential" in lab.refused("restore", "a", env={"ANTHROPIC_API_KEY": None})
    lab.ccmux("restore", "a")
    assert is_inside_with_its_conversation("a")

    for way_back in (("reopen", "a", "--detach"), ("resume", first["conversation"])):
        lab.ccmux("close", "a")
        lab.ccmux(*way_back, cwd=repo)
        assert is_inside_with_its_conversation("a")


@pytest.mark.parametrize(("model", "spent"), [("claude-sonnet-4-5", "$3.0"), ("claude-unheard-of", "$5.0")])
def test_the_budget_counts_what_the_agent_asks_the_model_itself(lab, api, repo, model, spent):
    question = {"model": model, "messages": [{"role": "user", "content": "[[dear]]"}]}
    api.scripts["dear"] = [{"text": "Dear.", "usage": {"output_tokens": 100_000}}]
    ask = f"curl -s -d '{json.dumps(question)}' $ANTHROPIC_BASE_URL/v1/messages"
    api.scripts["job"] = [bash(f"{ask}; {ask}; sleep 900")]
    lab.ccmux("auto", "a", "--sandbox", "--detach", "--budget", "1", "--prompt", "[[job]] go", cwd=repo)
    session = lab.wait_for_status("a", "done", "failed")
    assert session["detail"].startswith(f"budget: spent {spent}"), lab.screen(session)
