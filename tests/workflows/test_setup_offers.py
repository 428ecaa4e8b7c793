"""What runs or is copied only once the user has agreed: `.ccmux.json`, an install, `.env`."""

import json
from pathlib import Path

import pytest

from ccmux import config
from ccmux.reporter import Reporter
from ccmux.sessions import project_file
from ccmux.system import processes
from tests.support import agents
from tests.support.lab import put
from tests.support.terminal import Terminal

TEAM = {"setup": "touch set-up", "teardown": ["down"], "preMerge": "make test", "panes": [{"command": "serve"}]}


@pytest.fixture(autouse=True)
def no_agent_above_us(monkeypatch):
    """The tests themselves may be run by an agent."""
    monkeypatch.setattr(processes, "ancestors_environments", list)


def as_user(lab, repo, line):
    """In a terminal, whose tmux server has no ancestors."""
    terminal = Terminal(lab, cwd=repo, size=(120, 30))
    terminal.enter(f'{line}; echo "status"=$?')
    return terminal


def effective(repo, reporter=None):
    return project_file.effective(config.load(), repo, reporter)


def test_the_teams_file_counts_only_as_approved_and_the_users_config_wins(lab, repo):
    lab.commit(repo, ".ccmux.json", json.dumps(TEAM))
    assert ".ccmux.json is not approved" in lab.ccmux("new", "a", "-d", cwd=repo).stderr
    made = lab.listed("a")
    lab.launch_of(made)
    assert not Path(made["worktree"], "set-up").exists()

    assert 'preMerge: "make test"' in as_user(lab, repo, "ccmux init -y").wait_for("status=0")
    lab.commit(made["worktree"], ".ccmux.json", '{"setup": "evil"}')
    assert agents.launch(lab, session := agents.new(lab, "b", repo, base=made["branch"]))
    assert (session.worktree / "set-up").exists()

    (repo / ".ccmux.json").write_bytes(("\ufeff" + json.dumps(TEAM, indent=2)).replace("\n", "\r\n").encode())
    lab.configure(projects={"app": {"path": str(repo), "setup": "mine", "teardown": []}})
    now = effective(repo)
    assert (now.setup, now.teardown, now.pre_merge, now.panes[0].command) == ("mine", [], "make test", "serve")
    for changed in (json.dumps(TEAM | {"preMerge": "other"}), "{broken"):
        put(repo / ".ccmux.json", changed)
        assert effective(repo).pre_merge == "make test" and not effective(repo).panes
    (repo / ".ccmux.json").unlink()
    assert not effective(repo).pre_merge


def test_new_shows_the_file_with_nothing_hidden_and_asks_once(lab, repo):
    put(repo / ".ccmux.json", json.dumps({"setup": "touch set-up #\x1b[2K\rnpm ci"}))
    terminal = as_user(lab, repo, "ccmux new a -d && ccmux new b -d")
    assert r'"touch set-up #\u001b[2K\rnpm ci"' in terminal.wait_for("[y/N]")
    terminal.enter("y")
    assert terminal.wait_for("status=0").count("[y/N]") == 1
    made = lab.listed("b")
    assert lab.launch_of(made) and Path(made["worktree"], "set-up").exists()


@pytest.mark.parametrize(
    "line",
    [
        "CLAUDECODE=1 ccmux init -y",
        "CCMUX_AGENT=x sh -c 'env -u CCMUX_AGENT ccmux init -y; exit $?'",
        "cd ~/worktrees/app/a && ccmux init -y",
    ],
)
def test_it_cannot_be_approved_from_inside_a_session(lab, repo, line):
    agents.new(lab, "a", repo)
    put(repo / ".ccmux.json", json.dumps(TEAM))
    assert "can't be approved from inside a session" in as_user(lab, repo, line).wait_for("status=1")
    assert not effective(repo).setup


def test_an_agent_with_a_terminal_is_offered_nothing(lab, repo):
    for name, content in {".ccmux.json": json.dumps(TEAM), ".env": "", "uv.lock": ""}.items():
        put(repo / name, content)
    assert "[y/N]" not in as_user(lab, repo, "CLAUDECODE=1 ccmux new a -d").wait_for("status=0")


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ('{"setpu": "x"}', "unknown key setpu"),
        ('{"guard": {}}', "unknown key guard"),
        ("{", "line 1"),
        ("[]", "object"),
    ],
)
def test_a_faulty_file_is_named_and_not_used(repo, content, fault):
    put(repo / ".ccmux.json", content)
    reporter = Reporter()
    assert not effective(repo, reporter).setup
    (note,) = reporter.take_notes()
    assert note.startswith("~/code/app/.ccmux.json") and fault in note


def test_an_install_and_env_are_hints_without_a_terminal_and_offered_once_with_one(lab):
    repo = lab.make_repo(files=["api/uv.lock"], ignore=".env\n.venv/\n")
    put(repo / ".env", "A=1\n")
    put(repo / "api/.venv/pyvenv.cfg")
    lab.program("uv", '#!/bin/sh\necho "$@" > installed\n')

    def got(name):
        lab.launch_of(made := lab.listed(name))
        return [file for file in ("api/installed", ".env") if Path(made["worktree"], file).exists()]

    said = lab.ccmux("new", "a", "-d", cwd=repo).stderr
    assert "run: (cd ./api && uv sync)" in said and ".worktreeinclude" in said and got("a") == []

    terminal = as_user(lab, repo, "ccmux new b -d && ccmux new c -d")
    terminal.wait_for("uv sync")
    terminal.enter("y")
    terminal.wait_for("Copy .env")
    terminal.enter("n")
    assert terminal.wait_for("status=0").count("[y/N]") == 2 and got("b") == got("c") == ["api/installed"]

    terminal = as_user(lab, repo, "ccmux init && ccmux new d -d")
    terminal.wait_for("uv sync")
    terminal.enter("n")
    terminal.wait_for("Copy .env")
    terminal.enter("y")
    assert terminal.wait_for("status=0") and got("d") == [".env"]
