"""Sandboxed sessions for tests."""

import contextlib
import os
import sys
from pathlib import Path
from unittest import mock

from click.testing import CliRunner

from ccmux import config, isolation
from ccmux.agents import start
from ccmux.cli import main
from ccmux.isolation import sandbox
from ccmux.reporter import Reporter
from ccmux.sandbox import box, bubblewrap
from ccmux.sessions import projects
from ccmux.workflows import create
from ccmux.worktrees import linked
from tests.support.lab import CHECKOUT, PASSES_CHECKS, TOOLS

NOBODY = 65534
KEY = "made-up-key-that-must-stay-outside"
# The lab's own stand-in keeps a log, which a sandbox can't reach.
STAND_IN = f"{PASSES_CHECKS}echo started\nexec sleep 900\n"


def become_ordinary(lab):
    """From now on, what the lab runs is not root's. Returns the uid."""
    if os.getuid():
        return os.getuid()
    # A folder that only root may enter is replaced, in a mount namespace of our own, by the parts of it that we need.
    needed = sorted({Path(path).resolve() for path in (sys.base_prefix, sys.prefix, CHECKOUT, TOOLS)})
    shut = {path: [above for above in path.parents if not above.stat().st_mode & 0o001] for path in needed}
    prefix = ["bwrap", "--dev-bind", "/", "/"]
    for folder in {above[-1] for above in shut.values() if above}:
        prefix += ["--tmpfs", folder]
    for path in (path for path in needed if shut[path]):
        prefix += ["--dir", path, "--ro-bind", path, path]
    prefix += ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    lab.run("chown", "-R", "-h", f"{NOBODY}:{NOBODY}", lab.root)
    run = lab.run
    lab.run = lambda *argv, **options: run(*prefix, *argv, **options)
    return NOBODY


def in_process(line, folder):
    """All that a ccmux command prints, without the cost of a new Python. It must succeed."""
    with contextlib.chdir(folder):
        done = CliRunner().invoke(main.ccmux, line, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


class Agreeing(Reporter):
    def confirm(self, question, detail=""):
        return True


class Boxed:
    """A sandboxed session with no window, in whose sandbox a test plays the agent, with no guard in the way."""

    def __init__(self, lab, repo, name="a", **request):
        self.lab, self.repo = lab, repo
        settings = config.load()
        asked = create.Request(name, projects.find(settings, str(repo)), sandboxed=True, **request)
        with mock.patch.object(start, "window", self.no_window), mock.patch.object(sandbox, "check"):
            self.session = create.create(settings, asked, Agreeing())
        self.worktree = self.session.worktree

    @contextlib.contextmanager
    def no_window(self, session):
        yield lambda settings, reporter: self.prepare(settings, session, reporter)

    @staticmethod
    def prepare(settings, session, reporter=None):
        isolation.of(session).prepare(settings, linked.validate(session), reporter or Agreeing())

    def command(self, script, role="command"):
        return [*box.prefix(self.session.files, role), "/bin/sh", "-ec", script]

    def run(self, script, role="command", **options):
        """Through the wrapper, which serves the proxy and carries commits."""
        return self.lab.run(*self.command(script, role), **options)

    def unwatched(self, script, **options):
        """As if the wrapper had been killed before it could carry anything."""
        line = bubblewrap.for_work(box.load(self.session.files), {})
        return self.lab.run(*line, "/bin/sh", "-ec", script, **options).stdout.strip()

    def commit(self, name, text="agent"):
        return self.unwatched(f"echo {text} > {name}; git add {name}; git commit -qm 'Add {name}'; git rev-parse HEAD")

    def collect(self, **options):
        isolation.of(self.session).collect(reporter := Reporter(), **options)
        return reporter.take_notes()

    def tip(self):
        return self.lab.git(self.repo, "rev-parse", self.session.branch)

    def status(self):
        return self.lab.git(self.worktree, "status", "--porcelain")
