"""Each way in which a run can end, with the real Claude Code."""

import json
import threading

import pytest

from ccmux.agents import status
from ccmux.runs import background, briefing, progress
from tests.support.lab import asked, bash, is_running, put, wait_for, write
from tests.support.runs import auto, ended, in_order, iterations, log_of, prompts, screen, worked

NO_RETRIES = {"CLAUDE_CODE_MAX_RETRIES": "0"}  # leaves all the retrying to ccmux
REPLY_USD = 0.0026


def in_background(command):
    return {"tool": "Bash", "input": {"command": command, "run_in_background": True}}


def test_a_run_edits_commits_and_is_done(lab, api, repo):
    notified = lab.home / "notified"
    lab.configure(notify={"command": f"env > {notified}.new && mv {notified}.new {notified}"})
    worktree = lab.home / "worktrees/app/job"
    api.scripts["job"] = [
        write(worktree / "hello.sh", "echo hello from the script\n"),
        bash("sh hello.sh && git add -A && git commit -qm 'Say hello'") | {"text": "Now I run it."},
        "All finished.",
    ]
    session = auto(lab, repo, "--prompt", "[[job]] Say hello")

    lab.ccmux("wait", "job")
    now = ended(session)
    assert (now.state, now.detail.partition(",")[0]) == ("done", "complete: 1 iteration")
    assert lab.git(repo, "log", "-1", "--format=%s", "ccmux/job") == "Say hello"
    assert lab.git(worktree, "status", "--porcelain", "--ignored") == ""
    assert [turn["prompt"] for turn in lab.json("turns", "job")] == ["[[job]] Say hello"]
    assert progress.read(session).usd == pytest.approx(3 * REPLY_USD)
    for shown in (screen(lab, session), lab.ccmux("logs", "job").stdout):
        for words in ("not sandboxed", "> Write hello.sh", "Now I run it.", "hello from the script", "All finished."):
            assert words in shown
        assert '"type"' not in shown
    assert session.files.log.stat().st_mode & 0o777 == 0o600
    wait_for(notified.exists, "the notification")
    assert "=done\n" in notified.read_text()


def test_only_the_final_message_completes_a_loop(lab, api, repo):
    goal = "[[job]] When it works, say\nSHIPPED"
    api.scripts["job"] = [
        bash("echo SHIPPED | tee 1") | {"text": "SHIPPED"},
        "I will say SHIPPED when it works.",
        bash("echo SHIPPED | tee 2"),
        f"You asked: {goal}",
        "It works.\n\n**SHIPPED**",
    ]
    session = auto(lab, repo, "--prompt", goal, "--until", "SHIPPED")
    assert ended(session).state == "done"
    assert iterations(session) == 3
    assert len(status.read(session).conversations) == 1
    assert "iteration 3 of at most 50" in prompts(asked(api)[-1])[-1]
    assert "".join(prompts(asked(api)[-1])).count(goal) == 1


def test_a_build_in_the_background_is_waited_for_and_a_forgotten_server_is_not(lab, api, repo):
    api.scripts["job"] = [
        in_background("echo $$ > pid; exec sleep 900"),
        in_background("until test -e built; do sleep 0.05; done"),
        "I am waiting for the build.",
        bash("echo built > .npmrc"),  # which Claude Code asks ccmux about
        "It is built.\nCCMUX_COMPLETE",
    ]
    session = auto(lab, repo, "--prompt", "[[job]] go", "--max-iter", "1")
    wait_for(lambda: "Waiting for 2 background tasks" in log_of(session), lambda: log_of(session))
    assert status.read(session).state == "working"
    put(session.worktree / "built")
    assert ended(session).state == "done"
    assert not is_running(int((session.worktree / "pid").read_text()))
    assert (session.worktree / ".npmrc").exists()
    assert progress.read(session).usd == pytest.approx(5 * REPLY_USD)


def test_without_a_marker_the_agent_is_asked_about_what_it_left_running(lab, api, repo, monkeypatch):
    monkeypatch.setattr(background, "FIRST_PATIENCE", 0.01)
    api.scripts["job"] = [
        in_background("echo $$ > pid; exec sleep 900"),
        bash("until test -s pid; do sleep 0.05; done"),
        "I am waiting for it.",
        briefing.WAITING,
        "The server is up.",
    ]
    session, ending, _ = worked(lab, repo, "[[job]] go")
    assert (ending.state, progress.read(session).report) == ("done", "The server is up.")
    assert ["still running" in prompts(body)[-1] for body in asked(api)] == [False] * 3 + [True] * 2
    assert not is_running(int((session.worktree / "pid").read_text()))


