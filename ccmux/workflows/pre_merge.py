"""Running `preMerge` on a commit, in a checkout that is kept for that.

The repository has no record of the checkout, so it is in no list of worktrees and can be deleted at any time. A project
has two, so that what a sandbox has left behind is never run outside one.
"""

import contextlib
import dataclasses
import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ccmux import config, config_schema, isolation
from ccmux.agents import environment, project_commands, start
from ccmux.checkpoints.artifacts import made_by_tool
from ccmux.checkpoints.subpaths import overlaps
from ccmux.config_schema import Config
from ccmux.history import masked
from ccmux.isolation.sandbox import Sandbox
from ccmux.reporter import Reporter
from ccmux.sessions import ports, project_file, projects, store
from ccmux.sessions.lifecycle import Phase
from ccmux.sessions.projects import Project
from ccmux.sessions.record import Session
from ccmux.system import files, locks, processes, trees
from ccmux.system.git import Git
from ccmux.system.loose_json import parse_object
from ccmux.worktrees import furnishing, linked

FOLDER = "_landing"

_TESTING = "CCMUX_TESTING"  # marks what a test starts, which must not outlive it
_TAIL_LINES, _TAIL_CHARACTERS = 60, 8000
# When one of these changes, the checkout is set up anew.
_MANIFEST = re.compile(
    r"(.*/)?(.*[.-]lock(b|file|\.json|\.yaml)?|npm-shrinkwrap\.json|package\.json|pnpm-workspace\.yaml|pyproject\.toml"
    r"|setup\.(py|cfg)|(requirements|constraints)(/?[^/]*)\.(txt|in)|environment\.ya?ml|Pipfile|Gemfile|composer\.json"
    r"|mix\.exs|go\.(mod|sum)|Cargo\.toml|Makefile|[Jj]ustfile|\.tool-versions|\.gitmodules|.*\.prisma)"
)


class Failure(NamedTuple):
    kind: str  # preMerge or setup
    command: str
    code: int
    output: str  # its end, masked
    log: Path

    def __str__(self) -> str:
        return f"the {self.kind} command exited with status {self.code}: {self.command}"


def stand_in(project: Project, session_id: str, name: str, sandboxed: bool) -> Session:
    """A record that is never stored, for the git work and the commands that take one."""
    return Session(
        id=session_id,
        phase=Phase.CLOSED,
        name=name,
        project=project.name,
        repo=project.repo,
        git_dir=project.git_dir,
        worktree=project.repo,
        branch="",
        owns_branch=False,
        base="",
        target=None,
        port=0,
        first_conversation="",
        created_at=0,
        sandboxed=sandboxed,
    )


@contextlib.contextmanager
def turn(settings: Config, project: Project, reporter: Reporter) -> Iterator["Tester"]:
    """A project's merges and comparisons take turns."""
    lock = projects.lock(project.git_dir).with_suffix(".landing")
    if locks.is_held(lock):
        reporter.progress(f"Waiting for another merge in {project.name}…")
    with locks.held(lock):
        yield Tester(settings, project, reporter)


