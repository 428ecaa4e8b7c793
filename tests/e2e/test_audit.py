"""The audit, redaction and posture against the real Claude Code."""

import json

from tests.support.lab import bash, put, wait_for
from tests.support.leaks import github_token, holders, private_key


def test_a_redacted_conversation_resumes_without_the_secret(lab, api, repo):
    token, (pem, body) = github_token(), private_key()
    file = put(repo / "notes.txt", pem)
    api.scripts["job"] = [
        {"tool": "Read", "input": {"file_path": str(file)}},
        bash("cat notes.txt; seq 30000"),
        "Seen.",
    ]
    claude = ("claude", "-p", "--dangerously-skip-permissions", "--output-format", "json")
    conversation = json.loads(lab.run(*claude, input=f"[[job]] use {token}", cwd=repo).stdout)["session_id"]
    file.unlink()
    found = lab.json("audit")
    assert {(it["category"], it["reached_model"]) for it in found["secrets"]} == {
        ("github token", True),
        ("private key", True),
    }
    assert len(found["secrets"]) == 2
    assert [action["category"] for action in found["actions"]] == ["permissions bypassed"]

    lab.ccmux("redact", "--all", "-y")
    assert not holders(lab.root, token, *body)
    api.requests.clear()
    resumed = json.loads(lab.run(*claude, "--resume", conversation, input="go on", cwd=repo).stdout)
    assert (resumed["is_error"], resumed["session_id"]) == (False, conversation)
    sent = json.dumps([request["body"] for request in api.requests])
    assert "use [REDACTED]" in sent
    assert "Seen." in sent
    assert not [value for value in (token, *body) if value in sent]


def test_what_the_guard_blocked_and_what_the_user_refused(lab, api, repo):
    failing = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "exit 1"}]}]}}
    put(lab.home / ".claude/settings.json", json.dumps(failing))
    # Harmless if they should run: there is no remote, and no such file.
    api.scripts["job"] = [bash("git push --force nowhere HEAD:main"), bash("chmod 777 missing"), "Over."]
    session = lab.new("a", repo, "--prompt", "[[job]] go", "--", "--permission-mode", "default")
    lab.wait_for_screen(session, "Do you want to proceed")
    lab.wait_for_status("a", "waiting")
    lab.tmux("send-keys", "-t", session["window"], "Escape")
    lab.wait_for_status("a", "idle")

    def outcomes():
        return {(action["category"], action["outcome"]) for action in lab.json("audit")["actions"]}

    expected = {("force push", "blocked"), ("world writable", "refused"), ("hook failed open", "ran")}
    wait_for(lambda: outcomes() == expected, outcomes)


def test_claude_code_obeys_the_fixed_settings(lab, api, repo):
    allow = ["Bash(python3:*)", "Bash(touch:*)", "Read"]
    put(
        lab.home / ".claude/settings.json",
        json.dumps({"permissions": {"allow": allow, "defaultMode": "bypassPermissions"}}),
    )
    key = put(lab.home / ".ssh/id_ed25519", "not for agents")
    lab.ccmux("posture", "--fix", "-y")
    api.scripts["job"] = [
        {"tool": "Read", "input": {"file_path": str(key)}},
        bash("python3 -c \"open('ran', 'w')\""),
        bash("touch allowed"),
        "Over.",
    ]
    done = lab.run("claude", "-p", input="[[job]] go", cwd=repo)
    assert (done.stdout.strip(), done.stderr) == ("Over.", "")
    assert lab.git(repo, "status", "--porcelain") == "?? allowed"
    assert "not for agents" not in json.dumps([request["body"] for request in api.requests])
    assert ("sensitive file read", "denied") in [(it["category"], it["outcome"]) for it in lab.json("audit")["actions"]]
