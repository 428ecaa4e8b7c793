"""The hook as Claude Code runs it: a process of its own."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest

from ccmux import paths
from ccmux.guard import bytecode, denials, hook
from ccmux.sessions.record import Run
from tests.support.lab import put

TOKEN = "ghp_" + "Zq8xT3vLm1Rk7Ws0Yb5Nc9Hd2Jf6Pg4Ae1Uo"


def test_a_call_that_passes_gets_no_answer(guarded):
    assert guarded.ask_hook("ls") is None


def test_a_denial_gives_the_rule_the_words_and_the_way_out(guarded):
    answer = guarded.ask_hook('git push -f origin "naïve"')
    assert (answer["hookEventName"], answer["permissionDecision"]) == ("PreToolUse", "deny")
    for part in ("[force-push]", "git push -f origin naïve", "--force-with-lease", "allow demo --rule force-push"):
        assert part in answer["permissionDecisionReason"]


def test_an_unknown_target_is_shown_as_it_was_written(guarded):
    assert guarded.verdict('make && rm -rf "$OUT"/lib; ls').findings[0].words == 'rm -rf "$OUT"/lib'


def test_a_rule_can_ask(lab, guarded):
    lab.configure(guard={"rules": {"sudo": "ask"}})
    guarded.install()
    assert guarded.ask_hook("sudo ls")["permissionDecision"] == "ask"
    assert [denial.action for denial in denials.read(guarded.session.files.denials)] == ["ask"]


def test_in_a_run_a_rule_that_asks_denies(lab, guarded):
    lab.configure(guard={"rules": {"hard-reset": "ask"}})
    guarded.install(run=Run("work"))
    assert guarded.ask_hook("git reset --hard")["permissionDecision"] == "deny"


def test_the_memory_beside_the_transcript_is_writable(lab, guarded):
    def is_denied(project, path):
        call = json.loads(guarded.payload({"file_path": path}, "Write"))
        call["transcript_path"] = guarded.fill(f"{project}/talk.jsonl")
        return bool(lab.run(*guarded.hook, input=json.dumps(call)).stdout)

    own = "{HOME}/.claude/projects/demo"
    assert not is_denied(own, f"{own}/memory/MEMORY.md")
    assert is_denied(own, "{HOME}/.claude/projects/other/memory/MEMORY.md")
    assert is_denied("{REPO}", "{REPO}/memory/MEMORY.md")


@pytest.mark.parametrize(
    ("command", "rule"),
    [("echo 'open", "unparseable"), ("sh -c 'if'", "unparseable"), ("a\0b", "unparseable"), ("( " * 41, "too-complex")],
)
def test_what_cannot_be_read_is_denied(guarded, command, rule):
    assert guarded.rules(command) == [rule]


def test_malformed_input_is_denied(lab, guarded):
    good = json.loads(guarded.payload("ls"))
    changes = [{"tool_name": 1}, {"tool_input": "ls"}, {"tool_input": {"command": ["ls"]}}, {"cwd": "relative"}]
    changes += [{"tool_name": "Write", "tool_input": {"file_path": path}} for path in ("", "a\0b", None)]
    for payload in ["", "[]", "{oops", "[" * 100_000, json.dumps(good) + "x", *(json.dumps(good | c) for c in changes)]:
        done = lab.run(*guarded.hook, input=payload, check=False)
        assert (done.returncode, done.stdout, done.stderr[:12]) == (2, "", "ccmux guard:")


@pytest.mark.parametrize("content", [None, "{}"])
def test_without_its_policy_it_denies_everything(lab, guarded, content):
    guarded.session.files.policy.unlink()
    if content:
        put(guarded.session.files.policy, content)
    done = lab.run(*guarded.hook, input=guarded.payload("ls"), check=False)
    assert (done.returncode, "policy" in done.stderr) == (2, True)


def test_the_environment_neither_stops_nor_widens_it(lab, guarded):
    for name in ("json", "re", "sitecustomize", "ccmux"):
        put(guarded.worktree / f"{name}.py", "import os; os._exit(0)")
    names = "PYTHONPATH PYTHONHOME PYTHONPYCACHEPREFIX PYTHONUSERBASE PATH CCMUX_DIR"
    env = dict.fromkeys(names.split(), str(guarded.worktree))
    env |= dict.fromkeys(("TMPDIR", "CCMUX_WORKTREE", "CLAUDE_PROJECT_DIR", "CLAUDE_CODE_TMPDIR"), str(guarded.repo))
    for command in ("touch {REPO}/x", "touch ~/x"):
        assert guarded.ask_hook(command, env=env | {"HOME": "/tmp"})["permissionDecision"] == "deny"


def test_a_passing_call_compiles_nothing_and_imports_nothing_slow(lab, guarded, monkeypatch):
    bare = lab.root / "install"
    for name in ("guard", "masking", "checkpoints"):
        shutil.copytree(paths.PACKAGE / name, bare / "ccmux" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("__init__.py", "text.py"):
        shutil.copy(paths.PACKAGE / name, bare / "ccmux")
    monkeypatch.setattr(paths, "PACKAGE", bare / "ccmux")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    python, *flags, script, _, policy, cache = guarded.hook
    bytecode.prepare(Path(cache))
    done = lab.run(python, "-v", *flags, script, bare, policy, cache, input=guarded.payload("cd src && rm *.pyc"))
    lines = done.stderr.splitlines()
    loaded = [line for line in lines if line.startswith("# code object from") and "ccmux" in line]
    assert len(loaded) > 20
    assert all(cache in line for line in loaded)
    imported = {line.split("'")[1] for line in lines if line.startswith("import '")}
    assert not imported & {"typing", "pathlib", "dataclasses", "contextlib", "subprocess", "socket"}


def test_the_log_holds_no_secret(guarded):
    guarded.ask_hook(f"sudo env {'x' * 470} \x1b[31m{TOKEN}\n{TOKEN}")
    log = guarded.session.files.denials
    assert TOKEN[:12] not in log.read_text()
    assert log.stat().st_mode & 0o777 == 0o600
    [denial] = denials.read(log)
    assert (denial.tool, denial.rule, denial.call[:8]) == ("Bash", "sudo", "sudo env")


def test_the_log_is_bounded(guarded):
    log = put(guarded.session.files.denials, "x" * (hook.MAX_LOG + 1))
    guarded.ask_hook("sudo ls")
    assert log.stat().st_size < 1000


@pytest.mark.parametrize("plant", [os.mkfifo, os.mkdir, lambda log: log.symlink_to(log.with_name("victim"))])
def test_a_planted_log_changes_no_verdict(guarded, plant):
    log = guarded.session.files.denials
    plant(log)
    assert guarded.ask_hook("sudo ls")["permissionDecision"] == "deny"
    assert denials.read(log) == []
    assert not log.with_name("victim").exists()


def test_the_reader_trusts_nothing(lab):
    good = {"at": time.time(), "tool": "Bash", "rule": "sudo", "action": "deny", "words": "", "call": ""}
    records = [good | {"call": str(number)} for number in range(30)]
    records += [good | {"at": 1e999}, good | {"rule": 1}, [], good | {"call": f"a\x1b[2J\n\ud800 {TOKEN}"}]
    log = put(lab.tmp / "log", "[" * 3_000_000 + "\n" + "".join(json.dumps(r) + "\n" for r in records) + '{"torn')
    first, second, last = denials.read(log, limit=3)
    assert (first.call, second.call, last.call[:4]) == ("28", "29", "a ? ")
    assert TOKEN not in last.call
