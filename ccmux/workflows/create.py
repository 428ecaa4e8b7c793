"""Making a session, all or nothing."""

import os
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ccmux import config, paths
from ccmux.agents import start, versions
from ccmux.claude import program
from ccmux.config_schema import Config
from ccmux.errors import BadInput, CcmuxError, Taken
from ccmux.isolation import sandbox
from ccmux.reporter import Reporter
from ccmux.sessions import names, ports, projects, store
from ccmux.sessions.lifecycle import Intent, Phase
from ccmux.sessions.projects import Project
from ccmux.sessions.record import Run, Session
from ccmux.system import files
from ccmux.system.git import Git
from ccmux.workflows import recover
from ccmux.worktrees import branches, furnishing, linked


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
    run: Run | None = None
    forked_from: str | None = None
    group: str | None = None
    id: str = field(default_factory=lambda: os.urandom(6).hex())


def create(
    settings: Config, request: Request, reporter: Reporter, prepare: Callable[[Session], None] | None = None
) -> Session:
    """Make the branch, the worktree and the window. `prepare` may fill the worktree before anything starts in it."""
    _check(request)
    program.find()
    versions.require(settings)
    if request.sandboxed:
        sandbox.check(settings, _llm(settings, request))
    with projects.locked(request.project.git_dir) as lock:
        recover.creations(request.project.git_dir)
        session, origin = _reserve(settings, request)
        try:
            _keep_out_of_status(session)
            linked.add(session, origin, lock)
            linked.validate(session)
            if prepare:
                prepare(session)
            furnishing.furnish(session, reporter)
            if request.prompt.strip():
                files.write(session.files.prompt, request.prompt)
            start.start(settings, session, reporter)
        except BaseException:
            recover.undo_creation(session)
            raise
        return recover.finish_creation(session)


def queued(settings: Config, request: Request) -> Session:
    """The record that holds a name until `create` is given the same `id`. It has no commit and no ports yet."""
    origin = branches.Start(names.BRANCH_PREFIX + request.name, is_new=False, commit="", target=None)
    return _record(settings, request, Phase.QUEUED, origin, port=0)


def place(settings: Config, project: Project, name: str) -> Path:
    """Where the worktree of a session of this name goes."""
    return config.worktree_base(settings, project.repo) / projects.folder_name(project.name) / name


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
        if (queued_as := claim.get(request.id)) and queued_as.is_closed:
            raise CcmuxError(f"{request.name} was closed while it was queued")
        _check_place(request, worktree, claim.others)  # a project of the same name may have been quicker
        port = ports.free_block(settings.ports, {other.port for other in claim.others})
        session = _record(settings, request, Phase.QUEUED if queued_as else Phase.CREATING, origin, port)
        if session.admin_dir():  # undoing our failure would delete it, and it may hold commits
            raise Taken(
                f"git still lists a worktree at {paths.tilde(worktree)}, which is gone",
                f"choose another name, or run `git worktree prune` in {paths.tilde(session.repo)}",
            )
        return claim.save(replace(session, intent=Intent.CREATE)), origin


def _record(settings: Config, request: Request, phase: Phase, origin: branches.Start, port: int) -> Session:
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
        group=request.group,
    )


def _llm(settings: Config, request: Request) -> str:
    return request.llm or projects.options(settings, request.project.repo).default_llm


def _check_place(request: Request, worktree: Path, others: list[Session]) -> None:
    for other in others:
        if other.id == request.id and other.phase is Phase.QUEUED:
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
