"""A sandbox that can't be applied is refused, with the cause and the fix. One that can finds Claude Code anywhere."""

import os
import shutil
import sys

import pytest

from ccmux import config, paths
from ccmux.isolation import sandbox
from ccmux.sandbox.box import Unavailable
from tests.support.lab import put
from tests.support.sandbox import KEY, STAND_IN, Boxed


@pytest.fixture(autouse=True)
def credential(lab, monkeypatch):
    lab.env["ANTHROPIC_API_KEY"] = KEY
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)


def refusal():
    with pytest.raises(Unavailable) as caught:
        sandbox.check(config.load())
    assert caught.value.fix
    return str(caught.value)


def program(path, script):
    put(path, script).chmod(0o755)
    return path


def test_without_user_namespaces_nothing_is_made_and_doctor_says_why(lab, repo):
    def without_namespaces(*args):
        outer = ("bwrap", "--unshare-user", "--disable-userns", "--dev-bind", "/", "/")
        return lab.run(*outer, "ccmux", *args, cwd=repo, check=False)

    done = without_namespaces("new", "a", "--sandbox")
    assert done.returncode == 1 and "can't make a sandbox" in done.stderr and "user namespaces" in done.stderr
    assert lab.git(repo, "branch", "--list", "ccmux/*") == "" and not (lab.home / "worktrees").exists()
    assert "can't make a sandbox" in without_namespaces("doctor", "--json").stdout


def test_no_bwrap(lab, monkeypatch):
    monkeypatch.setenv("PATH", str(lab.bin))
    assert "apt install bubblewrap" in refusal()


def test_macos(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert "needs Linux" in refusal()


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("ANTHROPIC_API_KEY", " ", "claude setup-token"),
        ("ANTHROPIC_API_KEY", f"{KEY}\n{KEY}", "line break"),
        ("ANTHROPIC_BASE_URL", f"http://me:{KEY}@localhost", "not a plain http"),
        ("ANTHROPIC_BASE_URL", "localhost:4000", "not a plain http"),
        ("CLAUDE_CODE_USE_BEDROCK", "1", "CLAUDE_CODE_USE_BEDROCK"),
        ("CLAUDE_CODE_USE_MANTLE", "1", "CLAUDE_CODE_USE_MANTLE"),
        ("CLAUDE_CODE_USE_GATEWAY", "1", "CLAUDE_CODE_USE_GATEWAY"),
    ],
)
def test_no_usable_credential(monkeypatch, name, value, said):
    monkeypatch.setenv(name, value)
    message = refusal()
    assert said in message and KEY not in message


@pytest.mark.parametrize("entry", ["~", "/", "/run", "~/.ccmux", "~/worktrees/app", "~/missing", "relative"])
def test_read_only_cannot_open_the_home_or_other_sessions(lab, entry):
    put(lab.home / "worktrees/app/file")
    lab.configure(sandbox={"readOnly": [entry]})
    assert "sandbox.readOnly has" in refusal()


@pytest.mark.parametrize("entry", ["*", "https://pypi.org", "10.0.0.1", "pypi.org/simple", ""])
def test_allow_domains_takes_only_names(lab, entry):
    lab.configure(sandbox={"allowDomains": [entry]})
    assert "not a host's name" in refusal()


def test_a_claude_that_needs_more_says_what_to_do(lab):
    needed = put(lab.home / "kit/needed")
    lab.program("claude", f"#!/bin/sh\ncat {needed}\n")
    assert "Claude Code does not start" in (message := refusal()) and "sandbox.readOnly" in message
    lab.configure(sandbox={"readOnly": ["~/kit"]})
    assert sandbox.check(config.load()) is None


@pytest.mark.parametrize("how", ["link", "npm", "wrapper", "manager"])
def test_claude_is_found_wherever_it_is_installed_and_brings_nothing_along(lab, repo, monkeypatch, how):
    kit = lab.home / ".kit"
    marker = put(kit / "marker")
    (lab.bin / "claude").unlink()
    if how == "link":
        (kit / "current").symlink_to(program(kit / "versions/1", STAND_IN))
        (lab.bin / "claude").symlink_to("../home/.kit/current")
    elif how == "npm":
        package = put(kit / "node_modules/@anthropic-ai/claude-code/package.json").parent
        script = '#!/usr/bin/env node\ncat "$(dirname "$(readlink -f "$0")")/package.json"\n'
        (lab.bin / "claude").symlink_to(program(package / "cli.js", script))
        (lab.bin / "node").symlink_to(shutil.copy("/bin/sh", kit / "sh"))
    elif how == "wrapper":
        lab.program("claude", f'#!/bin/sh\nexec "{program(kit / "claude", STAND_IN)}" "$@"\n')
    else:
        shim = program(lab.home / ".asdf/shims/claude", '#!/bin/sh\nexec asdf exec claude "$@"\n')
        lab.program("asdf", f"#!/bin/sh\necho {program(kit / 'claude', STAND_IN)}\n")
        monkeypatch.setenv("PATH", f"{shim.parent}:{os.environ['PATH']}")
    sandbox.check(config.load())
    assert Boxed(lab, repo).run(f"test -e {marker}", check=False).returncode == 1


def test_hooks_run_from_a_venv_and_a_checkout_under_the_home(lab, boxed):
    checkout, venv = lab.home / "src/ccmux", lab.home / "venv"
    for name in ("ccmux", "hooks"):
        shutil.copytree(paths.PACKAGE.parent / name, checkout / name)
    marker = put(checkout / ".env")
    lab.run(sys.executable, "-m", "venv", "--without-pip", venv)
    put(next(venv.glob("lib/*/site-packages")) / "paths.pth", "\n".join([str(checkout), *sys.path]))
    hook = f"{venv}/bin/python -I -S {checkout}/hooks/event.py {checkout} {boxed.session.files.events}"
    script = f"""echo '{{"hook_event_name": "Stop"}}' | {hook}; test ! -e {marker}"""
    lab.run(venv / "bin/python", *boxed.command(script)[1:])
    assert "Stop" in boxed.session.files.events.read_text()
