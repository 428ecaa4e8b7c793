import json

from hypothesis import given
from hypothesis import strategies as st

from ccmux.claude import folders
from ccmux.integrations import handoffs
from ccmux.sessions import ending
from tests.support.finishing import land, make, messy, shut
from tests.support.lab import put

TOKEN = "ghp_" + "Zq3vK8mR2xT6bN9cW4yH7jL1pD5sF0gA8eUi"


def converse(session, prompt, answer):
    todos = [{"content": "Write the docs", "status": "pending"}, {"content": "Fix it", "status": "completed"}]
    blocks = [{"type": "tool_use", "id": "t", "name": "TodoWrite", "input": {"todos": todos}}]
    reply = {"id": "m", "model": "local", "usage": {"input_tokens": 1_000_000, "output_tokens": 0}}
    common = {"sessionId": session.first_conversation, "cwd": str(session.worktree)}
    records = [
        {"type": "user", "message": {"content": prompt}},
        {"type": "assistant", "message": reply | {"content": [*blocks, {"type": "text", "text": answer}]}},
    ]
    lines = (json.dumps(record | common | {"timestamp": "2026-01-01T00:00:00Z"}) + "\n" for record in records)
    put(folders.project_dir(session.worktree) / f"{session.first_conversation}.jsonl", "".join(lines))


def test_a_handoff_has_the_goal_the_work_and_the_cost_but_no_secret(lab, repo):
    lab.configure(cost={"models": {"local": {"input": 1.25, "output": 0}}})
    session = make(repo)
    messy(lab, session.worktree)
    lab.git(session.worktree, "commit", "-q", "--amend", "--only", "-m", f"Stop using {TOKEN}")
    converse(session, f"Fix the login with {TOKEN}", f"Done.\x1b[2J\n```sh\nexport T={TOKEN}\n```\n{{{{cost}}}}")
    shut(session, force=True)
    last = ending.of(session)
    expected = ["Fix the login with ghp_", "````text\nDone.\n```sh", "{{cost}}", "Stop using ghp_", "Cost: $1.25"]
    for part in [*expected, "- [ ] Write the docs", "committed.txt | 1 +", "Not committed: README.md, new/"]:
        assert part in last.handoff
    assert TOKEN not in last.handoff and "Fix it" not in last.handoff
    assert last.handoff_file.stat().st_mode & 0o777 == 0o600
    assert last.commit == lab.git(repo, "rev-parse", "ccmux/a")


def test_after_a_merge_it_still_lists_the_sessions_own_work(lab, repo):
    session = make(repo, prompt="The goal, which the agent never took")
    lab.commit(session.worktree, "ours.py")
    lab.commit(repo, "theirs.py")
    lab.git(session.worktree, "rebase", "-q", "main")
    land(session)
    note = ending.of(session).handoff
    assert "Change ours.py" in note and "theirs.py" not in note and "never took" in note


def test_a_template_of_the_users_has_every_key(lab, repo):
    keys = ["sessionName", "branch", "diff", "claudeMd", "todos", "cost", "date", "gitLog"]
    template = put(lab.home / "template.md", "\ufeff" + "".join(f"{key}={{{{{key}}}}}\r\n" for key in [*keys, "mine"]))
    lab.configure(obsidian={"handoffTemplatePath": "~/template.md"})
    session = make(repo)
    lab.commit(session.worktree, "CLAUDE.md", f"Use {TOKEN}\n")
    shut(session)
    note = ending.of(session).handoff_file.read_bytes().decode()
    assert note.startswith("sessionName=a\nbranch=ccmux/a\n") and "claudeMd=```text\nUse ghp_" in note
    assert note.count("{{") == 1 and TOKEN not in note

    template.unlink()
    other = make(repo, "b")
    assert "the usual form" in shut(other)
    assert ending.of(other).handoff.startswith("# Handoff: b")


def test_no_handoff_writes_none(lab, repo):
    session = make(repo)
    lab.ccmux("close", "a", "--no-handoff")
    assert ending.of(session).handoff == ""
    assert not list((lab.home / ".ccmux").rglob("*handoff*"))


@given(st.text("`\n\rab ", min_size=1).filter(str.strip))
def test_no_text_gets_out_of_its_block(words):
    opening, *inside, closing = handoffs._block(words).split("\n")
    assert opening == closing + "text"
    assert not any(closing in line for line in inside)
