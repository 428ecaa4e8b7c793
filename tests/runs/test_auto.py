"""Starting a run, and the parts of its loop for which Claude Code's behaviour does not matter."""

import dataclasses
import os
import sys
import time
from unittest import mock

import click
import pytest

from ccmux import config, state
from ccmux.cli.commands.auto import command
from ccmux.errors import BadInput, CcmuxError
from ccmux.runs import fingerprint, progress, runner, spec
from ccmux.runs.process import Process
from ccmux.sessions import lookup, store
from ccmux.workflows import create
from tests.support.lab import is_running, put
from tests.support.runs import auto, ended, recorded, worked


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--prompt", " \n"], "needs a task"),
        (["--max-iter", "0"], "--max-iter"),
        (["--budget", "0"], "--budget"),
        (["--budget", "nan"], "--budget"),
        (["--budget", "inf"], "--budget"),
        (["--timeout", "0"], "--timeout"),
        (["--timeout", "soon"], "length of time"),
        (["--until", ""], "marker"),
        (["--until", "two\nlines"], "marker"),
        (["--", "--output-format=json"], "--output-format"),
        (["--", "--max-budget-usd", "1"], "--budget"),
        (["--", "--bare"], "guard"),
        (["a..b"], "name"),
    ],
)
def test_bad_input_starts_nothing(lab, repo, arguments, complaint):
    with pytest.raises((BadInput, click.BadParameter), match=complaint):
        command.main(["-p", str(repo), "--prompt", "go on", *arguments], standalone_mode=False)
    assert store.sessions(closed=True) == []
    assert lab.git(repo, "branch", "--list", "ccmux/*") == ""


def test_a_name_is_made_from_the_prompt_and_the_limits_are_kept(lab, repo):
    lab.git(repo, "branch", "ccmux/fix-login-bug")
    started = lab.json(
        "auto", "--prompt", "Fix the login bug!", "--max-iter", "7", "--timeout", "1h30m", "-d", cwd=repo
    )
    assert (started["name"], started["sandboxed"]) == ("fix-login-bug-2", False)
    run = lookup.find(started["name"]).run
    assert run == spec.Run("Fix the login bug!", [], loop=True, max_iterations=7, budget_usd=25, timeout_seconds=5400)


@pytest.mark.parametrize(
    ("configured", "arguments", "limits"),
    [
        ({}, [], (25, 7200)),
        ({"budgetUSD": 3, "timeoutMinutes": 5}, [], (3, 300)),
        ({"budgetUSD": 0, "timeoutMinutes": 0}, [], (None, None)),
        ({"budgetUSD": 3}, ["--budget", "90"], (90, 7200)),
        ({}, ["--llm", "autoclaw"], (None, 7200)),
    ],
)
def test_a_run_has_limits_by_default(lab, repo, configured, arguments, limits):
    lab.configure(auto=configured, autoclaw={"url": "http://127.0.0.1:9"})
    with mock.patch.object(create, "create", side_effect=click.Abort) as creating, pytest.raises(click.Abort):
        command.main(["job", "-p", str(repo), "--prompt", "go on", "-d", *arguments], standalone_mode=False)
    run = creating.call_args.args[1].run
    assert (run.budget_usd, run.timeout_seconds) == limits


def test_the_timeout_ends_a_hung_set_up_and_all_that_it_started(lab, repo):
    lab.configure(projects={"app": {"path": str(repo), "setup": ["sleep 901 & sleep 902", "touch second"]}})
    session = auto(lab, repo, "--prompt", "go on", "--timeout", "1")
    assert ended(session).detail == "timeout: its set-up was not finished after 1s"
    assert "sleep" not in lab.process_names() and not (session.worktree / "second").exists()


def test_the_set_up_uses_up_part_of_the_time(lab, repo):
    session = recorded(lab, repo, run=spec.Run("go on", timeout_seconds=60))
    put(session.files.set_up_time, "59.9")
    loop = runner.Loop(config.load(), session, ["sh", "-c", "sleep 50"])
    session.worktree.parent.mkdir(parents=True)
    session.worktree.symlink_to(repo)
    assert str(loop.work()) == "timeout: not finished after 1m"


def test_the_timeout_holds_for_a_claude_code_that_never_answers(lab, repo):
    assert worked(lab, repo, "go on", timeout_seconds=0.1)[1].reason == "timeout"


def test_an_outage_is_waited_out_with_growing_pauses_and_then_ends_the_run(lab, repo):
    failure = '{"type": "result", "terminal_reason": "api_error", "api_error_status": 529, "result": "Overloaded"}'
    lab.program("claude", f"#!/bin/sh\necho '{failure}'\n")
    session, ending, pauses = worked(lab, repo, "go on", loop=True)
    assert (str(ending), progress.read(session).iterations) == ("API error: Overloaded", 0)
    assert pauses == [2, 4, 8, 16, 32, 64, 128, 256]


def test_records_from_a_later_release_are_read(lab, repo):
    session = recorded(lab, repo)
    with state.transaction("") as db:
        db.execute("UPDATE sessions SET record = json_set(record, '$.run.later', 1)")
    session = store.fresh(session)
    put(session.files.folder / "run.json", '{"iterations": 3, "later": 1}')
    assert (session.run.goal, progress.read(session).iterations) == ("work", 3)
    put(session.files.folder / "run.json", '{"iterations": ')
    with pytest.raises(CcmuxError, match="damaged"):
        progress.read(session)


def test_the_fingerprint_follows_content_and_reads_no_link_or_pipe(lab, repo):
    session = dataclasses.replace(recorded(lab, repo), worktree=repo)
    outside = put(lab.home / "outside", "one")
    (repo / "link").symlink_to(outside)
    (repo / "README.md").unlink()
    os.mkfifo(repo / "README.md")
    put(repo / "new/file", "one")
    first = fingerprint.of(session)

    put(outside, "another")
    os.utime(repo / "new/file", (time.time() + 5,) * 2)
    lab.git(repo, "commit", "-q", "--allow-empty", "-m", "Nothing")
    assert fingerprint.of(session) == first
    put(repo / "new/file", "two")
    assert fingerprint.of(session) != first


def test_a_large_prompt_arrives_and_a_leftover_child_does_not_hold_the_loop_up(lab):
    with Process(["sh", "-c", "wc -c; sleep 900 & printf oops >&2"], lab.home) as process:
        process.send(b"x" * 1_000_000)
        process.end_input()
        lines = {(line.data.strip(), line.is_stderr) for line in process.lines() if line}
    assert lines == {(b"1000000", False), (b"oops", True)}


def test_leaving_early_ends_the_children_too(lab):
    script = "import subprocess as s; p = s.Popen(['sleep', '900'], start_new_session=True); print(p.pid); p.wait()"
    with Process([sys.executable, "-uc", script], lab.home) as process:
        child = int(next(line for line in process.lines() if line).data)
    assert not is_running(child)
