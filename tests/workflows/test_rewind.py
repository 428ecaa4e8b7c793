"""`rewind`, `turns` and `diff --turn` in the shell. The conversation is in tests/e2e/test_rewind.py."""

import sys

import pytest

from ccmux import config
from ccmux.agents import checkpointing, status
from ccmux.checkpoints.store import Kind
from ccmux.errors import CcmuxError
from ccmux.sessions import store
from tests.support import agents
from tests.support.checkpoints import Played
from tests.support.finishing import agent_is, make
from tests.support.lab import put, wait_for

# Runs ccmux, which is killed as it is about to make one of its calls.
KILLED = """
import importlib, os, signal, sys
from ccmux.cli.main import main
module, _, name = sys.argv.pop(1).rpartition(".")
setattr(importlib.import_module(module), name, lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL))
main()
"""


@pytest.fixture
def played(lab, repo):
    return Played(lab, repo)


def test_a_turn_has_its_own_changes_and_not_the_users(lab, played):
    played.turn("mkdir src; echo one > src/a; echo KEY=1 > .env", "First, with ghp_" + "a1B2c3" * 6)
    put(played.worktree / "mine", "the user's\n")
    played.turn("echo two >> src/a; echo b > b", "Second")
    first, second = lab.json("turns", "fix")
    assert (first["turn"], first["files"], second["files"]) == (1, [".env", "src/a"], ["b", "src/a"])
    assert first["prompt"].startswith("First") and "a1B2c3" * 6 not in first["prompt"]
    patch = lab.ccmux("diff", "fix", "--turn", "2").stdout
    assert " one\n+two\n" in patch and "mine" not in patch
    assert lab.ccmux("diff", "--turn", "2", "--", "a", cwd=played.worktree / "src").stdout.count("diff --git") == 1
    assert lab.ccmux("diff", "fix", "--", "mine").stdout.count("diff --git") == 1
    assert "its last is 2" in lab.refused("diff", "fix", "--turn", "3")


def test_it_shows_what_will_change_and_needs_a_yes(lab, played):
    played.turn("echo new > new; git rm -q README.md; git commit -qm Remove")
    after = played.state()
    said = " ".join(lab.refused("rewind", "fix").split())
    for words in ("bring back README.md", "remove new", "taking back 1 commit", "take turn 1 out", "-y"):
        assert words in said
    assert "no rewind, revert or sync to undo" in lab.refused("rewind", "fix", "--undo", "-y")
    assert "not the number of a turn" in lab.refused("rewind", "fix", "new", "-y", code=2)
    assert "no path follows" in lab.refused("rewind", "fix", "-y", "--", code=2)
    assert "not in the worktree" in lab.refused("rewind", "fix", "-y", "--", "../other", code=2)
    assert "no checkpoint from then on has typo" in lab.refused("rewind", "fix", "-y", "--", "typo", code=2)
    assert played.state() == after


def test_some_files_come_back_and_their_undo_leaves_the_rest(lab, played):
    put(played.worktree / ".env", "mine\n").chmod(0o600)
    played.turn("rm .env; echo 1 > kept; git add kept; git commit -qm Keep")
    assert "1 file put back" in lab.ccmux("rewind", "fix", "-y", "--", ".env").stderr
    assert played.state()[0][".env"] == ("-rw-------", b"mine\n")
    put(played.worktree / "kept", "later\n")
    played.undo()
    assert not (played.worktree / ".env").exists() and (played.worktree / "kept").read_text() == "later\n"


def test_work_that_an_undo_displaces_can_be_had_back(lab, played):
    played.turn("echo 1 > a")
    played.rewind(files_only=True)
    put(played.worktree / "since", "precious\n")
    before = played.state()
    saved = played.undo().saved
    assert not (played.worktree / "since").exists()
    assert saved in [one["checkpoint"] for one in lab.json("turns", "fix", "--all")]
    lab.ccmux("rewind", "fix", f"@{saved}", "-y")
    assert played.state() == before


def test_a_step_with_nothing_to_undo_hides_no_earlier_one(lab, played):
    played.turn("echo 1 > a")
    played.rewind(paths=["a"])
    put(played.worktree / "b")
    played.rewind(paths=["b"])
    put(played.worktree / "b")
    index = played.session.admin_dir() / "index"
    whole = index.read_bytes()
    index.write_bytes(b"damaged" * 9)
    with pytest.raises(CcmuxError):
        checkpointing.take(config.load(), played.session, Kind.STEP)
    index.write_bytes(whole)
    assert [played.undo().files for _ in range(2)] == [[], ["a"]]


def test_an_undo_after_a_rename_leaves_the_old_names_branch_alone(lab, repo, played):
    played.turn("git commit -q --allow-empty -m A")
    played.rewind(files_only=True)
    lab.ccmux("rename", "fix", "mend")
    lab.git(repo, "branch", "ccmux/fix", "main")
    lab.ccmux("rewind", "mend", "--undo", "-y")
    assert lab.git(played.worktree, "log", "--format=%s%d") == "A (HEAD -> ccmux/mend)\nStart (main, ccmux/fix)"


