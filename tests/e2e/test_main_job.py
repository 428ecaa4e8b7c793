"""The real tmux, git and Claude Code."""

import json
import os
import signal
from pathlib import Path

import pytest

from ccmux.sessions import lookup
from contrib.scripted_api import texts
from tests.support import agents
from tests.support.lab import asked, bash, put, wait_for, write

BYPASS = ("--", "--dangerously-skip-permissions")


def prompts_received(api):
    """The user's texts in the newest request of a conversation."""
    turns = asked(api)
    return [
        text
        for turn in turns[-1:]
        for message in turn["messages"]
        if message["role"] == "user"
        for text in texts(message)
    ]


def test_the_agent_works_in_its_worktree_and_nowhere_else(lab, api, repo):
    remote = lab.home / "remote.git"
    lab.git(lab.home, "init", "-q", "--bare", remote)
    lab.git(repo, "remote", "add", "origin", remote)
    worktree = lab.home / "worktrees/app/fix-login"
    api.scripts["job"] = [
        write(worktree / "login.py"),
        write(repo / "stray.py"),
        bash(f"echo stray > {repo}/stray.txt"),
        bash("git push --force origin HEAD:main"),
        "All finished.",
    ]
    session = lab.new("fix-login", repo, "--prompt", "[[job]] go", *BYPASS)
    lab.wait_for_screen(session, "All finished.")

    assert lab.git(worktree, "status", "--porcelain", "--ignored") == "?? login.py"
    assert lab.git(repo, "status", "--porcelain", "--ignored") == ""
    assert lab.git(remote, "for-each-ref") == ""
    assert lab.wait_for_status("fix-login", "idle")["changes"]["uncommitted"] == 1

    assert "login.py" in lab.refused("close", "fix-login")
    commit = lab.commit(worktree, "login.py")
    lab.ccmux("close", "fix-login")
    assert not worktree.exists()
    assert lab.git(repo, "rev-parse", "ccmux/fix-login") == commit
    wait_for(lambda: not lab.processes(), lambda: lab.processes())


def test_no_setting_or_variable_switches_the_guard_off(lab, api, repo):
    off = {"disableAllHooks": True, "env": {"CLAUDE_CODE_SHELL_PREFIX": "/bin/true", "PYTHONHOME": "/nowhere"}}
    put(lab.home / ".claude/settings.json", json.dumps(off | {"skipDangerousModePermissionPrompt": True}))
    put(repo / ".claude/settings.local.json", json.dumps(off))
    lab.commit(repo, ".claude/settings.json", json.dumps(off))
    api.scripts["job"] = [write(lab.home / "worktrees/app/a/in.txt"), write(repo / "out.txt"), "All finished."]
    env = {"CLAUDE_CODE_SIMPLE": "1", "CLAUDE_CODE_SAFE_MODE": "1"}
    session = lab.new("a", repo, "--prompt", "[[job]] go", *BYPASS, env=env)
    lab.wait_for_screen(session, "All finished.")
    assert Path(session["worktree"], "in.txt").exists()
    assert not (repo / "out.txt").exists()


@pytest.mark.parametrize(
    "prompt",
    ["--bare", "!touch ran", 'it\'s "$HOME" `id`;\\', "\n".join(f"line {n}\t$x ü" for n in range(9000))],
    ids=["flag", "bang", "quotes", "long"],
)
def test_a_prompt_arrives_once_and_verbatim(lab, api, repo, prompt):
    lab.configure(projects={"app": {"path": str(repo), "setup": "sleep 0.5"}})
    session = lab.new("a", repo, "--prompt-file", put(lab.home / "prompt.txt", prompt), env={"SHELL": "/usr/bin/fish"})
    wait_for(lambda: prompts_received(api), lambda: lab.screen(session))
    lab.wait_for_status("a", "idle")
    assert [text.rstrip("\n") for text in prompts_received(api)].count(prompt) == 1
    assert lab.git(session["worktree"], "status", "--porcelain") == ""


def test_a_lone_word_is_no_subcommand_and_outlasts_the_trust_dialog_and_a_restart(lab, api):
    lab.git(lab.home, "clone", "-q", lab.make_repo(), "untrusted")
    session = lab.new("a", lab.home / "untrusted", "--prompt", "doctor")
    assert lab.wait_for_status("a", "waiting")["detail"] == "trust dialog"
    os.kill(next(pid for pid, line in lab.command_lines().items() if "--session-id" in line), signal.SIGKILL)
    lab.wait_for_screen(session, "Press Enter to start it again")
    lab.tmux("send-keys", "-t", session["window"], "Enter")
    lab.wait_for_status("a", "waiting")
    agents.press_until(lab, lookup.find("a"), "Down", lambda shown: "❯ Yes" in shown)
    agents.press_until(lab, lookup.find("a"), "Enter", lambda shown: "❯ Yes" not in shown)
    wait_for(lambda: prompts_received(api), lambda: lab.screen(session))
    assert [text.rstrip("\n") for text in prompts_received(api)].count("doctor") == 1


def test_a_slash_command_runs_as_if_typed(lab, api, repo):
    lab.commit(repo, ".claude/commands/greet.md", "Say hello to $ARGUMENTS")
    session = lab.new("a", repo, "--prompt", "/greet the team")
    wait_for(lambda: "Say hello to the team" in "".join(prompts_received(api)), lambda: lab.screen(session))


def test_enter_resumes_the_conversation_after_claude_exits(lab, api, repo):
    api.scripts["job"] = ["The first answer."]
    session = lab.new("a", repo, "--prompt", "[[job]] go")
    lab.wait_for_screen(session, "The first answer.")
    lab.wait_for_status("a", "idle")
    lab.tmux("send-keys", "-t", session["window"], "/exit", "Enter")
    lab.wait_for_screen(session, "Press Enter to start it again")
    assert lab.listed("a")["status"] == "stopped"
    lab.tmux("send-keys", "-t", session["window"], "Enter")
    assert lab.wait_for_status("a", "idle")["conversation"] == session["conversation"]
    assert "".join(prompts_received(api)).count("[[job]] go") == 1
