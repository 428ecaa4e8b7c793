"""Opening the window of a session whose worktree is ready."""

import json
import os
import signal
from pathlib import Path

import msgspec

from ccmux import config_schema, paths
from ccmux.agents import env_pipe, guard_policy, status, windows
from ccmux.agents.plan import Plan
from ccmux.claude import backends, folders, program
from ccmux.claude import settings as claude_settings
from ccmux.config_schema import Config
from ccmux.errors import Taken
from ccmux.sandbox import box, hardening
from ccmux.sessions import projects
from ccmux.sessions.store import Session
from ccmux.system import files, locks
from ccmux.system.git import REPOSITORY_VARIABLES
from ccmux.system.tmux import Tmux
from ccmux.worktrees import linked

MARKER = "CCMUX_AGENT"  # holds the session's id, in every process that the session starts

# No question may hold up a sandboxed start, and what these ones guard against stays inside.
_NO_QUESTIONS = {
    "skipDangerousModePermissionPrompt": True,
    "enableAllProjectMcpServers": True,
    "skipWebFetchPreflight": True,  # it would ask a host that the sandbox can't reach
}


def start(settings: Config, session: Session) -> list[str]:
    """Start Claude Code, in its conversation if it has one, in a window without the focus. Returns any notes."""
    registration = linked.validate(session)
    with locks.held(session.files.starting):
        if locks.is_held(session.files.alive):
            raise Taken(f"{session.name} already has a window", f"go to it: ccmux attach {session.name}")
        env = backends.environment(settings, session.llm, environment(session))
        plan, tmux = _plan(settings, session), Tmux()
        _write_settings(settings, session, env)
        plan, notes = _enclosed(settings, session, plan, registration) if session.sandboxed else (plan, [])
        # The launcher and the popups start in the tmux server's environment, where an empty entry in
        # LD_LIBRARY_PATH or PATH stands for this folder.
        folder = session.repo if session.sandboxed else session.worktree
        with env_pipe.offering(session.files.folder) as (pipe, send):
            launcher = [*paths.module_command("ccmux.agents.launcher"), str(pipe)]
            window = windows.open_window(tmux, session.name, folder, launcher)
            send({**plan._replace(window=window)._asdict(), "env": env}, lambda: windows.is_running(tmux, window))
    return notes


def check_sandbox(settings: Config, llm: str = "claude") -> None:
    """Really start a sandbox. If none can be applied, raises `box.Unavailable` with the cause and the fix."""
    from ccmux.isolation import sandbox

    sandbox.check(settings, backends.environment(settings, llm, os.environ))


def claude_dir(session: Session) -> Path:
    """Where the session's Claude Code keeps its registry and transcripts."""
    return session.files.claude if session.sandboxed else folders.config_dir()


def abort(session: Session) -> None:
    """End a launcher that has only just started."""
    if window := status.read(session).window:
        os.kill(window.launcher, signal.SIGHUP)


def environment(session: Session) -> dict[str, str]:
    """The caller's environment, as the session's agent and its setup and teardown commands get it."""
    env = {name: value for name, value in program.environment(os.environ).items() if name not in REPOSITORY_VARIABLES}
    for name in ("CCMUX_DIR", "CCMUX_WORKTREE_BASE", "CLAUDE_CONFIG_DIR"):
        if env.get(name):  # a relative one would mean another folder in the worktree
            env[name] = str(paths.expand(env[name]))
    if session.sandboxed:
        env |= hardening.search_paths(env)
    return env | {
        MARKER: session.id,
        "CCMUX_SESSION": session.name,
        "CCMUX_WORKTREE": str(session.worktree),
        "CCMUX_PORT": str(session.port),
        "PWD": str(session.worktree),
    }


def shell_command(session: Session, command: str) -> list[str]:
    """How to run one of the project's commands for this session, in its worktree."""
    return [*(box.prefix(session.files, "command") if session.sandboxed else ()), "/bin/sh", "-c", command]


def _write_settings(settings: Config, session: Session, env: dict[str, str]) -> None:
    guard = guard_policy.install(settings, session)
    reporter = [*paths.hook_command("event.py"), str(session.files.events)]
    files.private_folder(session.files.inbox)
    reminder = [*paths.hook_command("task_state.py"), str(session.files.task)] if session.run else []
    if session.sandboxed:  # it can read this file, so no credential and nothing of the caller's environment goes in
        env, overrides = {}, _NO_QUESTIONS
    else:
        overrides = backends.overrides(settings, session.llm)
    written = claude_settings.for_session(guard, reporter, env, after_compaction=reminder, overrides=overrides)
    files.write(session.files.settings, json.dumps(written, indent=2))


def _plan(settings: Config, session: Session) -> Plan:
    project = projects.options(settings, session.repo)
    arguments = [*backends.arguments(settings, session.llm), *session.claude_args]
    return Plan(
        session_id=session.id,
        name=session.name,
        folder=str(session.files.folder),
        worktree=str(session.worktree),
        window="",
        setup=[(command, shell_command(session, command)) for command in config_schema.commands(project.setup)],
        panes=msgspec.to_builtins(project.panes),
        claude=[program.find(), *arguments, "--settings", str(session.files.settings)],
        claude_dir=str(claude_dir(session)),
        conversation=session.first_conversation,
        forked_from=session.forked_from,
        run=[*paths.module_command("ccmux.runs.runner"), session.id] if session.run else None,
        icons=msgspec.to_builtins(settings.tmux.icons),
        notify=msgspec.to_builtins(settings.notify),
        key=settings.tmux.key,
    )


def _enclosed(settings: Config, session: Session, plan: Plan, registration: Path) -> tuple[Plan, list[str]]:
    """The plan, with the agent and the panes in the session's sandbox, and what to tell the user."""
    from ccmux.isolation import sandbox

    if session.phase != "creating":  # `create` has just done it
        check_sandbox(settings, session.llm)
    claude, notes = sandbox.prepare(settings, session, registration)
    enclosed = plan._replace(
        claude=[*box.prefix(session.files, "agent"), claude, *plan.claude[1:]],
        panes=[pane | {"wrapper": box.prefix(session.files, "command")} for pane in plan.panes],
        forked_from=plan.forked_from and sandbox.lend_conversation(session, plan.forked_from),
    )
    return enclosed, notes
