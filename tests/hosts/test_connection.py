import json
from pathlib import Path

import pytest

from ccmux import __version__
from ccmux.cli.main import ccmux
from ccmux.hosts import calls, ssh, survey
from tests.support import agents
from tests.support.finishing import make
from tests.support.lab import put, wait_for


def listed(lab, name, *states):
    """A busy machine may be too slow for one listing."""

    def row():
        return next((row for row in lab.json("list") if row["name"] == name and row["status"] in states), None)

    return wait_for(row, lambda: f"{name} to be {states}: {lab.json('list')}")


def test_all_machines_are_listed_over_one_connection_each(lab, repo, box, start):
    agents.new(lab, "near", repo)
    far = start("far")
    put(Path(far["worktree"], "draft"))
    counted = {"uncommitted": 1, "ahead": 0, "behind": 0}
    rows = wait_for(lambda: (now := lab.json("list"))[-1]["changes"] == counted and now)
    assert {(row["name"], row["host"]) for row in rows} == {("near", None), ("far", "box")}
    assert "far@box" in lab.ccmux("list").stdout
    assert sum(lab.json("status").values()) == 2
    assert box.logins() == 1


def test_a_host_that_hangs_or_is_down_shows_what_was_last_known(lab, repo, box, start):
    agents.new(lab, "near", repo)
    far = start("far")
    with box.frozen():
        done = lab.ccmux("list", "--json")
        assert "box does not answer" in done.stderr
        assert {row["name"]: row["status"] == "unreachable" for row in json.loads(done.stdout)} == {"near": 0, "far": 1}
    box.stop()
    assert listed(lab, "far", "unreachable")["detail"].startswith("was ")
    assert "Connection refused" in lab.refused("peek", "far")
    lab.ccmux("peek", "near")
    assert lab.ccmux("wait", "far", "--timeout", "0.1", check=False).stdout.startswith("far@box: unreachable")
    box.start()
    assert listed(lab, "far", "starting", "idle")["id"] == far["id"] and len(box.launches(far)) == 1


def test_a_hung_host_is_waited_for_once_and_the_rest_is_done(lab, repo, box, vm, start, monkeypatch, capsys):
    """In this process, where each wait for the host can be counted."""
    start("hung"), start("ok", "vm")
    lab.commit(make(repo, "near").worktree, "work")
    allowed, replies = [], calls.replies

    def counted(host, operation, reporter, token="", seconds=0):
        allowed.extend([seconds or ssh.PATIENCE] * (host.name == "box"))
        return replies(host, operation, reporter, token, seconds if host.name == "box" else 0)

    monkeypatch.setattr(calls, "replies", counted)
    monkeypatch.setattr(survey, "_MEMORY_SECONDS", 600)
    with box.frozen():
        assert ccmux.main(["close", "hung", "unknown@box", "ok"], standalone_mode=False) == 1
        assert ccmux.main(["merge", "hung@box", "near"], standalone_mode=False) == 1
    assert allowed == [survey.SECONDS] and survey.SECONDS < 3
    assert capsys.readouterr().err.count("box does not answer") == 2
    assert vm.listed("ok")["status"] == "closed" and (repo / "work").exists()


def test_wait_outlasts_a_cut_with_more_names_than_sshd_has_channels(lab, box, start):
    start("far")
    box.stop()
    waiting = lab.spawn("ccmux", "wait", *["far"] * 11)
    errors = lab.home / ".ccmux/hosts/box/errors"
    wait_for(lambda: "refused" in errors.read_text())
    box.ccmux("close", "far")
    box.start()
    assert waiting.communicate(timeout=60)[0].startswith("far@box: closed") and waiting.returncode == 4


def test_auto_is_not_bound_to_a_host_that_failed_before_anything_started(box, vm, start):
    box.set(maxSessions=9), vm.set(maxSessions=1)
    box.program("git-receive-pack", "#!/bin/sh\nexit 1\n")
    with pytest.raises(ssh.Unreachable, match="could not be sent to box"):
        start("one", "auto")
    box.stop()
    assert start("one", "auto")["host"] == "vm"


@pytest.mark.parametrize("step", ["Keep", "push", "Start", "reply"])
def test_a_cut_at_any_step_starts_nothing_twice(lab, repo, box, step):
    """The step waits at a gate, and the connection is cut meanwhile."""
    reached, gate = box.root / "reached", box.root / "gate"
    wait = f"{{ touch {reached}; until [ -e {gate} ]; do sleep 0.05; done; }}"
    late = f'echo "$call" | ccmux "$@" >said; {wait}; cat said; exit'
    scripts = {"reply": f"case $call in *Start*) {late}; esac", "push": ""}
    script = scripts.get(step, f"case $call in *{step}*) {wait}; esac")
    box.program("gated", f'#!/bin/sh\nread -r call\n{script}\nprintf "%s\\n" "$call" | ccmux "$@"\n')
    box.set(command="gated")
    if step == "push":
        box.program("git-receive-pack", f'#!/bin/sh\n{wait}\nexec git receive-pack "$@"\n')
    line = ("ccmux", "new", "Fix the login", "--host", "box", "-d", "--json")
    first = lab.spawn(*line, cwd=repo)
    wait_for(reached.exists)
    box.cut()
    assert "box" in first.communicate()[1] and first.returncode == 1
    gate.touch()

    row = json.loads(lab.run(*line, cwd=repo).stdout)
    assert [(each["name"], each["id"]) for each in box.rows()] == [("fix-login", row["id"])]
    if step == "reply":
        assert json.loads(lab.run(*line, cwd=repo).stdout)["name"] == "fix-login-2"


def test_what_a_host_says_stays_text(lab, box, configure):
    evil = "\x1b]0;title\x07\x1b[2Jshown\x9b"
    row = {"name": evil, "project": evil, "status": "limited", "detail": evil, "resumes_at": 1e300, "host": "other"}
    row["id"] = "a:refs/heads/b"

    def answer(*replies):
        hello = {"type": "Hello", "version": __version__, "cores": 1}
        lines = "".join(json.dumps(reply) + "\n" for reply in (hello, *replies, {"type": "Exit", "code": 0}))
        box.program("ccmux", f"#!/bin/sh\necho Welcome\ncat {put(box.root / 'replies', lines)}\n")

    answer({"type": "Value", "value": [row]})
    shown = wait_for(lambda: lab.ccmux("list").stdout)
    assert "shown@box" in shown and not {"\x1b", "\x9b"} & set(shown)
    assert lab.json("list")[0]["id"] == "arefsheadsb"

    told = put(lab.root / "told", "")
    configure(notify={"command": f'echo "$CCMUX_MESSAGE" >> {told}'})
    answer({"type": "Value", "value": [row | {"status": "waiting"}]})
    wait_for(lambda: "waiting" in lab.ccmux("status").stdout and told.read_text().endswith("\n"))
    assert told.read_text() == "shown@box needs you (shown)\n"

    answer(*({"type": kind, "data": "G1sySnNob3du"} for kind in ("Output", "Narration")))
    done = lab.ccmux("peek", "one@box")
    assert (done.stdout, done.stderr) == ("shown\n", "box: shown")

    answer({"type": "Value", "value": [{"name": 1}]})
    wait_for(lambda: "does not understand" in lab.ccmux("list").stderr)
