import json

import pytest

from ccmux import config, doctor
from ccmux.agents import guard_policy
from ccmux.errors import CcmuxError


def test_a_sound_machine(lab, api):
    report = lab.ccmux("doctor").stdout
    assert "✓ Claude Code: 2.1.358" in report and "✓ guard" in report and "✗" not in report
    assert "~/.ccmux/ccmux.log" in report
    assert not list(lab.home.glob(".ccmux/sessions/*"))


def test_each_failure_says_its_fix(lab):
    lab.program("claude", "#!/bin/sh\necho '2.1.40 (Claude Code)'\n")
    lab.program("tmux", "#!/bin/sh\necho 'tmux 3.1c'\n")
    lab.configure()
    config.path().chmod(0o644)
    done = lab.ccmux("doctor", "--json", check=False)
    found = {each["name"]: each["fix"] for each in json.loads(done.stdout) if each["status"] == "fail"}
    assert set(found) == {"Claude Code", "tmux", "config"}
    assert "npm install" in found["Claude Code"] and "3.2a" in found["tmux"] and "chmod 600" in found["config"]
    assert done.returncode == 1


@pytest.mark.parametrize(
    ("hook", "fault"),
    [("true", "let through a write to the main checkout"), ("false", "refused a write in the worktree")],
)
def test_it_really_runs_the_guard(monkeypatch, hook, fault):
    monkeypatch.setattr(guard_policy, "install", lambda *_: [hook])
    with pytest.raises(CcmuxError, match=fault):
        doctor._guard()
