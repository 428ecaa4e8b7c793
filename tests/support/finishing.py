"""Sessions without windows, for the tests of merging, closing and reopening, which mostly need none."""

import contextlib
import dataclasses
import os
import stat
import sys
import traceback
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from ccmux import config, state, trash
from ccmux.agents import start, status
from ccmux.reporter import Reporter
from ccmux.sessions import ending, projects, store
from ccmux.sessions.lifecycle import Intent, Phase, State
from ccmux.system import locks
from ccmux.workflows import close, create, merge, reopen
from ccmux.worktrees import archive
from tests.support.lab import put

_READING = {"config", "diff", "diff-index", "diff-tree", "for-each-ref", "log", "ls-files", "ls-tree", "merge-base"}
_READING |= {"rev-list", "rev-parse", "status", "--porcelain"}


def quiet():
    return Reporter()


def amend(session, **fields):
    return store.update(session, lambda now: dataclasses.replace(now, **fields))


def half_made(session, phase=Phase.CREATING):
    """As if its creator had died before the launcher started."""
    return amend(session, phase=phase, intent=Intent.CREATE)


def make(repo, name="a", **asked):
    settings = config.load()
    no_window = mock.patch.object(start, "window", lambda _: contextlib.nullcontext(lambda *_: None))
    with no_window, mock.patch.object(start, "bind_key"), mock.patch.object(start, "try_ahead"):
        return create.create(settings, create.Request(name, projects.find(settings, str(repo)), **asked), quiet())


def shut(session, **options):
    """Close it, and return what the user is told."""
    close.close(config.load(), session, reporter := Reporter(), **options)
    return "\n".join(reporter.take_notes())


def bring_back(name="a", new_name=None):
    with mock.patch.object(start, "start"):
        session = reopen.reopen(config.load(), ending.find(name), reporter := Reporter(), name=new_name)
    return SimpleNamespace(session=session, notes=reporter.take_notes())


def land_all(sessions, keep=False, reporter=None, **options):
    reporter = reporter or Reporter()
    outcomes = merge.merge(config.load(), sessions, reporter, merge.Options(**options))
    for outcome in outcomes:
        if outcome.result == "merged" and not keep:
            merge.close_after(config.load(), outcome, reporter)
    return outcomes


def land(session, **options):
    [outcome] = land_all([session], reporter=(reporter := Reporter()), **options)
    if outcome.error:
        raise outcome.error
    return SimpleNamespace(**vars(outcome), notes=reporter.take_notes())


def saved_files(session):
    top = trash.get(session.id).folder / archive.FILES
    return sorted(str(path.relative_to(top)) for path in top.rglob("*") if not path.is_dir())


def phase(session):
    return store.get(session.id).phase


@contextlib.contextmanager
def agent_is(session, state, detail=""):
    """What the launcher publishes, without a launcher."""
    window = status.Window("/nonexistent", "@0", "%0", os.getpid())
    status.write(session.files, status.Status(State(state), detail, 0, [session.first_conversation], window))
    with locks.held(session.files.alive):
        yield


def files_in(top):
    """Each path below a folder, with its mode and content."""
    found = {}
    for folder, folders, names in os.walk(top):
        for path in (Path(folder, name) for name in folders + names):
            mode = path.lstat().st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else path.read_bytes() if stat.S_ISREG(mode) else None
            found[str(path.relative_to(top))] = (oct(mode), content)
    return found


def state_of(lab, worktree):
    """The files, index and HEAD."""
    found = {path: about for path, about in files_in(worktree).items() if ".git" not in Path(path).parts}
    asked = "git ls-files -sv; git status --porcelain=v2 --branch -uall; git diff --cached --binary | cksum"
    return found, lab.run("sh", "-ec", asked, cwd=worktree).stdout


def collect_garbage(lab, repo):
    lab.git(repo, "reflog", "expire", "--expire=now", "--all")
    lab.git(repo, "gc", "--quiet", "--prune=now")


def messy(lab, worktree):
    """A commit, and a staged, an unstaged, an untracked and an ignored file."""
    lab.commit(worktree, "committed.txt")
    put(worktree / "README.md", "staged only\n")
    lab.git(worktree, "add", "README.md")
    put(worktree / "README.md", "unstaged\n")
    put(worktree / "new/untracked.sh", "untracked\n").chmod(0o750)
    put(worktree / ".env", "IGNORED=1\n").chmod(0o600)


def _changes_nothing(event, arguments):
    if event == "subprocess.Popen":
        return not _READING.isdisjoint(arguments[1])
    if event == "sqlite3.connect":
        return any(frame.f_code is state.query.__code__ for frame, _ in traceback.walk_stack(None))
    return event in ("os.remove", "os.rmdir") and not os.path.lexists(arguments[0])


def killed_at(step, action):
    """Run the action in a child that dies, as by kill -9, just before its Nth change to the world.

    Returns whether it died. Steps are git commands, renames, links, deletions and connections to a database, less
    those that only read. Of a row of links or deletions, the first two stand for all.
    """
    counted = ("subprocess.Popen", "os.rename", "os.link", "os.remove", "os.rmdir", "sqlite3.connect")
    taken = []

    def count(event, arguments):
        if event not in counted or _changes_nothing(event, arguments):
            return
        if event in ("os.link", "os.remove", "os.rmdir") and taken[-2:] == [event, event]:
            return
        if len(taken) == step:
            os._exit(9)
        taken.append(event)

    if not (child := os.fork()):
        try:
            sys.addaudithook(count)
            action()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, 9), "the action failed by itself"
    return code == 9


def on_a_small_disk(lab, folder, script, size="1m"):
    """Run a shell script in a mount namespace of its own, with a small file system on the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    mounted = f'mount -t tmpfs -o size={size} tmpfs "$0"\n{script}'
    return lab.run("unshare", "--map-root-user", "--mount", "sh", "-ec", mounted, folder)
