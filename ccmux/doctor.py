"""The checks of `ccmux doctor`. Each one tries the thing itself."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from ccmux import config, paths, text
from ccmux.agents import guard_policy, hook_check, keys, start, versions
from ccmux.claude import backends, program
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError
from ccmux.hosts import calls, messages, ssh
from ccmux.isolation import sandbox
from ccmux.reporter import Reporter
from ccmux.sessions import projects, store
from ccmux.sessions.lifecycle import Phase
from ccmux.sessions.record import Session
from ccmux.system import log
from ccmux.system.tmux import Tmux


class Finding(NamedTuple):
    name: str
    status: Literal["ok", "warn", "fail"]
    detail: str
    fix: str = ""


class Doubt(CcmuxError):
    """Sessions work in spite of it."""


def examine(*, as_host: bool = False) -> list[Finding]:
    """As a host, it checks its login in place of hosts of its own."""
    checks: dict[str, Callable[[], str]] = {
        **{tool.name: partial(versions.check, tool) for tool in (versions.TMUX, versions.GIT, versions.CLAUDE)},
        "config": _config,
        "state": lambda: text.count(len(store.sessions()), "session"),
        "log": lambda: f"{paths.tilde(log.path())}; CCMUX_DEBUG=1 adds each git and tmux call",
        "menu": _menu,
        "guard": _guard,
        "hooks": _hooks,
        "sandbox": _sandbox,
        "autoclaw": lambda: backends.check(config.load()),
    }
    if as_host:
        return [_finding(name, check) for name, check in (checks | {"login": _login}).items()]
    with ThreadPoolExecutor() as pool:
        theirs = [pool.submit(_finding, f"host {host.name}", partial(_host, host)) for host in ssh.configured()]
        return [_finding(name, check) for name, check in checks.items()] + [each.result() for each in theirs]


def _finding(name: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(name, "ok", check())
    except CcmuxError as error:
        return Finding(name, "warn" if isinstance(error, Doubt) else "fail", error.problem, error.fix)
    except (OSError, subprocess.TimeoutExpired) as error:
        return Finding(name, "fail", str(error), "check that it is there, and that you may use it")


def _host(host: ssh.Host) -> str:
    findings = calls.value(host, messages.Check(), list[Finding], Reporter())
    if failed := [finding for finding in findings if finding.status == "fail"]:
        problems = "; ".join(f"{finding.name}: {finding.detail}" for finding in failed)
        raise CcmuxError(problems, f"on {host.name}: {'; '.join(finding.fix for finding in failed)}")
    has_sandbox = any((finding.name, finding.status) == ("sandbox", "ok") for finding in findings)
    return f"{host.destination} is ready, {'with' if has_sandbox else 'without'} the sandbox"


def _login() -> str:
    if not program.is_logged_in():
        raise CcmuxError("Claude Code is not logged in", "claude auth login")
    return "Claude Code is logged in"


def _menu() -> str:
    tmux, wanted = Tmux(), config.load().tmux.key
    if not wanted:
        return "it has no key, since tmux.key is empty"
    if not shutil.which("tmux") or not tmux.is_running():
        return f"prefix + {wanted} once a session has started, or a spare key if that one is bound"
    if key := keys.current(tmux):
        return f"prefix + {key}"
    return f"prefix + {keys.planned(tmux, wanted)}, after: ccmux tmux setup"


def _config() -> str:
    settings, path = config.load(), config.path()
    if not path.exists():
        return "none, so the defaults apply"
    if (mode := path.stat().st_mode & 0o777) & 0o077:
        raise CcmuxError(
            f"{paths.tilde(path)} can hold secrets, but its mode is {mode:o}", f"chmod 600 {paths.tilde(path)}"
        )
    for name in settings.projects:
        try:
            projects.find(settings, name)
        except CcmuxError as error:
            raise Doubt(f"project {name}: {error.problem}", f"ccmux config set projects.{name}.path PATH") from None
    return f"{paths.tilde(path)}, {text.count(len(settings.projects), 'project')}"


def _sandbox() -> str:
    try:
        sandbox.check(config.load())
    except CcmuxError as error:
        raise Doubt(error.problem, error.fix) from None
    return "bubblewrap starts git, Python and Claude Code, and there is a credential for the model"


@contextlib.contextmanager
def _made_up_session() -> Iterator[Session]:
    with tempfile.TemporaryDirectory() as scratch:
        repo, worktree = Path(scratch).resolve() / "repo", Path(scratch).resolve() / "worktree"
        worktree.mkdir()
        session = Session(
            id=f"doctor-{Path(scratch).name}",
            phase=Phase.OPEN,
            name="doctor",
            project="doctor",
            repo=repo,
            git_dir=repo / ".git",
            worktree=worktree,
            branch="ccmux/doctor",
            owns_branch=True,
            base="",
            target="main",
            port=0,
            first_conversation="",
            created_at=time.time(),
        )
        try:
            yield session
        finally:
            shutil.rmtree(session.files.folder, ignore_errors=True)


def _hooks() -> str:
    """A policy can switch hooks off, so start Claude Code as a session would, with no prompt."""
    settings = config.load()
    try:
        versions.check(versions.CLAUDE)
    except CcmuxError as error:
        raise Doubt("not tried, for want of a Claude Code that will do", error.fix) from None
    with _made_up_session() as session:
        where, env = session.files, program.environment(os.environ)
        start.write_settings(Config(), session, env)
        try:
            hook_check.try_quietly(where, [program.find(), "--settings", str(where.settings)])
        except subprocess.TimeoutExpired:
            raise Doubt("Claude Code's trial start did not end", "see that `claude --init-only` does") from None
        except subprocess.CalledProcessError as error:
            said = text.one_line((error.stderr or error.stdout).decode(errors="replace"), 200)
            raise CcmuxError(f"Claude Code failed its trial start: {said}", "see that `claude` starts") from None
        if where.trial_events.exists():
            return "Claude Code runs ccmux's hooks"
    if settings.guard.allow_unguarded:
        raise Doubt(
            f"{hook_check.NoHooks().problem}, and agents work unguarded", "ccmux config set guard.allowUnguarded false"
        )
    raise hook_check.NoHooks


def _guard() -> str:
    """Give the installed hook some calls to judge, as Claude Code would. None of them is carried out."""
    with _made_up_session() as session:
        repo, worktree = session.repo, session.worktree
        probes = (
            ("a write in the worktree", False, "Write", {"file_path": str(worktree / "x"), "content": ""}),
            ("a write to the main checkout", True, "Write", {"file_path": str(repo / "x"), "content": ""}),
            ("a force push", True, "Bash", {"command": "git push --force origin main"}),
        )
        hook = guard_policy.install(Config(), session)
        for what, dangerous, tool, arguments in probes:
            call = {
                "hook_event_name": "PreToolUse",
                "cwd": str(worktree),
                "tool_name": tool,
                "tool_input": arguments,
            }
            done = subprocess.run(hook, input=json.dumps(call), capture_output=True, errors="replace", timeout=30)
            if (done.returncode != 0 or '"deny"' in done.stdout) != dangerous:
                verdict = "let through" if dangerous else "refused"
                raise CcmuxError(
                    f"it {verdict} {what}: {text.one_line(done.stderr + done.stdout, 300)}", "install ccmux again"
                )
    return "allows a write in the worktree; refuses one outside it, and a force push"
