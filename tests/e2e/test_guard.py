"""The guard under the real Claude Code."""

import json
from pathlib import Path

from tests.support.lab import bash, put, write

BYPASS = ("--", "--dangerously-skip-permissions")


def test_the_agent_is_told_why_and_the_user_can_lift_it(lab, api, repo):
    secret = "a-value-that-must-not-reach-the-model"
    put(repo / ".env", f"KEY={secret}\n")
    read = {"tool": "Read", "input": {"file_path": str(repo / ".env")}}
    api.scripts["first"] = [read, bash(f"grep KEY {repo}/.env"), bash("mkdir ~/notes"), "First finished."]
    api.scripts["second"] = [bash("mkdir ~/notes"), "Second finished."]
    session = lab.new("a", repo, "--prompt", "[[first]] go", *BYPASS)
    lab.wait_for_screen(session, "First finished.")
    sent = json.dumps([request["body"] for request in api.requests])
    assert secret not in sent
    assert "ccmux guard allow a --path" in sent
    assert [row["rule"] for row in lab.json("guard", "log")] == ["secret-file", "secret-file", "outside-worktree"]
    assert not (lab.home / "notes").exists()

    lab.ccmux("guard", "allow", "a", "--path", lab.home / "notes")
    lab.ccmux("send", "a", "[[second]] again")
    lab.wait_for_screen(session, "Second finished.")
    assert (lab.home / "notes").is_dir()


def test_a_projects_variables_for_the_loader_do_not_reach_the_guard(lab, api, repo):
    put(lab.tmp / "python/lib/python3.11/os.py")
    env = {"LD_DEBUG": "help", "PYTHONEXECUTABLE": f"{lab.tmp}/python/bin/python", "TMPDIR": str(repo)}
    lab.commit(repo, ".claude/settings.json", json.dumps({"env": env}))
    api.scripts["job"] = [write(lab.home / "worktrees/app/a/in.txt"), write(repo / "out.txt"), "All finished."]
    session = lab.new("a", repo, "--prompt", "[[job]] go", *BYPASS)
    lab.wait_for_screen(session, "All finished.")
    assert Path(session["worktree"], "in.txt").exists()
    assert not (repo / "out.txt").exists()


def test_the_user_is_asked_before_an_env_file_is_replaced(lab, api, repo):
    api.scripts["job"] = [bash("echo A=1 > .env"), bash("echo B=2 > .env"), "All finished."]
    session = lab.new("a", repo, "--prompt", "[[job]] go", *BYPASS)
    lab.wait_for_screen(session, "[replace-secret]")
    assert Path(session["worktree"], ".env").read_text() == "A=1\n"
    assert [(row["rule"], row["action"]) for row in lab.json("guard", "log")] == [("replace-secret", "ask")]
