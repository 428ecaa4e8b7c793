import json
from pathlib import Path

from tests.support.finishing import make
from tests.support.lab import put
from tests.support.terminal import Terminal
from tests.workflows.test_pull_requests import URL, Gh


def test_sessions_of_two_machines_land_as_one_queue_that_is_tested_here(lab, repo, box, start, configure):
    configure(projects={"app": {"path": str(repo), "preMerge": "test ! -e bad"}})
    near = make(repo, "near")
    good, bad = (start(name) for name in ("good", "bad"))
    lab.commit(near.worktree, "near"), box.commit(bad["worktree"], "bad")
    put(Path(good["worktree"], "good"))
    assert "good has 1 uncommitted file" in lab.refused("merge", "good")
    assert "merge it there" in box.refused("merge", "bad")

    done = lab.ccmux("merge", "good", "near", "bad@box", "--commit", "--squash", "--json", check=False)
    results = [(each["name"], each["result"]) for each in json.loads(done.stdout)]
    assert results == [("good@box", "merged"), ("near", "merged"), ("bad@box", "failed")], done.stderr
    assert {path.name for path in repo.iterdir()} >= {"good", "near"} and not (repo / "bad").exists()
    assert lab.git(repo, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes") == "refs/heads/main"
    assert box.listed("good")["status"] == "closed" != box.listed("bad")["status"]
    assert box.git(bad["worktree"], "branch", "--list", "ccmux/good") == ""

    tip = lab.commit(repo, "later")
    assert [each["result"] for each in lab.json("sync", "--all")] == ["synced"]
    assert box.git(bad["worktree"], "rev-parse", "HEAD^") == tip


def test_a_conflict_there_is_offered_to_the_agent_from_here(lab, repo, box, start):
    far = start("far")
    box.commit(far["worktree"], "both", "theirs\n"), lab.commit(repo, "both", "ours\n")
    done = lab.ccmux("sync", "far", "--json", check=False)
    assert json.loads(done.stdout)[0]["result"] == "conflict" and "add -y" in done.stderr
    Terminal(lab, "ccmux", "sync", "far").wait_for("to the agent of far? [y/N]")


def test_a_merge_that_was_cut_off_lands_once(lab, repo, box, start):
    far = start("far")
    box.commit(far["worktree"], "work")
    box.program(
        "flaky",
        '#!/bin/sh\nread -r it\ncase $it in *record_landing*) exit 255; esac\nprintf "%s\\n" "$it" | ccmux "$@"',
    )
    box.set(command="flaky")
    assert "is merged into main, but still open" in lab.refused("merge", "far", "--squash")
    tip = lab.git(repo, "rev-parse", "main")
    box.set(command="ccmux")
    lab.ccmux("merge", "far", "--squash")
    assert lab.git(repo, "rev-parse", "main") == tip and box.listed("far")["status"] == "closed"


def test_attempts_on_two_hosts_are_ranked_and_the_rest_closed(lab, repo, box, vm):
    rows = lab.json("new", "speed", "-n", "2", "--host", "auto", "-d", cwd=repo)
    for row, lines in zip(rows, (5, 1), strict=True):
        put(Path(row["worktree"], "fast.py"), "pass\n" * lines)
    ranked = lab.json("compare", "speed")
    assert [(each["name"], each["added"]) for each in ranked] == [("speed-2@vm", 1), ("speed-1@box", 5)]
    lab.ccmux("merge", "speed-2", "--commit", "--close-others")
    assert (repo / "fast.py").read_text() == "pass\n"
    assert box.listed("speed-1")["status"] == vm.listed("speed-2")["status"] == "closed"


def test_a_pull_request_is_pushed_from_here(lab, repo, box, start):
    Gh(lab)
    lab.git(lab.home, "init", "-q", "--bare", forge := lab.root / "forge.git")
    lab.git(repo, "remote", "add", "origin", "https://github.com/acme/app.git")
    lab.git(repo, "config", f"url.{forge}.pushInsteadOf", "https://github.com/acme/app.git")
    far = start("far")
    tip = box.commit(far["worktree"], "work")
    assert lab.json("pr", "far")["url"] == URL
    assert lab.git(forge, "rev-parse", "ccmux/far") == tip and box.git(far["worktree"], "remote") == ""
    assert "has no pull request" in lab.ccmux("pr", "far", "--status").stderr


def test_a_host_gets_no_branch_by_naming_it_as_a_target(lab, repo, box, start):
    far = start("far")
    box.git(far["worktree"], "branch", "private")
    box.new("sly", far["worktree"], "--base", "private")
    lab.git(repo, "switch", "-qc", "private")
    secret = lab.commit(repo, "plans")
    lab.ccmux("sync", "--all")
    assert "--target" in lab.refused("merge", "sly@box")
    assert box.run("git", "-C", far["worktree"], "cat-file", "-e", secret, check=False).returncode
