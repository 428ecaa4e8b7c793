"""Conversations that the real Claude Code has written."""

import json

import pytest

from contrib.scripted_api import texts
from tests.support.lab import bash, wait_for


def ask(lab, repo, *arguments):
    return json.loads(lab.run("claude", "-p", "--output-format", "json", *arguments, cwd=repo).stdout)


def test_they_are_listed_priced_renamed_and_resumed(lab, api, repo):
    api.scripts["job"] = [bash("echo $((6 * 7))"), "The first answer."]
    first = ask(lab, repo, "--dangerously-skip-permissions", "[[job]] go")
    copy = ask(lab, repo, "--resume", first["session_id"], "--fork-session", "and on")
    listed = {each["id"]: each for each in lab.json("history")}
    ours, its_copy = listed[first["session_id"]], listed[copy["session_id"]]
    assert (ours["title"], ours["prompts"], ours["directory"], ours["branch"]) == ("[[job]] go", 1, str(repo), "main")
    assert ours["cost"] == pytest.approx(first["total_cost_usd"])
    assert its_copy["cost"] == pytest.approx(copy["total_cost_usd"] - first["total_cost_usd"])
    assert "▸ Bash echo $((6 * 7))" in lab.ccmux("history", "show", ours["id"]).stdout

    lab.ccmux("history", "rename", ours["id"], "My own name")
    assert ask(lab, repo, "--resume", "My own name", "again")["session_id"] == ours["id"]

    elsewhere = lab.make_repo("elsewhere")
    lab.tmux(
        "new-session",
        "-d",
        "-x",
        "100",
        "-y",
        "40",
        "ccmux",
        "resume",
        "my own",
        "--in",
        elsewhere,
        ";",
        "set",
        "remain-on-exit",
    )
    window = {"window": "@1"}
    wait_for(lambda: window["window"] in lab.tmux("list-windows", "-F", "#{window_id}"))
    lab.wait_for_screen(window, "The first answer.")
    wait_for(lambda: lab.json("history", "my own")[0]["status"] == "run:idle")
    assert "is running" in lab.refused("history", "rm", "my own", "-y")
    assert "open in the window @1" in lab.ccmux("resume", "my own").stderr
    lab.tmux("send-keys", "-t", "@1", "once more", "Enter")
    wait_for(lambda: lab.json("history", "my own")[0]["prompts"] == 3)


def test_review_starts_the_real_command(lab, api, repo):
    lab.git(repo, "update-ref", "refs/remotes/origin/main", "HEAD")
    lab.git(repo, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
    lab.tmux("new-session", "-d", "ccmux", "review", repo)

    def asked():
        messages = (message for request in api.requests for message in (request["body"] or {}).get("messages", ()))
        return any("security review" in text.lower() for message in messages for text in texts(message))

    wait_for(asked, lambda: lab.screen({"window": "@1"}))
    wait_for(lambda: [each["title"] for each in lab.json("history")] == ["security-review app"])


def test_a_prompt_typed_during_a_turn_is_shown_found_and_counted(lab, api, repo):
    flag = lab.root / "go-on"
    api.scripts["job"] = [bash(f"touch started; while [ ! -e {flag} ]; do sleep 0.1; done"), "The answer."]
    command = ("claude", "--allowedTools", "Bash", "--", "[[job]] go")
    lab.tmux("new-session", "-d", "-x", "100", "-y", "40", "-c", repo, *command)
    wait_for((repo / "started").exists, lambda: lab.screen({"window": "@0"}))
    lab.tmux("send-keys", "-t", "@0", "keep the zebra column", "Enter")
    [transcript] = lab.home.glob(".claude/projects/*/*.jsonl")
    wait_for(lambda: "zebra" in transcript.read_text())
    flag.touch()
    wait_for(lambda: '"type":"queued_command"' in transcript.read_text())
    [found] = lab.json("history", "grep", "column", "zebra")
    assert (found["prompts"], [hit["role"] for hit in found["hits"]]) == (2, ["user"])
    assert lab.ccmux("history", "show", found["id"]).stdout.count("keep the zebra column") == 1
