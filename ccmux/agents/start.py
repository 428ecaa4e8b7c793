"""Opening the window of a session whose worktree is ready."""

import json
import os
import signal

import msgspec

from ccmux import config_schema, isolation, paths
from ccmux.agents import env_pipe, guard_policy, keys, status, versions, windows
from ccmux.agents.plan import Plan
from ccmux.claude import backends, program
from ccmux.claude import settings as claude_settings
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError, Taken
from ccmux.reporter import Reporter
from ccmux.sessions import projects
from ccmux.sessions.record import Session
from ccmux.system import files, locks
from ccmux.system.git import REPOSITORY_VARIABLES
from ccmux.system.tmux import Tmux
from ccmux.worktrees import linked

MARKER = "CCMUX_AGENT"  # holds the session's id, in every process that the session starts


def start(settings: Config, session: Session, reporter: Reporter) -> None:
    """Start Claude Code, in its conversation if it has one, in a window without the focus."""
    versions.require(settings)
    admin_dir, isolated = linked.validate(session), isolation.of(session)
    with locks.held(session.files.starting):
        if locks.is_held(session.files.alive):
            raise Taken(f"{session.name} already has a window", f"go to it: ccmux attach {session.name}")
        env, tmux = backends.environment(settings, session.llm, environment(session)), Tmux()
        _write_settings(settings, session, env)
        plan = _plan(settings, session, isolated.prepare(settings, admin_dir, reporter))
        with env_pipe.offering(session.files.folder) as (pipe, send):
            launcher = [*paths.module_command("ccmux.agents.launcher"), str(pipe)]
            # The launcher and the popups start in the tmux server's environment, where an empty entry in
            # LD_LIBRARY_PATH or PATH stands for this folder.
            window = windows.open_window(tmux, session.name, isolated.safe_folder, launcher)
            send({**plan._replace(window=window)._asdict(), "env": env}, lambda: windows.is_running(tmux, window))
    try:
        keys.install_unless_refused(tmux, settings.tmux.key, reporter)
    except CcmuxError as error:  # the agent matters more
        reporter.note(f"the menu has no key: {error}")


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
    return isolation.of(session).environment(env) | {
        MARKER: session.id,
        "CCMUX_SESSION": session.name,
        "CCMUX_WORKTREE": str(session.worktree),
        "CCMUX_PORT": str(session.port),
        "PWD": str(session.worktree),
    }


def shell_command(session: Session, command: str) -> list[str]:
    """How to run one of the project's commands for this session, in its worktree."""
    return [*isolation.of(session).prefix("command"), "/bin/sh", "-c", command]


def _write_settings(settings: Config, session: Session, env: dict[str, str]) -> None:
    guard = guard_policy.install(settings, session)
    events = [*paths.hook_command("event.py"), str(session.files.events)]
    files.private_folder(session.files.inbox)
    reminder = [*paths.hook_command("task_state.py"), str(session.files.task)] if session.run else []
    shown, overrides = isolation.of(session).claude_settings(settings, env)
    written = claude_settings.for_session(guard, events, shown, after_compaction=reminder, overrides=overrides)
    files.write(session.files.settings, json.dumps(written, indent=2))


def _plan(settings: Config, session: Session, claude: str) -> Plan:
    project, isolated = projects.options(settings, session.repo), isolation.of(session)
    arguments = [*backends.arguments(settings, session.llm), *session.claude_args]
    return Plan(
        session_id=session.id,
        name=session.name,
        folder=str(session.files.folder),
        worktree=str(session.worktree),
        window="",
        setup=[(command, shell_command(session, command)) for command in config_schema.commands(project.setup)],
        panes=[msgspec.to_builtins(pane) | {"wrapper": isolated.prefix("command")} for pane in project.panes],
        claude=[*isolated.prefix("agent"), claude, *arguments, "--settings", str(session.files.settings)],
        claude_dir=str(isolated.claude_dir),
        conversation=session.first_conversation,
        forked_from=session.forked_from and isolated.lend(session.forked_from),
        run=[*paths.module_command(), "__run", session.id] if session.run else None,
        time_limit=session.run.timeout_seconds if session.run else None,
        icons=msgspec.to_builtins(settings.tmux.icons),
        notify=msgspec.to_builtins(settings.notify),
    )
