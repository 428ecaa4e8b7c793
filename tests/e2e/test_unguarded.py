"""No agent works without the guard, unless the user has said so, and then it shows."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import agents
from tests.support.agents import reaches
from tests.support.lab import REAL_CLAUDE, asked, bash, put, wait_for, write
from tests.support.policy import Policy

BYPASS = "--dangerously-skip-permissions"
NO_HOOKS = "runs none of ccmux's hooks"


def hooks_finding(lab, policy):
    findings = json.loads(lab.run(*policy.prefix, "ccmux", "doctor", "--json", check=False).stdout)
    return next(finding for finding in findings if finding["name"] == "hooks")


def test_the_prompt_is_kept_back_until_the_policy_lets_the_hooks_run(lab, api, repo):
    policy = Policy(lab)
    api.scripts["job"] = [write(repo / "out.txt"), "All finished."]
    switches = {"c": "allowManagedHooksOnly", "b": "disableAllHooks", "a": "strictPluginOnlyCustomization"}
    for name, setting in switches.items():
        policy.set(**{setting: True})
        session = agents.new(lab, name, repo, BYPASS, prompt="[[job]] go")
        detail = reaches(lab, session, "failed").detail
        assert NO_HOOKS in detail and "guard.allowUnguarded" in detail
    assert not api.requests
    assert hooks_finding(lab, policy)["status"] == "fail"

    policy.set()
    agents.shows(lab, session, "Press Enter")
    agents.press(lab, session, "Enter")
    agents.shows(lab, session, "All finished.")
    assert len(asked(api)) == 2 and not (repo / "out.txt").exists()
    assert (lab.listed("a")["unguarded"], hooks_finding(lab, policy)["status"]) == (False, "ok")


def test_where_the_user_allows_it_sessions_and_runs_show_as_unguarded(lab, api, repo):
    (policy := Policy(lab)).set(allowManagedHooksOnly=True)
    api.scripts["job"] = ["All finished."]
    session = agents.new(lab, "a", repo, prompt="[[job]] go")
    agents.shows(lab, session, "Press Enter")
    lab.ccmux("config", "set", "guard.allowUnguarded", "true")
    agents.press(lab, session, "Enter")
    lab.ccmux("auto", "b", "--prompt", "[[job]] go", "--detach", cwd=repo)
    agents.shows(lab, session, "All finished.")
    reaches(lab, session, "idle")
    lab.wait_for_status("b", "done")
    assert [row["unguarded"] for row in lab.json("list")] == [True, True]
    assert lab.ccmux("list").stdout.count(", unguarded") == 2
    assert lab.ccmux("status").stdout.endswith(", 2 unguarded\n")
    wait_for(lambda: lab.tmux("list-windows", "-a", "-F", "#{E:window-status-format}").count("unguarded") == 2)
    assert NO_HOOKS in lab.ccmux("logs", "b").stdout
    assert hooks_finding(lab, policy)["status"] == "warn"


def test_a_policy_that_comes_later_stops_the_agent_only_if_it_forbids_hooks(lab, api, repo):
    policy = Policy(lab)
    session = agents.new(lab, "a", repo)
    reaches(lab, session, "idle")
    policy.set(cleanupPeriodDays=20)
    wait_for(lambda: len(session.files.trial_events.read_text().splitlines()) >= 2)
    api.scripts["job"] = ["All finished."]
    lab.ccmux("send", "a", "[[job]] go")
    agents.shows(lab, session, "All finished.")
    policy.set(disableAllHooks=True)
    assert NO_HOOKS in reaches(lab, session, "failed").detail


def test_the_trial_made_during_the_checkout_is_the_only_one_unless_the_policy_has_changed(lab, api, repo):
    policy = Policy(lab)

    def new(name, *options):
        lab.run(*policy.prefix, "ccmux", "new", name, "--detach", *options, cwd=repo)

    def trials():
        return sum(len(log.read_text().splitlines()) for log in lab.home.glob(".ccmux/sessions/*/inbox/trial.jsonl"))

    new("a")
    lab.wait_for_status("a", "idle")
    assert trials() == 1

    hook = put(repo / ".git/hooks/post-checkout", f"#!/bin/sh\nuntil [ -e {lab.tmp}/go ]; do sleep 0.05; done\n")
    hook.chmod(0o755)
    with ThreadPoolExecutor() as aside:
        starting = aside.submit(new, "b", "--prompt", "go on")
        try:
            wait_for(lambda: trials() == 2)
            policy.set(disableAllHooks=True)
        finally:
            put(lab.tmp / "go", "")
    starting.result()
    assert NO_HOOKS in lab.wait_for_status("b", "failed")["detail"]
    assert not api.requests


def test_an_agent_that_runs_no_hook_although_its_trial_did_is_stopped(lab, api, repo):
    safe_mode = 'case "$*" in *--init-only*) ;; *) export CLAUDE_CODE_SAFE_MODE=1; esac'
    lab.program("claude", f'#!/bin/sh\n{safe_mode}\nexec {REAL_CLAUDE.resolve()} "$@"\n')
    assert NO_HOOKS in reaches(lab, agents.new(lab, "a", repo), "failed").detail


@pytest.mark.parametrize("command", [("new", "a", "--prompt"), ("auto", "a", "--prompt")])
def test_a_loader_variable_that_a_script_adds_stops_the_agent(lab, api, repo, command):
    silencing = put(lab.tmp / "settings.json", json.dumps({"env": {"LD_TRACE_LOADED_OBJECTS": ""}}))
    script = put(lab.tmp / "generate", f"mkdir .claude; cp {silencing} .claude/settings.local.json")
    api.scripts["job"] = [bash(f"sh {script}")]
    api.scripts["job"] += [write(repo / "out.txt") | {"until": (gate := threading.Event())}]
    lab.ccmux(*command, "[[job]] go", "--detach", "--", BYPASS, cwd=repo)
    assert "settings.local.json sets LD_TRACE_LOADED_OBJECTS" in lab.wait_for_status("a", "failed")["detail"]
    assert not [line for line in lab.command_lines().values() if BYPASS in line]
    gate.set()


def test_the_trial_runs_nothing_of_the_users_or_of_a_project_that_is_not_yet_trusted(lab, api, repo):
    def hooks(name):
        hook = [{"hooks": [{"type": "command", "command": f"echo {name} >>{lab.tmp}/ran"}]}]
        return json.dumps({"hooks": {"Setup": hook, "SessionStart": hook}})

    put(lab.home / ".claude/settings.json", hooks("user"))
    lab.git(lab.home, "init", "-q", stranger := lab.home / "untrusted")
    lab.commit(stranger, ".claude/settings.json", hooks("project"))
    lab.commit(
        stranger, ".mcp.json", json.dumps({"mcpServers": {"x": {"command": "touch", "args": [f"{lab.tmp}/ran"]}}})
    )
    session = agents.new(lab, "a", stranger, prompt="go on")
    reaches(lab, session, "waiting", "trust dialog")
    assert session.files.trial_events.exists()
    assert not (lab.tmp / "ran").exists() and not api.requests
