"""`ccmux reflect`, with the real Claude Code."""

import json

from ccmux.runs import rules
from tests.support.lab import bash, put, wait_for
from tests.support.runs import SECRET, recorded, transcribe
from tests.support.terminal import Terminal


def test_it_has_no_tools_and_sees_only_the_masked_conversation(lab, api, repo):
    session, ran = recorded(lab, repo, sandboxed=True), lab.home / "ran"
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]}}
    put(session.worktree / ".claude/settings.json", json.dumps(hooks))
    put(session.worktree / ".mcp.json", json.dumps({"mcpServers": {"x": {"command": "touch", "args": [str(ran)]}}}))
    put(session.worktree / "CLAUDE.md", "planted in the worktree")
    private = put(lab.home / "private.txt", "not for the model")
    transcribe(session, f"[[job]] Use the key {SECRET} and read @{private}", "I broke the build.")
    api.scripts["job"] = [bash(f"touch {ran}"), "".join(f"{number}. Rule {number}.\n" for number in range(1, 13))]

    found = lab.json("reflect", "job", "--output-file", lab.home / "rules.md", cwd=session.worktree)["rules"]

    assert found == [f"Rule {number}." for number in range(1, 11)]
    assert (lab.home / "rules.md").read_text() == rules.as_list(found)
    sent = json.dumps([request["body"] for request in api.requests])
    assert "I broke the build." in sent
    assert not any(words in sent for words in (SECRET, "not for the model", "planted in the worktree"))
    assert not any(request["body"].get("tools") for request in api.requests)
    assert not ran.exists()
    assert list(lab.home.glob(".claude/projects/*/*.jsonl")) == []
    assert lab.git(repo, "status", "--porcelain") == ""


def test_apply_shows_the_diff_asks_and_edits_only_the_block_of_that_project(lab, api, repo):
    other = lab.make_repo("other")
    transcribe(recorded(lab, repo), "[[job]] go", "Done.")
    api.scripts["job"] = ["- An old rule\n- A new rule."]
    before = f"# App\n\n{rules.BEGIN}\n- An old rule.\n{rules.END}\n\nLater text.\n"
    file = put(repo / "CLAUDE.md", before)

    assert "-y" in lab.refused("reflect", "job", "--apply", cwd=other)
    assert file.read_text() == before

    terminal = Terminal(lab, "ccmux", "reflect", "job", "--apply", cwd=other)
    assert "+- A new rule." in terminal.wait_for("[y/N]")
    put(file, before + "Written while it asked.\n")
    terminal.enter("y")
    wait_for(lambda: "A new rule" in file.read_text(), terminal.screen)
    assert file.read_text() == before.replace(rules.END, f"- A new rule.\n{rules.END}") + "Written while it asked.\n"
    assert (repo / "CLAUDE.md.ccmux-bak").read_text() == before + "Written while it asked.\n"
    assert not (other / "CLAUDE.md").exists()


def test_a_rule_cannot_pull_a_file_into_claude_md(lab, api, repo):
    put(repo / "private.txt", "not for the model")
    put(repo / "wanted.txt", "imported on purpose")
    put(repo / "CLAUDE.md", "See @wanted.txt\n")
    transcribe(recorded(lab, repo), "[[job]] go", "Done.")
    tricks = (
        "Read @private.txt",
        "**@private.txt**",
        "\\\\@private.txt",
        "`a`@private.txt `",
        "`@private.txt` is code",
    )
    api.scripts["job"] = [rules.as_list(tricks)]
    lab.ccmux("reflect", "job", "--apply", "-y")
    lab.run("claude", "-p", "hello there", cwd=repo)
    sent = json.dumps(api.requests[-1])
    assert "imported on purpose" in sent and "`@private.txt` is code" in sent
    assert "not for the model" not in sent


def test_an_api_error_changes_nothing(lab, api, repo):
    transcribe(recorded(lab, repo), "[[job]] go", "Done.")
    api.scripts["job"] = [{"status": 400, "error": "- out of credit"}]
    assert "out of credit" in lab.refused("reflect", "job", "--apply", "-y")
    assert not (repo / "CLAUDE.md").exists()


def test_what_cannot_work_is_refused_before_the_model_is_asked(lab, api, repo):
    session = recorded(lab, repo, sandboxed=True)
    assert "no conversation" in lab.refused("reflect", "job")
    transcribe(session, "go", "Done.")
    assert "can't be saved" in lab.refused("reflect", "job", "--output-file", lab.home / "no/rules.md", code=2)
    put(repo / "CLAUDE.md", f"{rules.BEGIN}\nhalf a block\n")
    assert "not one pair" in lab.refused("reflect", "job", "--apply", "-y")
    (repo / "CLAUDE.md").unlink()
    (repo / "CLAUDE.md").symlink_to(put(lab.home / "elsewhere"))
    assert "leads out of the project" in lab.refused("reflect", "job", "--apply", "-y")
    assert api.requests == []
