"""Stores a home with all that a release keeps. Usage: python -m tests.formats.make_fixture COMMIT FILE.tar.gz"""

import io
import sys
import tarfile
from pathlib import Path

from tests.support.lab import Lab, put
from tests.support.releases import ROOT, install

PYTHON = """
import os, uuid
from unittest import mock
from ccmux import config
from ccmux.audit import dismissals
from ccmux.sessions import close, create, lookup, projects, start, store
from ccmux.sessions.finish import holding
settings = config.load()
project = projects.find(settings, "app")
def die(*_, **__):
    os._exit(0)
"""
STEPS = (
    "[store.save(create.queued(settings, create.Request(name, project))) for name in ('queued', 'cancelled')]",
    "close.close(settings, lookup.find('cancelled'), print)",
    "dismissals.add(['0123456789ab'])",
    "close.store.update = die; close.close(settings, lookup.find('closing'), print, force=True)",
    "start.start = die; create.create(settings, create.Request('half-made', project))",
)


def fill(lab):
    repo = lab.make_repo()
    lab.configure(defaultProject="app", projects={"app": {"path": str(repo)}}, n8n={"servePort": 9191})
    for name in ("open", "closed", "closing"):
        worktree = Path((session := lab.new(name, repo))["worktree"])
        lab.launch_of(session)
        lab.commit(worktree, "committed.txt", f"{name}\n")
        put(worktree / "staged.txt", f"{name}\n")
        lab.git(worktree, "add", "staged.txt")
        put(worktree / ".env", f"NAME={name}\n")
    lab.ccmux("auto", "run", "-d", "--prompt", "Go on", "--budget", "3", cwd=repo)
    lab.ccmux("guard", "allow", "open", "--rule", "hard-reset")
    lab.ccmux("close", "-f", "closed")
    put(lab.home / ".claude/memory/tabs.md", "Indent with tabs\n")
    lab.ccmux("memory", "rm", "tabs", "-y")
    for step in STEPS:
        lab.run(lab.bin / "python", "-c", PYTHON + step)


def main(commit, file):
    with Lab() as lab, tarfile.open(file, "w:gz") as archive:
        install(lab, commit)
        fill(lab)
        for path in sorted(lab.home.rglob("*")):
            name = str(path.relative_to(lab.home))
            if name.startswith((".cache", ".ccmux/bytecode")) or path.suffix == ".sample" or path.is_fifo():
                continue
            content = path.read_bytes().replace(bytes(lab.root), ROOT) if path.is_file() else b""
            for place in (sys.base_prefix, sys.prefix):
                content = content.replace(place.encode(), b"/usr") if "/given/" in name else content
            entry = tarfile.TarInfo(name)
            entry.type, entry.mode = tarfile.REGTYPE if path.is_file() else tarfile.DIRTYPE, path.stat().st_mode
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))


if __name__ == "__main__":
    main(*sys.argv[1:])
