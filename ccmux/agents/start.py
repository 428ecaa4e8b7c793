"""Opening a session's window, and starting its agent there."""

import contextlib
import json
import os
import signal
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from ccmux import config_schema, isolation, paths
from ccmux.agents import checkpointing, env_pipe, environment, guard_policy, hook_check, keys, status, versions, windows
from ccmux.agents.plan import Plan
from ccmux.claude import backends, folders, program
from ccmux.claude import settings as claude_settings
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError, Taken
from ccmux.guard.places import SETTINGS_FILES
from ccmux.reporter import Reporter
from ccmux.sessions import project_file, projects
from ccmux.sessions.record import Session
from ccmux.system import files, locks
from ccmux.system.tmux import Tmux
from ccmux.worktrees import dependencies, linked


def start(settings: Config, session: Session, reporter: Reporter, tmux_session: str = "") -> None:
    """Start Claude Code, in its conversation if it has one, in a window without the focus."""
    versions.require(settings)
    linked.validate(session)
    with window(session, tmux_session) as launch:
        launch(settings, reporter)
    bind_key(settings, reporter)


def bind_key(settings: Config, reporter: Reporter) -> None:
    try:
        keys.install_unless_refused(Tmux(), settings.tmux.key, reporter)
    except CcmuxError as error:  # the agent matters more
        reporter.note(f"the menu has no key: {error}")


@contextlib.contextmanager
def window(session: Session, tmux_session: str = "") -> Iterator[Callable[[Config, Reporter], None]]:
    """Open the window, so that its launcher loads while the worktree is filled. The function starts the agent."""
    isolated, tmux = isolation.of(session), Tmux()
    with locks.held(session.files.starting), env_pipe.offering(session.files.folder) as (pipe, send):
        if locks.is_held(session.files.alive):
            raise Taken(f"{session.name} already has a window", f"go to it: ccmux attach {session.name}")
        python, *rest = paths.module_command("ccmux.agents.launcher")
        launcher = [python, "-Xno_debug_ranges", *rest, str(pipe)]  # a traceback's columns are not worth their memory
        # The launcher and the popups start in the tmux server's environment, where an empty entry in
        # LD_LIBRARY_PATH or PATH stands for this folder.
        opened = windows.open_window(tmux, session.name, isolated.safe_folder, launcher, tmux_session)

        def launch(settings: Config, reporter: Reporter) -> None:
            env = backends.environment(settings, session.llm, environment.of(session))
            write_settings(settings, session, env)
            plan = _plan(settings, session, opened, isolated.prepare(settings, linked.validate(session), reporter))
            session.files.name.unlink(missing_ok=True)
            send({**plan._asdict(), "env": env}, lambda: windows.is_running(tmux, opened))

        try:
            windows.mark(tmux, opened, session, isolated.safe_folder)
            yield launch
        except BaseException:
            tmux.maybe("kill-window", "-t", opened)
            raise


def try_ahead(settings: Config, session: Session) -> None:
    """Begin the proof that the guard runs, from the main checkout. A sandbox can't be made before its worktree."""
    if not session.run and isolation.of(session).trusted:
        env = backends.environment(settings, session.llm, environment.of(session))
        _write_trial_settings(settings, session, env)
        claude = [program.find(), *_arguments(settings, session)]
        hook_check.try_ahead(session.files, claude, session.repo, env | {"PWD": str(session.repo)})


def follow_rename(session: Session) -> None:
    """Tell the guard, the launcher and the window of a new name and branch."""
    guard_policy.follow_rename(session)
    files.write(session.files.name, session.name)
    if live := status.read(session).window:
        Tmux(live.socket).maybe("rename-window", "-t", live.pane, "--", session.name)


def setup(settings: Config, session: Session) -> list[str]:
    """The project's setup commands, or else the installs that the user has accepted and the worktree needs."""
    commands = config_schema.commands(project_file.effective(settings, session.repo).setup)
    if commands or not isolation.of(session).trusted:
        return commands
    return dependencies.accepted(projects.answers(session.repo), session.worktree)


def abort(session: Session) -> None:
    """End a launcher that has only just started."""
    if window := status.read(session).window:
        os.kill(window.launcher, signal.SIGHUP)


def write_settings(settings: Config, session: Session, env: dict[str, str]) -> None:
    if not settings.guard.allow_unguarded:
        hook_check.check_settings(_settings_files(session), None if isolation.of(session).trusted else session.worktree)
    guard = guard_policy.install(settings, session)
    events = [*paths.hook_command("event.py"), str(session.files.events), str(session.files.given)]
    requests = [*paths.hook_command("request.py"), str(session.files.folder)]
    reminder = [*paths.hook_command("task_state.py"), str(session.files.task)] if session.run else []
    shown, overrides = isolation.of(session).claude_settings(settings, env)
    written = claude_settings.for_session(guard, events, requests, shown, overrides, reminder)
    files.write(session.files.settings, json.dumps(written, indent=2))
    _write_trial_settings(settings, session, env)


def _write_trial_settings(settings: Config, session: Session, env: dict[str, str]) -> None:
    files.private_folder(session.files.inbox)
    trial = claude_settings.for_trial(session.files.trial_events, *isolation.of(session).claude_settings(settings, env))
    files.write(session.files.trial_settings, json.dumps(trial, indent=2))


def _settings_files(session: Session) -> list[Path]:
    starts = dict.fromkeys((session.worktree, session.worktree / session.subfolder, session.repo))
    return [*(folder / name for folder in starts for name in SETTINGS_FILES), folders.config_dir() / "settings.json"]


def _plan(settings: Config, session: Session, window: str, claude: str) -> Plan:
    project, isolated = project_file.effective(settings, session.repo), isolation.of(session)
    return Plan(
        name=session.name,
        folder=str(session.files.folder),
        worktree=str(session.worktree),
        window=window,
        setup=[
            (command, environment.shell_command(session, command))
            for command in ([] if session.adopted else setup(settings, session))
        ],
        panes=[msgspec.to_builtins(pane) | {"wrapper": isolated.prefix("command")} for pane in project.panes],
        claude=[*isolated.prefix("agent"), *_into_subfolder(session), claude, *_arguments(settings, session)],
        claude_dir=str(isolated.claude_dir),
        settings_files=list(map(str, _settings_files(session))),
        sandboxed=not isolated.trusted,
        conversation=session.first_conversation,
        forked_from=session.forked_from and isolated.lend(session.forked_from),
        run=[*paths.module_command(), "__run", session.id] if session.run else None,
        time_limit=session.run.timeout_seconds if session.run else None,
        checkpoints=checkpointing.source_of(settings, session),
        icons=msgspec.to_builtins(settings.tmux.icons),
        notify=msgspec.to_builtins(settings.notify),
    )


def _arguments(settings: Config, session: Session) -> list[str]:
    return [*backends.arguments(settings, session.llm), *session.claude_args, "--settings", str(session.files.settings)]


def _into_subfolder(session: Session) -> list[str]:
    """By a shell, which works inside a sandbox too. The branch may lack the folder."""
    folder = session.worktree / session.subfolder
    if not session.subfolder or not folder.is_dir() or folder.resolve() != folder:
        return []
    return ["/bin/sh", "-c", 'cd -- "$0"; exec "$@"', str(folder)]