def test_the_iteration_cap(lab, api, repo):
    api.scripts["job"] = [bash("touch 1"), "More to do.", bash("touch 2"), "More to do.", "CCMUX_COMPLETE"]
    session = auto(lab, repo, "--prompt", "[[job]] go", "--loop", "--max-iter", "2")
    assert ended(session)[:2] == ("failed", "iteration cap: no CCMUX_COMPLETE after 2 iterations")
    assert len(asked(api)) == 4
    assert lab.ccmux("wait", "job", check=False).returncode == 1


def test_no_progress(lab, api, repo):
    api.scripts["job"] = [
        *(bash("echo same > file"), "Working."),
        *(bash("echo same > file"), "Working."),
        *(bash("git commit -q --allow-empty -m nothing"), "Working."),
    ]
    session, ending, _ = worked(lab, repo, "[[job]] go", loop=True)
    assert (ending.state, ending.reason, iterations(session)) == ("failed", "no progress", 4)


def test_the_budget_holds_across_iterations_and_within_one(lab, api, repo):
    api.scripts["job"] = [bash("touch 1"), "More to do.", *[bash("true")] * 20]
    session = auto(lab, repo, "--prompt", "[[job]] go", "--loop", "--budget", "0.01")
    assert ended(session)[:2] == ("failed", "budget: spent $0.0104 of $0.01")
    assert len(asked(api)) == 4


def test_the_timeout_ends_the_agent_and_what_it_started(lab, api, repo):
    api.scripts["job"] = [bash("echo $$ > pid.new; mv pid.new pid; exec sleep 900")]
    session = auto(lab, repo, "--prompt", "[[job]] go", "--timeout", "1h")
    wait_for((session.worktree / "pid").exists, lambda: log_of(session))
    sleeper = int((session.worktree / "pid").read_text())
    lab.tmux("kill-server")
    wait_for(lambda: "Suspended" in log_of(session) and not lab.processes(), lambda: lab.processes())
    assert not is_running(sleeper)

    # The clock is wound on, so that the test does not depend on how long Claude Code takes to start.
    so_far = progress.read(session)
    assert so_far.seconds > 0
    so_far.seconds = 3599
    progress.write(session, so_far)
    api.scripts["job"] += [bash("sleep 900")] * 3
    lab.ccmux("restore")
    assert ended(session)[:2] == ("failed", "timeout: not finished after 1h")
    wait_for(lambda: {"sleep", "claude", "claude.exe"}.isdisjoint(lab.process_names()), lab.process_names)


def test_passing_api_errors_cost_no_iteration(lab, api, repo):
    lab.env |= NO_RETRIES
    api.scripts["job"] = in_order({"status": 503}, bash("touch 1"), {"status": 429}, "CCMUX_COMPLETE")
    session, ending, pauses = worked(lab, repo, "[[job]] go", loop=True, max_iterations=1)
    assert (ending.state, iterations(session), pauses) == ("done", 1, [2, 2])


def test_a_lasting_api_error_ends_the_run_without_burning_iterations(lab, api, repo):
    lab.env |= NO_RETRIES
    api.key = "another"
    session, ending, pauses = worked(lab, repo, "go on", loop=True)
    assert (ending.state, ending.reason, iterations(session), pauses) == ("failed", "API error", 0, [2, 4])


def test_ctrl_c_ends_the_run(lab, api, repo):
    api.scripts["job"] = [{"text": "CCMUX_COMPLETE", "until": threading.Event()}]
    session = auto(lab, repo, "--prompt", "[[job]] go", "--loop")
    wait_for(lambda: asked(api), lambda: log_of(session))
    lab.tmux("send-keys", "-t", status.read(session).window.pane, "C-c")
    assert ended(session)[:2] == ("failed", "interrupted: Ctrl-C was pressed")
    assert len(asked(api)) == 1


def test_without_the_guard_the_task_is_never_sent(lab, api, repo):
    """The settings are spoilt between their writing and their use, and Claude Code drops them all with a warning."""
    spoil = put(lab.home / "spoilt.json", json.dumps({"permissions": "oops"}))
    lab.configure(projects={"app": {"path": str(repo), "setup": f"cp {spoil} ~/.ccmux/sessions/*/given/settings.json"}})
    session = auto(lab, repo, "--prompt", "go on")
    now = ended(session)
    assert now.state == "failed" and "no guard" in now.detail
    assert asked(api) == []


def test_a_prompt_that_never_reaches_the_model_is_not_done(lab, api, repo):
    assert str(worked(lab, repo, "/cost")[1]).startswith("error: the prompt never reached the model")


def test_a_claude_code_that_cannot_start_says_why(lab, api, repo):
    _, ending, _ = worked(lab, repo, "go on", "--no-such-flag")
    assert ending.state == "failed" and "--no-such-flag" in ending.detail
