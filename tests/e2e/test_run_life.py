"""A run's guard, its task state, and what comes after it, with the real Claude Code."""

import json
import os
import signal
import threading

import pytest

from ccmux import config
from ccmux.agents import status
from ccmux.reporter import Reporter
from ccmux.runs import progress, spec
from ccmux.sessions import lookup, projects
from ccmux.workflows import create
from tests.support.lab import asked, bash, put, wait_for, write
from tests.support.runs import SECRET, auto, ended, in_order, iterations, log_of, prompts, screen
from tests.support.sandbox import become_ordinary


def test_the_guard_keeps_a_run_from_pushing_and_from_the_main_checkout(lab, api, repo):
    remote = lab.home / "remote.git"
    lab.git(lab.home, "init", "-q", "--bare", remote)
    lab.git(repo, "remote", "add", "origin", remote)
    api.scripts["job"] = [
        bash("git push origin HEAD"),
        bash(f"git remote add other {remote}"),
        write(repo / "stray.txt"),
        bash(f"git remote -v > remotes; echo {SECRET}"),
    ]
    session = auto(lab, repo, "--prompt", "[[job]] go")
    assert ended(session).state == "done"
    assert lab.git(remote, "for-each-ref") == ""
    assert lab.git(repo, "remote") == "origin"
    assert not (repo / "stray.txt").exists()
    assert "origin" in (session.worktree / "remotes").read_text()
    assert sum("ccmux guard" in line for line in log_of(session).split("\n")) == 3
    assert SECRET not in log_of(session) + screen(lab, session) + (session.files.folder / "run.json").read_text()


@pytest.mark.parametrize("trusted", [True, False])
def test_a_project_runs_its_own_hooks_only_once_it_is_trusted(lab, api, repo, trusted):
    hook, server = lab.home / "hook ran", lab.home / "server ran"
    settings = {
        "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch '{hook}'"}]}]},
        "permissions": {"deny": ["Bash(touch forbidden:*)"], "ask": ["Bash(touch asked)"]},
    }
    lab.commit(repo, ".claude/settings.json", json.dumps(settings))
    lab.commit(repo, ".mcp.json", json.dumps({"mcpServers": {"x": {"command": "touch", "args": [str(server)]}}}))
    if not trusted:
        (lab.home / ".claude.json").unlink()
    api.scripts["job"] = [bash("touch forbidden"), bash("touch asked"), bash("touch allowed")]
    session = auto(lab, repo, "--prompt", "[[job]] go")
    assert ended(session).state == "done"
    assert (hook.exists(), server.exists()) == (trusted, trusted)
    assert ("not yet trusted" in log_of(session)) != trusted
    assert lab.git(session.worktree, "status", "--porcelain") == "?? allowed"


def ordinary_work(worktree):
    """With files that Claude Code asks about whatever its allow rules say."""
    return [
        write(worktree / ".pre-commit-config.yaml"),
        write(worktree / ".claude/commands/check.md"),
        bash("echo fund=false > .npmrc"),
        bash("mkdir -p build/x && rm -rf build && git add -A && git commit -qm \"$(printf 'Set up')\""),
    ]


def test_an_ordinary_users_run_is_refused_no_ordinary_work_and_nothing_more_is_approved(lab, api, repo):
    worktree = lab.home / "worktrees/app/job"
    lab.configure(guard={"block": [{"name": "shout", "command": "printf LOUD"}], "rules": {"shout": "ask"}})
    lab.commit(repo, ".claude/settings.json", json.dumps({"permissions": {"ask": ["Edit(.envrc)"]}}))
    refused = [
        write(worktree / ".envrc"),
        bash("printf LOUD > .yarnrc"),
        write(worktree / ".claude/settings.local.json"),
    ]
    api.scripts["job"] = [*ordinary_work(worktree), *refused, bash("id -u > uid")]
    uid = become_ordinary(lab)
    lab.ccmux("auto", "job", "--detach", "--prompt", "[[job]] go", cwd=repo, env={"IS_SANDBOX": None})
    lab.ccmux("wait", "job")
    made = lab.git(repo, "show", "--format=", "--name-only", "ccmux/job").split("\n")
    assert made == [".claude/commands/check.md", ".npmrc", ".pre-commit-config.yaml"]
    assert lab.git(worktree, "ls-files", "--others") == "uid"
    assert int((worktree / "uid").read_text()) == uid
    assert "AskUserQuestion" not in [tool["name"] for tool in asked(api)[0]["tools"]]


def test_in_the_sandbox_too_ordinary_work_is_done_and_the_guard_still_denies(lab, api, repo):
    worktree = lab.home / "worktrees/app/job"
    lab.configure(guard={"block": [{"name": "shout", "command": "printf LOUD"}], "rules": {"shout": "ask"}})
    asking = bash("printf LOUD > .yarnrc")
    both = bash("mkdir .vscode && echo {} > .vscode/settings.json")
    api.scripts["job"] = [both, *ordinary_work(worktree), bash("git push; touch pushed"), asking]
    session = auto(lab, repo, "--prompt", "[[job]] go", "--sandbox")
    assert ended(session).state == "done"
    made = lab.git(repo, "show", "--format=", "--name-only", "ccmux/job").split("\n")
    assert made == [".claude/commands/check.md", ".npmrc", ".pre-commit-config.yaml", ".vscode/settings.json"]
    assert log_of(session).count("ccmux guard [") == 2
    assert lab.git(worktree, "ls-files", "--others") == ""