class Tester:
    def __init__(self, settings: Config, project: Project, reporter: Reporter) -> None:
        self._settings, self._project, self._reporter = settings, project, reporter
        self._options = project_file.effective(settings, project.repo, reporter)
        self.commands = config_schema.commands(self._options.pre_merge)

    def test(self, commit: str, sessions: Sequence[Session], *, sandboxed: bool) -> Failure | None:
        """The sessions are those whose work is in the commit. Their worktrees lend dependencies and submodules."""
        if not self.commands:
            return None
        place = self._place(sandboxed)
        log = (sessions[-1] if sessions else place).files.folder / "pre-merge.log"
        _end_strays(place)  # of a merge that was killed
        try:
            if failure := self._prepare(place, commit, sessions, log):
                return failure
            named = dataclasses.replace(place, name=sessions[-1].name) if sessions else place
            return _run(named, "preMerge", self.commands, log, {_TESTING: place.id})
        finally:
            _end_strays(place)

    def _place(self, sandboxed: bool) -> Session:
        """The checkout, as a record: the project's commands run in it as in a session."""
        project = self._project
        key = projects.lock(project.git_dir).name[:8] + "-sandbox" * sandboxed
        shelf = config.worktree_base(self._settings, project.repo) / FOLDER
        if shelf.is_relative_to(project.repo):
            files.write(shelf / ".gitignore", "*\n", 0o644)
        with store.claiming() as claim:
            port = ports.reserve(key, self._settings.ports, {other.port for other in claim.others})
        checkout = shelf / f"{projects.folder_name(project.name)}-{key}"
        record = stand_in(project, f"landing-{key}", FOLDER, sandboxed)
        return dataclasses.replace(record, phase=Phase.OPEN, worktree=checkout, port=port)

    def _prepare(self, place: Session, commit: str, sessions: Sequence[Session], log: Path) -> Failure | None:
        sources, file = furnishing.sources(place.repo), place.files.folder / "checkout.json"
        needs = self._needs(place, commit, sources)
        state = parse_object(file.read_bytes()) if file.exists() else {}
        lenders = [one.worktree for one in sessions if not one.sandboxed and one.worktree.is_dir()]
        origins, git_at = [*sources, *map(furnishing.Source.at, lenders)], isolation.of(place).git_at
        if state.get("needs") == needs and (place.worktree / ".git").exists():
            self._check_out(place, commit, state["kept"])
            furnishing.add_dependencies(place, git_at(place.worktree), origins, self._reporter)
            return None
        self._reporter.progress("Setting up the checkout for tests…")
        if file.exists() and place.worktree.is_dir():
            _run(place, "teardown", config_schema.commands(self._options.teardown), log)
        processes.end(processes.marked(environment.MARKER, place.id, place.worktree))
        files.write(file, "{}")
        for folder in (place.worktree, _admin_dir(place)):
            trees.remove(folder)
        git = self._check_out(place, commit, [])
        furnishing.furnish(place, git_at(place.worktree), origins, self._reporter)
        if failure := _run(place, "setup", start.setup(self._settings, place), log):
            return failure
        files.write(file, json.dumps({"needs": needs, "kept": _untracked(git)}))
        return None

    def _needs(self, place: Session, commit: str, sources: list[furnishing.Source]) -> str:
        """A digest of all that the set-up depends on, as far as that can be told."""
        setup = config_schema.commands(self._options.setup)
        named = {os.path.normpath(word) for command in setup for word in re.findall(r"[\w./-]+", command)}
        listing = isolation.of(place).git_at(place.repo).entries("ls-tree", "-r", "-z", "--full-tree", commit)
        tracked = [
            entry
            for entry in listing
            if entry.startswith("160000") or (path := entry.partition("\t")[2]) in named or _MANIFEST.fullmatch(path)
        ]
        own = [source.folder / name for source in sources for name in (*source.included, *source.env_files)]
        # A package manager notes each install in a dot file there.
        modules = (source.folder / name for source in sources for name in source.modules)
        own += sorted(path for folder in modules for path in folder.glob(".*") if path.is_file())
        stamps = [(str(path), path.lstat().st_mtime_ns) for path in own]
        parts = [str(place.worktree), place.port, setup, projects.answers(place.repo), tracked, stamps]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()

    def _check_out(self, place: Session, commit: str, kept: list[str]) -> Git:
        admin_dir = _admin_dir(place)
        linked.set_up_unregistered(place, admin_dir, place.worktree, commit)
        (admin_dir / "index.lock").unlink(missing_ok=True)
        git = isolation.of(place).git_at(place.worktree)
        git = git.with_options(f"--git-dir={admin_dir}", f"--work-tree={place.worktree}")
        git.run("read-tree", "--reset", "-u", "--no-recurse-submodules", commit)
        for name in _untracked(git):
            if _is_stale(place.worktree, name, kept):
                trees.remove(place.worktree / name)
        if place.sandboxed:
            Sandbox(place).prepare_detached(self._settings, admin_dir, commit)
        return git


def _admin_dir(place: Session) -> Path:
    return place.files.folder / "git"


def _untracked(git: Git) -> list[str]:
    """Ignored ones too. A folder with nothing tracked in it is one entry, which ends in a slash."""
    return git.entries("ls-files", "-z", "--others", "--directory")


def _is_stale(top: Path, name: str, kept: list[str]) -> bool:
    """What an earlier test wrote could make this one pass. Tools' caches stay, but Python's goes by whole seconds."""
    path = top / name
    if path.name == "__pycache__":
        return True
    is_kept = overlaps(name.rstrip("/"), (one.rstrip("/") for one in kept))
    return not is_kept and not (name.endswith("/") and made_by_tool(path))


def _end_strays(place: Session) -> None:
    processes.end(processes.marked(_TESTING, place.id, place.worktree))


def _run(
    place: Session, kind: str, commands: list[str], log: Path, env: dict[str, str] | None = None
) -> Failure | None:
    for command in commands:
        lines: list[str] = []
        if code := project_commands.run(place, command, lines.append, env):
            output = masked.whole("\n".join(lines[1:][-20_000:]))
            files.write(log, f"{output}\n")
            tail = "\n".join(output.rstrip().split("\n")[-_TAIL_LINES:])[-_TAIL_CHARACTERS:]
            return Failure(kind, command, code, tail, log)
    return None
