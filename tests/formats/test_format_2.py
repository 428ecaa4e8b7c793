"""What 0.2.0 stored opens whole."""

import contextlib

import pytest

from ccmux.audit import dismissals
from ccmux.server import deliveries
from ccmux.sessions import lookup
from ccmux.workflows import review
from tests.support import releases


@pytest.mark.parametrize("lab", [{"root": releases.ROOT}], indirect=True, ids=["where it was made"])
def test_all_that_it_stored_opens_whole(lab):
    releases.unpack(lab, 2)
    assert {session["name"]: (session["status"], session["group"]) for session in lab.json("list", "-a")} == {
        "closed": ("closed", None),
        "open": ("stopped", None),
        "try-1": ("stopped", "try"),
        "try-2": ("closed", "try"),
        "run": ("stopped", None),
        "issue-7": ("queued", None),
    }
    assert (lookup.find("run").run.goal, lookup.find("run").run.budget_usd) == ("Go on", 3)
    assert deliveries.first_waiting().issue.body == "Since Monday."
    assert dismissals.load() == {"0123456789ab"}
    assert lab.json("cost")["total"]["output"] == 1000
    assert lab.json("guard", "check", "-s", "open", "git reset --hard")["verdict"] == "pass"
    assert "# Handoff: closed" in next(lab.home.glob(".ccmux/handoffs/*-closed-*")).read_text()
    with contextlib.closing(review.Review(lookup.find("open"))) as notes:
        notes.load(review.ALL)
        assert [(comment.path, comment.words) for comment in notes.comments] == [("staged", "Why two?")]
        assert [file.path for file in notes.files if notes.is_seen(file)] == ["committed"]

    [memory] = (item["id"] for item in lab.json("trash", "list") if item["kind"] == "memory")
    lab.ccmux("trash", "restore", "closed", memory)
    assert (lab.home / ".claude/memory/tabs.md").read_text() == "Indent with tabs\n"
    for name in ("open", "closed"):
        worktree = lookup.find(name).worktree
        assert lab.git(worktree, "show", "HEAD:committed", ":staged").split() == ["1", "2"]
        assert [turn["prompt"] for turn in lab.json("turns", name)] == ["first", "second", "third"]
        lab.ccmux("rewind", name, "--undo", "-y")
        assert ((worktree / "unwanted").read_text(), (worktree / ".env").read_text()) == ("3\n", "A=2\n")
        lab.ccmux("rewind", name, "2", "--files-only", "-y")
        assert (worktree / ".env").read_text() == "A=1\n"

    lab.ccmux("merge", "open")
    assert (lab.home / "tested").exists()  # by the .ccmux.json that was approved
    assert lab.git(lab.home / "code/app", "ls-files").split()[-2:] == ["committed", "tried"]