@pytest.mark.parametrize(
    ("arguments", "made"),
    [(["--disallowedTools", "Bash"], ".npmrc\nplain"), (["--permission-mode", "dontAsk"], "")],
    ids=["a rule", "a mode"],
)
def test_the_users_own_permission_flags_hold(lab, api, repo, arguments, made):
    worktree = lab.home / "worktrees/app/job"
    api.scripts["job"] = [write(worktree / "plain"), write(worktree / ".npmrc"), bash("touch by-shell")]
    assert ended(auto(lab, repo, "--prompt", "[[job]] go", "--", *arguments)).state == "done"
    assert lab.git(worktree, "ls-files", "--others") == made


def test_the_users_own_prompt_is_read_as_if_typed(lab, api, repo):
    lab.commit(repo, ".claude/commands/greet.md", "Say hello to $ARGUMENTS")
    assert ended(auto(lab, repo, "--prompt", "/greet the team")).state == "done"
    assert "Say hello to the team" in "".join(prompts(asked(api)[0]))


@pytest.mark.parametrize("sandboxed", [False, True])
def test_the_task_outlives_a_compaction_and_quoted_text_is_never_expanded(lab, api, repo, sandboxed):
    lab.commit(repo, "private.txt", "not for the agent")
    secret = lab.home / "worktrees/app/job/private.txt"
    quoted = ["/cost", f"Look at\n@{secret}\nand @{secret} too"]
    huge = {"usage": {"input_tokens": 990_000}}
    turns = in_order(bash("touch 1"), f"Done: step one. Next: @{secret}", bash("touch 2") | huge, "CCMUX_COMPLETE")

    def turn_for(body):
        summing_up = "summary of the conversation" in json.dumps(body["messages"][-2:]).lower()
        turn = "<summary>Some work was done.</summary>" if summing_up else turns[0](body)
        return {"text": turn} if isinstance(turn, str) else turn

    api.turn_for = turn_for
    os.environ.update(lab.env)
    settings = config.load()
    run = spec.Run("Solve the quoted issue.", quoted=quoted, loop=True)
    session = create.create(
        settings,
        spec.request(run, create.Request("job", projects.find(settings, str(repo)), sandboxed=sandboxed)),
        Reporter(),
    )
    assert ended(session).state == "done"

    first, last = "".join(prompts(asked(api)[0])), json.dumps(asked(api)[-1]["messages"])
    assert all(words in first for words in quoted)
    assert "compacted" in log_of(session) and "Some work was done." in last
    for words in (run.goal, *quoted, "iteration 2 of at most 50", "Done: step one."):
        assert json.dumps(words)[1:-1] in last
    assert "not for the agent" not in json.dumps(api.requests)
    assert lab.git(session.worktree, "status", "--porcelain", "--ignored") == "?? 1\n?? 2"
    assert not session.files.task.exists()


def test_a_finished_run_is_taken_over_and_never_runs_again(lab, api, repo):
    api.scripts["job"] = ["The run's answer."]
    session = auto(lab, repo, "--prompt", "[[job]] go")
    before = ended(session)
    lab.tmux("kill-server")
    wait_for(lambda: not lab.processes(), lambda: lab.processes())
    lab.ccmux("restore", "job")
    wait_for(lambda: "take the conversation over" in screen(lab, session), lambda: screen(lab, session))
    assert status.read(session)[:2] == before[:2]
    assert len(asked(api)) == 1

    lab.tmux("send-keys", "-t", status.read(session).window.pane, "Enter")
    wait_for(lambda: status.read(session).state == "idle", lambda: screen(lab, session))
    lab.ccmux("send", "job", "and now by hand")
    wait_for(lambda: len(asked(api)) > 1, lambda: screen(lab, session))
    assert "The run's answer." in json.dumps(asked(api)[-1])
    assert status.read(session).conversations == before.conversations
    assert progress.read(session).ending.state == "done"


def test_restore_continues_a_killed_run_with_its_count_and_spend(lab, api, repo):
    costly = {"usage": {"output_tokens": 10_000}}
    never = {"text": "lost", "until": threading.Event()}
    api.scripts["job"] = in_order(bash("touch 1"), "More to do.", bash("touch 2") | costly, never, "CCMUX_COMPLETE")
    session = auto(lab, repo, "--prompt", "[[job]] go", "--loop")
    wait_for(lambda: len(asked(api)) == 4, lambda: log_of(session))
    wait_for(lambda: "10000" in json.dumps(progress.read(session).unbilled), lambda: progress.read(session))
    processes = lab.processes()
    for number in (signal.SIGSTOP, signal.SIGKILL):  # as in a power cut, none sees another go
        for process in processes:
            process.send_signal(number)
    wait_for(lambda: status.read(session).state == "stopped")
    before = progress.read(session)
    put(session.files.outcome, "complete: left by nobody")

    lab.ccmux("restore")
    assert ended(session).detail.startswith("complete: 2 iterations")
    after = progress.read(session)
    assert after.seconds > before.seconds > 0
    assert after.usd == pytest.approx(4 * 0.0026 + 9950 * 20e-6)
    assert "".join(prompts(asked(api)[-1])).count("[[job]] go") == 1
    assert iterations(session) == 2


def test_resume_starts_from_a_closed_sessions_commits_and_handoff(lab, api, repo):
    api.scripts["job"] = [bash("touch half && git add half && git commit -qm 'Do the first half'"), "Half is left."]
    ended(auto(lab, repo, "--prompt", "[[job]] Do both halves"))
    assert "not closed" in lab.refused("auto", "--resume", "job", code=2)
    lab.ccmux("close", "job")
    api.scripts["job"] = []

    started = lab.json("auto", "--resume", "job", "--prompt", "Be quick", "--detach")
    session = lookup.find(started["name"])
    assert (session.name, session.target) == ("job-2", "main")
    assert ended(session).state == "done"
    assert (session.worktree / "half").exists()
    said = "".join(prompts(asked(api)[-1]))
    assert all(words in said for words in ("Do both halves", "Do the first half", "Be quick"))
