from ccmux import config, doctor
from ccmux.agents import guard_policy


def faults():
    return {finding.name: finding for finding in doctor.examine() if finding.status == "fail"}


def test_a_sound_machine(lab, api):
    report = lab.ccmux("doctor").stdout
    assert "✓ Claude Code: 2.1.358" in report and "✓ guard" in report and "✗" not in report
    assert not list(lab.home.glob(".ccmux/sessions/*"))


def test_each_failure_says_its_fix(lab):
    lab.program("claude", "#!/bin/sh\necho '2.1.40 (Claude Code)'\n")
    lab.program("tmux", "#!/bin/sh\necho 'tmux 3.1c'\n")
    lab.configure()
    config.path().chmod(0o644)
    found = faults()
    assert set(found) == {"Claude Code", "tmux", "config"}
    assert (
        "npm install" in found["Claude Code"].fix and "3.2a" in found["tmux"].fix and "chmod 600" in found["config"].fix
    )
    assert lab.ccmux("doctor", check=False).returncode == 1


def test_it_really_runs_the_guard(monkeypatch):
    monkeypatch.setattr(guard_policy, "install", lambda *_: ["true"])
    assert "let through a write to the main checkout" in faults()["guard"].detail
    monkeypatch.setattr(guard_policy, "install", lambda *_: ["false"])
    assert "refused a write in the worktree" in faults()["guard"].detail
