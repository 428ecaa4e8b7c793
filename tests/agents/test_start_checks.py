"""What a start checks, and what it leaves in the tmux server."""

import json
import shutil

import psutil
import pytest

from ccmux import config
from ccmux.agents import versions
from ccmux.errors import CcmuxError
from tests.support import agents
from tests.support.lab import put, wait_for


def reporting(lab, tool, version):
    """The real program, but for its version. Returns the file in which it counts the times that it was asked."""
    real, asked = shutil.copy(shutil.which(tool), lab.root / tool), put(lab.root / "asked", "")
    lab.program(tool, f'#!/bin/sh\ncase $1 in -V | --v*) echo >>{asked}; exec echo {version};; esac; exec {real} "$@"')
    return asked


def test_nothing_starts_on_a_program_that_is_too_old(lab, repo):
    agents.new(lab, "before", repo)
    lab.ccmux("close", "before")
    for tool, version in (("claude", "2.1.128"), ("git", "2.34.1"), ("tmux", "3.1c")):  # the last is asked first
        reporting(lab, tool, version)
        assert f"{version} is older than" in lab.refused("new", "a", "-d", cwd=repo)
    assert "3.1c is older than" in lab.refused("reopen", "before", "-d", cwd=repo)
    assert [(each["name"], each["window"]) for each in lab.json("list")] == [("before", None)]


@pytest.mark.parametrize("version", ["next-3.8", "master"])
def test_a_program_that_has_passed_is_asked_once(lab, version):
    asked = reporting(lab, "tmux", version)
    for _ in range(2):
        versions.require(config.load())
    assert asked.read_text() == "\n"


def test_no_session_starts_under_a_variable_that_would_silence_the_hook(lab, repo):
    names = ("LD_TRACE_LOADED_OBJECTS", "LD_SHOW_AUXV", "__PYVENV_LAUNCHER__")
    for name in names:
        lab.commit(repo, ".claude/settings.json", json.dumps({"env": {name: ""}}).replace("L", "\\u004c"))
        with pytest.raises(CcmuxError, match=f"sets {name}"):
            agents.new(lab, "a", repo)
    lab.configure(guard={"allowUnguarded": True})
    assert agents.launch(lab, session := agents.new(lab, "a", repo)) and lab.listed("a")["unguarded"]
    assert not json.loads(session.files.settings.read_text())["env"].keys() & names


def test_the_first_callers_variables_stay_in_its_session(lab, repo):
    secrets = dict.fromkeys(("CLIENT_A_TOKEN", "ANTHROPIC_API_KEY", "DATABASE_URL", "LC_SECRET"), "only-for-a")
    first = json.loads(lab.run("ccmux", "new", "first", "-d", "--json", cwd=repo, env=secrets).stdout)
    assert secrets.items() <= lab.launch_of(first)["env"].items()
    server = psutil.Process(int(lab.tmux("display", "-p", "#{pid}")))
    assert "only-for-a" not in f"{server.environ()} {lab.tmux('show-environment', '-g')} {lab.tmux('show-environment')}"
    lab.tmux("new-window", "-d", "-c", lab.make_repo("other"), "ccmux new second --detach")
    wait_for(lambda: len(lab.json("list")) == 2)
    assert "only-for-a" not in lab.launch_of(lab.listed("second"))["env"].values()
