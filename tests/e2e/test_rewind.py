"""Turns and rewinds on the real Claude Code, judged by what it next sends to the API."""

import json
import re
import threading

from ccmux.agents import checkpointing, send, status
from ccmux.checkpoints import turns
from ccmux.sessions import lookup
from tests.support import agents
from tests.support.lab import asked, bash, wait_for

BYPASS = "--dangerously-skip-permissions"


def ended(session):
    return [turn for turn in turns.of(checkpointing.store_of(session).read()) if turn.end]


def say(lab, api, session, word):
    """Returns the marked words of all the prompts that the API was given with it."""
    count = len(ended(session))
    send.send(session, f"say <{word}> [[{word}]]")
    wait_for(lambda: len(ended(session)) > count, lambda: agents.screen(lab, session))
    agents.reaches(lab, session, "idle")
    return re.findall(r"say <(\w+)>", "\n".join(agents.prompts(api)))


def test_the_conversation_goes_back_and_forth_with_the_files(lab, api, repo):
    api.scripts |= {word: [bash(f"echo {word} >> log.txt"), "ok"] for word in ("one", "two", "three", "four", "five")}
    session = agents.new(lab, "fix", repo, BYPASS)
    log, window = session.worktree / "log.txt", status.read(session).window
    for word in ("one", "two", "three"):
        say(lab, api, session, word)

    lab.ccmux("rewind", "fix", "2", "-y")
    assert say(lab, api, session, "four") == ["one", "four"]
    assert (log.read_text(), status.read(session).window) == ("one\nfour\n", window)
    assert [turn["prompt"] for turn in lab.json("turns", "fix")] == ["say <one> [[one]]", "say <four> [[four]]"]

    lab.ccmux("rewind", "fix", "1", "-y")
    assert not log.exists() and say(lab, api, session, "five") == ["five"]
    lab.ccmux("rewind", "fix", "--undo", "-y")
    lab.ccmux("rewind", "fix", "--undo", "-y")
    assert log.read_text() == "one\ntwo\nthree\n"

    assert lab.json("rewind", "fix", "3", "--files-only", "-y")["files"] == ["log.txt"]
    assert say(lab, api, session, "six") == ["one", "two", "three", "six"]
    assert "It changed: log.txt" in json.dumps(asked(api)[-1])

    lab.ccmux("fork", "fix", "other", "--turn", "2", "--detach")
    other = lookup.find("other")
    assert say(lab, api, other, "five") == ["one", "five"]
    assert ((other.worktree / "log.txt").read_text(), log.read_text()) == ("one\nfive\n", "one\ntwo\n")


def test_it_works_across_a_clear_and_a_compaction(lab, api, repo):
    session = agents.new(lab, "fix", repo, BYPASS)
    say(lab, api, session, "one")
    say(lab, api, session, "two")
    send.send(session, "/compact")
    agents.shows(lab, session, "Compacted")
    agents.reaches(lab, session, "idle")
    say(lab, api, session, "three")
    before = status.read(session).conversation
    send.send(session, "/clear")
    wait_for(lambda: status.read(session).conversation != before)
    assert say(lab, api, session, "four") == ["four"]

    lab.ccmux("rewind", "fix", "3", "-y")
    assert say(lab, api, session, "five") == ["five"]
    assert "continued from a previous conversation" in json.dumps(asked(api)[-1])
    lab.tmux("kill-server")
    agents.reaches(lab, session, "stopped")
    lab.ccmux("rewind", "fix", "2", "-y")
    assert say(lab, api, session, "six") == ["one", "six"]


def test_a_queued_prompt_esc_and_a_deletion_each_get_their_checkpoint(lab, api, repo):
    go, never = threading.Event(), threading.Event()
    api.scripts["first"] = [bash("echo 1 > first"), {"text": "ok", "until": go}]
    api.scripts["queued"] = [bash("echo draft > notes"), bash("rm notes; touch second"), {"text": "no", "until": never}]
    session = agents.new(lab, "fix", repo, BYPASS, prompt="do [[first]]")
    wait_for(lambda: len(asked(api)) == 2)
    send.send(session, "then [[queued]]")
    go.set()
    wait_for(lambda: len(asked(api)) == 5)
    assert "is still working" in lab.refused("rewind", "fix", "-y")
    agents.press(lab, session, "Escape")
    wait_for(lambda: len(ended(session)) == 2)
    never.set()
    (session.worktree / "mine").touch()

    listed = lab.json("turns", "fix")
    assert [(turn["prompt"], turn["files"]) for turn in listed] == [
        ("do [[first]]", ["first"]),
        ("then [[queued]]", ["second"]),
    ]
    lab.ccmux("rewind", "fix", "-y", "--", "notes")
    assert (session.worktree / "notes").read_text() == "draft\n"
    lab.ccmux("rewind", "fix", "-y")
    say(lab, api, session, "again")
    assert "[[first]]" in (sent := json.dumps(asked(api)[-1])) and "[[queued]]" not in sent


def test_a_sandboxed_run_is_checkpointed_from_outside_and_rewound(lab, api, repo):
    api.scripts["one"] = [bash("echo 1 > a; git add a; git commit -qm a; echo staged > b; git add b"), "ok"]
    api.scripts["two"] = [bash("git commit -qm b; echo 2 > .env"), "ok"]
    api.scripts["look"] = [bash("(git status --short; git log --format=%s) > /tmp/seen; mv /tmp/seen ."), "ok"]
    lab.ccmux("auto", "fix", "--sandbox", "--prompt", "say <one> [[one]]", "--", BYPASS, cwd=repo)
    session = lookup.find("fix")
    agents.reaches(lab, session, "done")
    assert lab.json("turns", "fix")[0]["files"] == ["a", "b"]
    agents.press(lab, session, "Enter")
    agents.reaches(lab, session, "idle")
    say(lab, api, session, "two")

    lab.ccmux("rewind", "fix", "-y")
    assert lab.git(repo, "log", "--format=%s", session.branch) == "a\nStart"
    assert say(lab, api, session, "look") == ["one", "look"]
    assert (session.worktree / "seen").read_text() == "A  b\na\nStart\n"
    assert not (session.worktree / ".env").exists()

    lab.ccmux("fork", "fix", "other", "--turn", "2", "--detach")
    assert say(lab, api, other := lookup.find("other"), "look") == ["one", "look"]
    assert (other.worktree / "seen").read_text() == "A  b\na\nStart\n"