def test_a_mirror_push_sends_nothing_of_a_checkpoint(lab, repo, played):
    played.turn("git commit -q --allow-empty -m A; echo 1 > .env; echo 2 > staged; git add staged; echo 3 > new")
    played.rewind(files_only=True)
    played.undo()
    played.rewind(files_only=True)
    lab.git(lab.home, "init", "-q", "--bare", mirror := lab.home / "mirror.git")
    lab.git(repo, "push", "-q", "--mirror", mirror)
    sent = lab.git(mirror, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
    assert set(sent.split()) == set(lab.git(repo, "rev-list", "--objects", "--no-object-names", "main").split())


def test_it_says_when_commits_were_pushed_or_merged(lab, repo, played):
    lab.git(lab.home, "init", "-q", "--bare", "remote.git")
    lab.git(repo, "remote", "add", "origin", lab.home / "remote.git")
    played.turn("echo 1 > a; git add a; git commit -qm A; git push -q origin HEAD")
    lab.git(repo, "merge", "-q", "ccmux/fix")
    said = lab.ccmux("rewind", "fix", "-y").stderr
    assert "that were pushed on origin/ccmux/fix" in said and "that were merged in main" in said
    assert (repo / "a").exists() and not (played.worktree / "a").exists()


def test_the_targets_commits_that_a_sync_brought_are_not_called_merged(lab, repo):
    make(repo)
    lab.commit(repo, "theirs")
    lab.ccmux("sync", "a")
    said = lab.ccmux("rewind", "a", "--undo", "-y").stderr
    assert "taking back 1 commit" in said and "merged" not in said


def test_a_waiting_agent_is_not_rewound(lab, repo):
    with agent_is(make(repo), "waiting"):
        assert "ccmux answer a deny" in lab.refused("rewind", "a", "-y")


def test_it_follows_a_rename_and_moves_no_branch_that_is_in_use(lab, repo, played):
    played.turn("git commit -q --allow-empty -m A; git switch -qc side")
    played.turn("git switch -q ccmux/fix")
    lab.git(repo, "switch", "-q", "side")
    lab.ccmux("rename", "fix", "mend")
    assert "side then, which is now checked out" in lab.refused("rewind", "mend", "2", "-y")
    lab.ccmux("rewind", "mend", "1", "-y")
    assert lab.git(played.worktree, "log", "--format=%s%d") == "Start (HEAD -> ccmux/mend, main)"


def test_a_kill_at_any_step_is_finished_by_the_next_command(lab, played):
    before = played.state()
    played.turn("echo 1 > a; git add a; git commit -qm A; echo 2 > .env; rm README.md")
    after, first = played.state(), status.read(played.session).conversation
    for step in (
        "claude.truncation.copy_before",
        "checkpoints.restore._write",
        "checkpoints.restore.put_index",
        "sessions.store.end",
    ):
        assert (
            lab.run(sys.executable, "-c", KILLED, f"ccmux.{step}", "rewind", "fix", "-y", check=False).returncode == -9
        )
        assert lab.json("turns", "fix") == [], step
        assert played.state() == before and not store.fresh(played.session).intent
        wait_for(lambda: first not in agents.launch(lab, played.session)["argv"])
        played.undo()
        assert played.state() == after, step
        wait_for(lambda: first in agents.launch(lab, played.session)["argv"])


def test_an_undo_that_follows_at_once_finds_the_agent_still_starting(lab, played):
    played.turn("echo 1 > a")
    first, gate = status.read(played.session).conversation, lab.root / "gate"
    (lab.bin / "claude").rename(lab.bin / "stand-in")
    lab.program("claude", f'#!/bin/sh\nuntil [ -e {gate} ]; do sleep 0.05; done\nexec stand-in "$@"\n')
    played.rewind()
    undoing = lab.spawn("ccmux", "rewind", "fix", "--undo", "-y")
    wait_for((played.worktree / "a").exists)
    gate.touch()
    assert undoing.wait() == 0
    wait_for(lambda: len(lab.launches({"worktree": str(played.worktree)})) > 1)
    wait_for(lambda: first in agents.launch(lab, played.session)["argv"])


def test_a_fork_has_the_files_index_and_commit_of_that_turn(lab, repo, played):
    played.turn("echo 1 > a; git add a; git commit -qm A; echo s > staged; git add staged; echo 1 > .env; rm README.md")
    files, (index, head, staged) = played.state()
    played.turn("git commit -qa --amend -m B; echo 2 > .env")
    lab.git(repo, "reflog", "expire", "--expire=now", "--all")
    lab.git(repo, "gc", "-q", "--prune=now")
    assert "not copied" not in lab.ccmux("fork", "fix", "other", "--turn", "2", "--detach").stderr
    played.worktree = played.worktree.with_name("other")
    assert played.state() == (files, [index, head.replace("ccmux/fix", "ccmux/other"), staged])
