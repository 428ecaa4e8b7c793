"""Proof that Claude Code runs ccmux's hooks, and so the guard: before it starts, and for as long as it works.

An administrator's policy can switch them off, and can come from a server, so Claude Code itself is tried.
"""

import fcntl
import os
import re
import subprocess
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ccmux import paths
from ccmux.agents.plan import Plan
from ccmux.claude import events, folders, program
from ccmux.errors import CcmuxError
from ccmux.paths import SessionFiles
from ccmux.system import files, locks, log

_OR_ALLOW = "or go on with no guard: ccmux config set guard.allowUnguarded true"
# With one of these, glibc prints ahead of the hook or instead of it, and Claude Code takes that for consent. An empty
# value counts too, so the session's own settings can't undo them as they do the other variables of the loader.
# The last says where the hook's standard library is; an empty one breaks the agent's virtualenvs on macOS.
_SILENCERS = ("LD_TRACE_LOADED_OBJECTS", "LD_SHOW_AUXV", "__PYVENV_LAUNCHER__")
_MAX_SETTINGS = 4_000_000
_SILENCE_SECONDS = 15
_TRIAL_SECONDS = 15
_FRESH_SECONDS = 10


class Unguarded(CcmuxError):
    pass


class NoHooks(Unguarded):
    def __init__(self) -> None:
        super().__init__(
            "no guard: Claude Code runs none of ccmux's hooks",
            "ask your administrator about the managed settings allowManagedHooksOnly,\n"
            f"  disableAllHooks and strictPluginOnlyCustomization,\n  {_OR_ALLOW}",
        )


def check_settings(settings_files: Iterable[Path], sandboxed_in: Path | None) -> None:
    for path in filter(os.path.isfile, [*settings_files, *folders.policy_files()]):
        if sandboxed_in and not path.resolve().is_relative_to(sandboxed_in):
            continue  # a sandbox sees no other settings, and its links are not followed out
        with log.suppress(OSError), files.open_untrusted(path.resolve()) as file:
            content = file.read(_MAX_SETTINGS).decode(errors="replace")
            content = re.sub(r"\\u([0-9a-fA-F]{4})", lambda match: chr(int(match[1], 16)), content)
            for name in _SILENCERS:
                if f'"{name}"' in content:
                    problem = f"{paths.tilde(path)} sets {name}, which would switch the guard off"
                    raise Unguarded(problem, f"remove it,\n  {_OR_ALLOW}")


def is_optional() -> bool:
    """Read afresh, so that Enter in a stopped window follows the advice that was given there."""
    from ccmux import config  # a launcher seldom needs it

    with log.suppress(CcmuxError, OSError):
        return config.load().guard.allow_unguarded
    return False


def lack(where: SessionFiles, why: Unguarded) -> None:
    """Raise, unless the user lets agents work unguarded. Then mark the session."""
    if not is_optional():
        raise why
    if not where.unguarded.exists():
        files.write(where.unguarded, why.problem)


def trial(where: SessionFiles, claude: Sequence[str], conversation: Sequence[str] = ()) -> list[str]:
    """The agent's own command, made to exit after its SessionStart hook, which reports to a log of its own."""
    own = {str(where.settings): str(where.trial_settings)}
    return [*(own.get(word, word) for word in claude), *program.TRIAL, *conversation]


def try_quietly(where: SessionFiles, claude: Sequence[str]) -> None:
    subprocess.run(
        trial(where, claude),
        cwd=where.given,
        env=program.environment(os.environ),
        input=b"",
        capture_output=True,
        timeout=_TRIAL_SECONDS,
        check=True,
    )


def try_ahead(where: SessionFiles, claude: Sequence[str], folder: Path, env: Mapping[str, str]) -> None:
    """Begin the trial while the worktree is filled. If it proves nothing, the launcher makes its own."""
    files.write(where.tried, repr(_stamps(folders.policy_files())))
    with where.tried.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # the trial inherits it, and holds it until it ends
        process = subprocess.Popen(
            trial(where, claude),
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )
    threading.Thread(target=process.wait, daemon=True).start()


class HookCheck:
    """For one start of Claude Code. Its methods raise `Unguarded`, or, where that is allowed, mark the session."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._files = plan, SessionFiles(Path(plan.folder))
        self._settings_files = list(map(Path, plan.settings_files))
        self._silent_since = 0.0
        self._trial_events = events.Follower(self._files.trial_events)
        self._policy_files = folders.policy_files()
        self._stamps, self._policy = _stamps(self._settings_files), _stamps(self._policy_files)
        self._files.unguarded.unlink(missing_ok=True)
        self._check_settings()

    def was_tried_ahead(self) -> bool:
        """Whether `try_ahead` has passed just now, and under this policy. It counts for one start."""
        where = self._files
        if not where.tried.exists():
            return False

        def has_reported() -> bool:
            return where.trial_events.exists() and where.trial_events.stat().st_size > 0

        deadline = where.tried.stat().st_mtime + _FRESH_SECONDS
        while time.time() < deadline and locks.is_held(where.tried) and not has_reported():
            time.sleep(0.005)
        has_passed = time.time() < deadline and has_reported() and where.tried.read_text() == repr(self._policy)
        where.tried.unlink()
        self._trial_events.read()  # its report must not vouch for a later trial
        return has_passed

    def judge_trial(self) -> None:
        if not self._trial_events.read():
            lack(self._files, NoHooks())

    def follow(self) -> None:
        """Claude Code takes up a changed settings file or policy as it works."""
        if (stamps := _stamps(self._settings_files)) != self._stamps:
            self._stamps = stamps
            self._check_settings()
        if any(os.access(folder, os.F_OK) for folder in folders.MANAGED):  # only there can the list grow
            self._policy_files = folders.policy_files()
        if (policy := _stamps(self._policy_files)) != self._policy:
            self._policy = policy
            self._check_settings()
            with log.suppress(OSError, subprocess.SubprocessError):  # a trial that breaks tells nothing new
                try_quietly(self._files, self._plan.claude)
                self.judge_trial()

    def note_silence(self) -> None:
        """The agent is past its dialogs and no hook has run yet. It may have a policy that the trial had not."""
        self._silent_since = self._silent_since or time.monotonic()
        if time.monotonic() - self._silent_since > _SILENCE_SECONDS and not self._files.unguarded.exists():
            lack(self._files, NoHooks())

    def _check_settings(self) -> None:
        try:
            check_settings(self._settings_files, Path(self._plan.worktree) if self._plan.sandboxed else None)
        except Unguarded as why:
            lack(self._files, why)


def _stamps(watched: Iterable[Path]) -> list[tuple[int, int, int]]:
    found = []
    for path in (one for one in watched if os.access(one, os.F_OK)):  # most are missing, and an exception is slow
        try:
            status = path.stat()
        except OSError:
            continue
        found.append((status.st_ino, status.st_ctime_ns, status.st_size))
    return found
