"""Making a session, all or nothing."""

import contextlib
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ccmux import config, paths
from ccmux.agents import start
from ccmux.claude import program
from ccmux.config_schema import Config
from ccmux.errors import BadInput, CcmuxError, Taken
from ccmux.sessions import names, ports, projects, store
from ccmux.sessions.projects import Project
from ccmux.sessions.store import Session
from ccmux.system import files
from ccmux.system.git import Git
from ccmux.worktrees import branches, include, linked


@dataclass(frozen=True)
class Request:
    name: str
    project: Project
    prompt: str = ""
    base: str | None = None
    branch: str | None = None  # an existing one, instead of ccmux/NAME
    target: str | None = None  # instead of the branch that it starts from
    claude_args: Sequence[str] = ()
    llm: str | None = None
    sandboxed: bool = False
    run: dict[str, Any] | None = None
    forked_from: str | None = None
    id: str = field(default_factory=lambda: os.urandom(6).hex())


@dataclass(frozen=True)
class Created:
    session: Session
    notes: list[str]


def create(settings: Config, request: Request, prepare: Callable[[Session], None] | None = None) -> Created:
    """Make the branch, the worktree and the window. `prepare` may fill the worktree before anything starts in it."""
    _check(request)
    program.find()
    if request.sandboxed:
        start.check_sandbox(settings, _llm(settings, request))
    with projects.locked(request.project.git_dir) as lock:
        _clear_up_after_dead_creators(request.project)
        session, origin = _reserve(settings, request)
        with _undone_on_failure(session):
            _keep_out_of_status(session)
            linked.add(session, origin, lock)
            linked.validate(session)
            notes = [] if session.sandboxed else include.copy(session)
            if prepare:
                prepare(session)
            if request.prompt.strip():
                files.write(session.files.prompt, request.prompt)
            notes += start.start(settings, session)
        return Created(store.update(session, phase="open"), notes)


def queued(settings: Config, request: Request) -> Session:
    """The record that holds a name until `create` is given the same `id`. It has no commit and no ports yet."""
    origin = branches.Start(names.BRANCH_PREFIX + request.name, is_new=False, commit="", target=None)
    return _record(settings, request, "queued", origin, port=0)


def place(settings: Config, project: Project, name: str) -> Path:
    """Where the worktree of a session of this name goes."""
    return config.worktree_base(settings, project.repo) / projects.folder_name(project.name) / name


def clear_up(project: Project) -> list[Session]:
    """Undo the creations that were killed half way. Returns them."""
    with projects.locked(project.git_dir):
        return _clear_up_after_dead_creators(project)


def _check(request: Request) -> None:
    names.check(request.name)
    program.check_arguments(request.claude_args)
    program.check_prompt(request.prompt)
    if request.base and request.branch:
        raise BadInput(
            "--base and --branch don't go together", "--base starts a new branch; --branch uses one as it is"
        )


def _reserve(settings: Config, request: Request) -> tuple[Session, branches.Start]:
    git, worktree = Git(request.project.repo), place(settings, request.project, request.name)
    _check_place(request, worktree, store.sessions())
    origin = (
        branches.existing(git, request.branch) if request.branch else branches.fresh(git, request.name, request.base)
    )
    with store.claiming() as claim:
        if (queued_as := claim.get(request.id)) and queued_as.phase == "closed":
            raise CcmuxError(f"{request.name} was closed while it was queued")
        _check_place(request, worktree, claim.others)  # a project of the same name may have been quicker
        port = ports.free_block(settings.ports, {other.port for other in claim.others})
        session = _record(settings, request, "creating", origin, port)
        if linked.registration(session):  # undoing our failure would delete it, and it may hold commits
            raise Taken(
                f"git still lists a worktree at {paths.tilde(worktree)}, which is gone",
                f"choose another name, or run `git worktree prune` in {paths.tilde(session.repo)}",
            )
        return claim.save(replace(session, was_queued=bool(queued_as))), origin


def _record(settings: Config, request: Request, phase: store.Phase, origin: branches.Start, port: int) -> Session:
    project = request.project
    return Session(
        id=request.id,
        phase=phase,
        name=request.name,
        project=project.name,
        repo=project.repo,
        git_dir=project.git_dir,
        worktree=place(settings, project, request.name).resolve(),
        branch=origin.branch,
        owns_branch=origin.is_new,
        base=origin.commit,
        target=request.target or origin.target,
        port=port,
        first_conversation=str(uuid.uuid4()),
        created_at=time.time(),
        forked_from=request.forked_from,
        claude_args=list(request.claude_args),
        llm=_llm(settings, request),
        sandboxed=request.sandboxed,
        run=request.run,
    )


def _llm(settings: Config, request: Request) -> str:
    return request.llm or projects.options(settings, request.project.repo).default_llm


def _check_place(request: Request, worktree: Path, others: list[Session]) -> None:
    for other in others:
        if other.id == request.id and other.phase == "queued":
            continue
        if other.name == request.name and other.git_dir == request.project.git_dir:
            raise Taken(
                f"the session {other.name} already exists",
                f"choose another name, or go to it: ccmux attach {other.name}",
            )
        if other.worktree.is_relative_to(worktree) or worktree.is_relative_to(other.worktree):
            raise Taken(f"the worktree would overlap that of {other.label}", "choose another name")
    if linked.is_in_the_way(worktree):
        raise Taken(f"{paths.tilde(worktree)} already exists", "choose another name, or move it away")


def _keep_out_of_status(session: Session) -> None:
    """The worktrees lie inside the project if it is the home folder, or if worktreeBase says so."""
    shelf = session.shelf
    if shelf.is_relative_to(session.repo) and not any(shelf.glob("*")):
        files.write(shelf / ".gitignore", "*\n", 0o644)


@contextlib.contextmanager
def _undone_on_failure(session: Session) -> Iterator[None]:
    try:
        yield
    except BaseException:
        _undo(session)
        raise


def _clear_up_after_dead_creators(project: Project) -> list[Session]:
    """The caller holds the project's lock, so whoever was making these is gone."""
    dead = [session for session in store.half_made() if session.git_dir == project.git_dir]
    for session in dead:
        if _was_worked_in(session):
            store.update(session, phase="open")
        else:
            _undo(session)
    return dead


def _was_worked_in(session: Session) -> bool:
    """Someone may have found the stray worktree and used it."""
    try:
        own = linked.validate(session)
    except linked.InvalidWorktree:
        return False
    git = linked.git_of(session)
    # git writes the index when the checkout is complete. Before that, every file looks changed.
    return (own / "index").exists() and (
        git.commit_of("HEAD") != session.base or bool(git.run("status", "--porcelain", "--untracked-files=normal"))
    )


def _undo(session: Session) -> None:
    start.abort(session)
    if own := linked.registration(session):
        # By hand, because `git worktree remove` refuses one that is only half checked out.
        shutil.rmtree(session.worktree, ignore_errors=True)
        shutil.rmtree(own)
        linked.release(session)
    files.remove_empty_parents(session.worktree / ".git", session.shelf.parent)
    if session.owns_branch and session.git_dir.exists():
        (session.git_dir / "refs/heads" / f"{session.branch}.lock").unlink(missing_ok=True)
        Git(session.repo).attempt("update-ref", "-d", f"refs/heads/{session.branch}", session.base)
    shutil.rmtree(session.files.folder, ignore_errors=True)
    if session.was_queued:
        store.save(store.back_in_queue(session))
    else:
        store.forget(session)
