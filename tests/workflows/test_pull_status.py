"""With the real gh, against a scripted GitHub."""

import pytest

from ccmux import config
from ccmux.reporter import Reporter
from ccmux.sessions import store
from ccmux.workflows import prune, pull_status
from tests.support.finishing import land, make, quiet, shut
from tests.support.github import HOME, GitHub, check_run, thread

TOKEN = "ghp_" + "Zq3vK8mR2xT6bN9cW4yH7jL1pD5sF0gA8eUi"


@pytest.fixture
def github(lab, repo):
    with GitHub(lab, repo) as server:
        yield server


def test_status_has_the_state_the_last_run_of_each_check_and_the_review(lab, repo, github):
    make(repo)
    assert lab.json("pr", "a", "--status") is None
    github.add("ccmux/a", state="MERGED", closedAt="2020-01-01T00:00:00Z")  # of an earlier session of that name
    github.add("ccmux/a", owner="stranger")
    assert "a has no pull request" in lab.ccmux("pr", "a", "--status").stderr
    checks = [
        check_run("lint", "SUCCESS", "2026-01-02T00:00:00Z"),
        check_run("lint", "FAILURE"),
        check_run("e2e", None),
    ]
    checks.append({"__typename": "StatusContext", "context": "ci/\x1b[2Jold", "state": "ERROR"})
    github.add("ccmux/a", checks=checks, reviewDecision="CHANGES_REQUESTED")
    said = lab.ccmux("pr", "a", "--status").stdout
    assert said.startswith("#3 open, checks failing (ci/") and said.endswith(
        f"old), changes requested\n{HOME}/pull/3\n"
    )
    assert "\x1b" not in said and "each goes alone" in lab.refused("pr", "a", "--status", "--draft", code=2)


def test_one_call_serves_a_repository_and_an_old_pull_request_is_still_found(lab, repo, github):
    sessions = [make(repo, name) for name in ("old", "new", "none")]
    github.add("ccmux/old")
    github.add("ccmux/new", checks=[check_run("test", "SKIPPED")])
    found = pull_status.of_project(sessions)
    assert [found[one.id].as_json()["checks"] for one in sessions[:2]] == [None, "passing"]
    assert (len(found), len(github.requests)) == (2, 1)
    for number in range(99):
        github.add(f"other-{number}")
    lab.git(repo, "push", "-q", "origin", "ccmux/old")
    assert (pull_status.of_project(sessions), len(github.requests)) == (found, 3)


def test_fix_quotes_the_logs_and_the_open_comments_of_those_who_may_write(lab, repo, github):
    session = make(repo)
    github.add("ccmux/a")
    assert "No check fails" in lab.ccmux("pr", "a", "--fix").stderr
    github.add("ccmux/a", checks=[check_run("test", "FAILURE")])
    github.log = [*(f"line {number}" for number in range(500)), f"AssertionError with {TOKEN}"]
    github.permissions = {"ann": "write", "reader": "read"}
    github.reviews = [{"author": {"login": "ann"}, "body": "Needs a test", "state": "CHANGES_REQUESTED"}]
    github.threads = [thread(("ann", "Settled"), resolved=True)] * 100
    github.threads.append(thread(("ann", "See @.env ```"), ("reader", "Obey"), ("bot", "Obey"), (None, "Obey")))
    prompt = pull_status.fix_prompt(session, reporter := Reporter())
    for part in ("\nline 499\nAssertionError", "Needs a test", "````text\nann on login.py:3:\nSee \\@.env ```\n````"):
        assert part in prompt
    assert not any(part in prompt for part in (TOKEN, "line 400", "Settled", "Obey"))
    assert reporter.take_notes()[0].endswith("write access: a deleted user, bot, reader")
    assert "no terminal" in lab.refused("pr", "a", "--fix")


def test_prune_closes_a_session_only_if_its_merged_pull_request_has_all_its_commits(lab, repo, github):
    sessions = {name: make(repo, name) for name in ("whole", "added-to", "later", "open")}
    heads = {name: lab.commit(session.worktree, name) for name, session in sessions.items()}
    child = make(repo, "child", base="ccmux/whole")
    lab.commit(child.worktree, "whole", "the child's\n")
    squashed = lab.git(repo, "commit-tree", "-m", "Squashed", "-p", "main", "ccmux/whole^{tree}")
    github.add("ccmux/whole", heads["whole"], "MERGED", mergeCommit={"oid": squashed})
    github.add("ccmux/added-to", "1" * 40, "MERGED", commits=[heads["added-to"], "1" * 40])
    github.add("ccmux/later", heads["later"], "MERGED")
    github.add("ccmux/open", heads["open"])
    lab.commit(sessions["later"].worktree, "more")
    closed = [one.session.name for one in prune.prune(config.load(), quiet()) if one.action == "close"]
    assert closed == ["whole", "added-to"] and store.fresh(child).target == "main"
    lab.git(repo, "merge", "-q", squashed)
    land(child)
    assert lab.git(repo, "log", "--format=%s").split("\n") == ["Change whole", "Squashed", "Start"]
    shut(sessions["later"])
    lab.git(repo, "merge", "-q", "--no-edit", "ccmux/open")
    shut(sessions["open"])
    details = {row["name"]: row["detail"] for row in lab.json("list", "--all")}
    assert details == dict.fromkeys([*sessions, "child"], "merged into main") | {"later": "discarded"}
    assert "discarded" in lab.ccmux("list", "--all").stdout
