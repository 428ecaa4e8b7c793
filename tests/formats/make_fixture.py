"""Stores a home with all that this checkout keeps, for a format that is about to be released.

Usage: python -m tests.formats.make_fixture
"""

import contextlib
import io
import json
import os
import sys
import tarfile
from pathlib import Path
from unittest import mock

from ccmux import config, state
from ccmux.audit import dismissals
from ccmux.server import deliveries, github
from ccmux.sessions import project_file, projects
from ccmux.workflows import review
from tests.support import history, releases
from tests.support.checkpoints import Played
from tests.support.lab import CHECKOUT, Lab, put, wait_for


def fill(lab):
    repo = lab.make_repo()
    lab.configure(defaultProject="app", projects={"app": {"path": str(repo), "merge": "squash"}})
    lab.commit(repo, ".ccmux.json", json.dumps({"preMerge": "touch ~/tested"}))
    project_file.approve(repo, project_file.read(repo))

    for name in ("closed", "open"):
        played = Played(lab, repo, name)
        played.turn("echo 1 > committed; git add .; git commit -qm One; echo A=1 > .env", "first")
        played.turn("echo 2 > staged; git add .; echo A=2 > .env", "second")
        played.turn("echo 3 > unwanted", "third")
        played.rewind(files_only=True)
    with contextlib.closing(review.Review(played.session)) as notes:
        notes.load(review.ALL)
        notes.comment(review.Comment("staged", "Why two?"))
        notes.mark(notes.files[0], True)
    lab.ccmux("guard", "allow", "open", "--rule", "hard-reset")
    lab.ccmux("close", "-f", "closed")

    for attempt in lab.json("new", "try", "-d", "-n", "2", "--prompt", "Try it", cwd=repo):
        lab.launch_of(attempt)
    lab.commit(attempt["worktree"], "tried")
    lab.ccmux("merge", attempt["name"])
    (lab.home / "tested").unlink()
    lab.ccmux("auto", "run", "-d", "--prompt", "Go on", "--budget", "3", cwd=repo)

    issue = github.Issue("acme/app", 7, "The login fails", "Since Monday.")
    deliveries.accept(settings := config.load(), [deliveries.Asked(issue, projects.find(settings, "app"), True)])
    dismissals.add(["0123456789ab"])
    put(lab.home / ".claude/memory/tabs.md", "Indent with tabs\n")
    lab.ccmux("memory", "rm", "tabs", "-y")
    expired = history.Transcript(history.user("Hello"), history.answer())
    lab.ccmux("cost")
    expired.path.unlink()
    lab.tmux("kill-server")
    wait_for(lambda: not lab.processes(), lab.command_lines)


def pack(lab, archive):
    for path in sorted(lab.home.rglob("*")):
        name = str(path.relative_to(lab.home))
        if name.startswith((".cache", ".ccmux/bytecode")) or path.suffix == ".sample":
            continue
        if not (path.is_file() or path.is_dir()):
            continue
        content = path.read_bytes() if path.is_file() else b""
        for place in (sys.base_prefix, sys.prefix, str(CHECKOUT)) if "/given/" in name else ():
            content = content.replace(place.encode(), b"/usr")
        entry = tarfile.TarInfo(name)
        entry.type, entry.mode = tarfile.REGTYPE if path.is_file() else tarfile.DIRTYPE, path.stat().st_mode
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))


if __name__ == "__main__":
    with Lab(root=releases.ROOT) as lab, mock.patch.dict(os.environ, lab.env, clear=True):
        fill(lab)
        with tarfile.open(Path(__file__).with_name(f"format-{state.VERSION}.tar.gz"), "w:gz") as archive:
            pack(lab, archive)
