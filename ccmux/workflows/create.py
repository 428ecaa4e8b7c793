"""Making a session, or several attempts at one prompt, all or nothing."""

import contextlib
import os
import time
import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from ccmux import config, isolation, paths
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
from ccmux.workflows import recover_create, setup_offers
from ccmux.worktrees import branches, furnishing, linked, uncommitted

MAX_ATTEMPTS = 20


def _new_id() -> str:
    return os.urandom(6).hex()


@dataclass(frozen=True)
class Request:
    name: str  # empty for one that is made from the prompt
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
    like: Path | None = None  # a trusted checkout to furnish it from, before the main one
    with_changes: bool = False  # from the checkout that the project was looked up in
    adopt: bool = False  # that checkout
    from_checkpoint: bool = False  # which has the ignored files too
    id: str = field(default_factory=_new_id)


Prepare = Callable[[Session], None]


def create(settings: Config, request: Request, reporter: Reporter, prepare: Prepare | None = None) -> Session:
    """Make the branch, the worktree and the window. `prepare` may fill the worktree before anything starts in it."""
    return attempts(settings, request, 1, reporter, prepare)[0]


def attempts(
    settings: Config, request: Request, count: int, reporter: Reporter, prepare: Prepare | None = None
) -> list[Session]:
    """As `create`. More than one are a group, which has the request's name."""
    check(request, count)
    program.find()
    versions.require(settings)
    if request.sandboxed:
        sandbox.check(settings, _llm(settings, request))
    project = request.project
    owner = next((one for one in store.opened() if one.worktree == project.checkout), None)
    request = request if owner or request.like else replace(request, like=project.checkout)
    with contextlib.ExitStack() as stack:
        if request.with_changes:
            request, prepare = stack.enter_context(_changes(request, owner, reporter))
        sources = [] if request.adopt else furnishing.sources(project.repo, request.like)
        start_point = request.base or request.branch or "HEAD"
        setup_offers.commands(settings, project, sources, start_point, reporter, trusted=not request.sandboxed)
        if not (request.sandboxed or request.from_checkpoint):
            setup_offers.env_files(project, sources, reporter)
        lock = stack.enter_context(projects.locked(project.git_dir))
        recover_create.settle_all(project.git_dir)
        sessions = []
        try:
            for each in _named(settings, request, count):
                session, origin = _reserve(settings, each)
                sessions.append(session)
                if not session.adopted:
                    _keep_out_of_status(session)
                    linked.register(session, origin, lock, request.like)
                if request.prompt.strip():
                    files.write(session.files.prompt, request.prompt)
            reporter.note(branches.account(Git(project.repo), origin, request.base, session.target))
            _fill_and_start(settings, request, sessions, sources, prepare, lock, reporter)
        except BaseException:
            reporter.take_notes()  # they tell of what is now undone
            for session in sessions:
                recover_create.undo(session)
            raise
        return list(map(recover_create.finish, sessions))


def free_name(
    settings: Config, project: Project, stem: str, count: int = 1, *, closed: bool = True, also: Collection[str] = ()
) -> str:
    """The stem, or else STEM-2 and so on: one that no session, group, branch or folder has, nor has for an attempt."""
    known = (*store.claimed(), *(store.sessions(closed=True) if closed else ()))
    used = {name for one in known if one.git_dir == project.git_dir for name in (one.name, one.group or "")}
    ours = (branch for branch in Git(project.repo).branches() if branch.startswith(names.BRANCH_PREFIX))
    used |= {branch.removeprefix(names.BRANCH_PREFIX) for branch in ours}
    used |= {folder.name for folder in place(settings, project, "").glob("*")}
    used |= {*also, *(name.partition("/")[0] for name in (*used, *also))}
    while not used.isdisjoint(names.of_attempts(name := names.first_free(stem, used), count)):
        used.add(name)
    return name


def queued(settings: Config, request: Request) -> Session:
    """The record that holds a name until `create` is given the same `id`. It has no commit and no ports yet."""
    origin = branches.Start(names.BRANCH_PREFIX + request.name, is_new=False, commit="", target=None)
    return _record(settings, request, Phase.QUEUED, origin, port=0)


def place(settings: Config, project: Project, name: str) -> Path:
    """Where the worktree of a session of this name goes."""
    return config.worktree_base(settings, project.repo) / projects.folder_name(project.name) / name


def check(request: Request, count: int) -> None:
    for name in names.of_attempts(request.name, count) if request.name else ():
        names.check(name)
    program.check_arguments(request.claude_args)
    program.check_prompt(request.prompt)
    given = {"--base": request.base, "--branch": request.branch, "--with-changes": request.with_changes}
    starts = [option for option, value in (given | {"--adopt": request.adopt}).items() if value]
    if len(starts) > 1:
        raise BadInput(f"{starts[0]} and {starts[1]} don't go together", "each says where the session starts")
    if count > 1 and (request.branch or request.adopt):
        raise BadInput("attempts can't share one branch", "start them from it with --base")
    if request.adopt and request.sandboxed:
        raise BadInput("--adopt and --sandbox don't go together", "start from its branch with --base")
    if request.adopt and request.project.checkout in (None, request.project.repo):
        raise BadInput("--adopt takes a linked worktree, not the main checkout", "copy its work with --with-changes")


@contextlib.contextmanager
def _changes(request: Request, owner: Session | None, reporter: Reporter) -> Iterator[tuple[Request, Prepare]]:
    """A request that starts where the checkout stands, and the step that copies its uncommitted work."""
    checkout = request.project.checkout or projects.main_checkout(request.project.repo)
    if not checkout or (owner and owner.sandboxed):
        raise BadInput("--with-changes needs a checkout of your own", "go into one; ccmux fork copies a session")
    git = Git(checkout)
    if not git.commit_of("HEAD"):
        raise CcmuxError(f"{paths.tilde(checkout)} has no commit to start from", "make one first")
    with uncommitted.of(git, request.project.git_dir, reporter) as work:
        base, target = git.current_branch() or work.head, owner.target if owner else None
        yield replace(request, base=base, target=target, like=checkout), work.copy_to


def _named(settings: Config, request: Request, count: int) -> list[Request]:
    folder = request.project.checkout.name if request.adopt and request.project.checkout else ""
    words = folder or (request.run.goal if request.run else request.prompt).strip() or request.branch or ""
    stem = request.name or free_name(
        settings, request.project, names.suggest(words.removeprefix(names.BRANCH_PREFIX)), count
    )
    if count == 1:
        return [replace(request, name=stem)]
    if any((one.git_dir, one.group) == (request.project.git_dir, stem) for one in store.claimed()):
        raise Taken(f"the group {stem} already exists", "choose another name")
    return [replace(request, name=name, group=stem, id=_new_id()) for name in names.of_attempts(stem, count)]


def _fill_and_start(
    settings: Config,
    request: Request,
    sessions: list[Session],
    sources: list[furnishing.Source],
    prepare: Prepare | None,
    lock: int,
    reporter: Reporter,
) -> None:
    """Meanwhile the hooks are tried and the launchers load. No agent starts until every worktree is ready."""
    # A trial ahead runs in the main checkout, and a version manager picks its `claude` by the folder.
    is_like_main = not (request.base or request.branch or request.adopt or request.project.subfolder)
    with contextlib.ExitStack() as windows, ThreadPoolExecutor(1) as aside:
        trials = [aside.submit(start.try_ahead, settings, session) for session in sessions if is_like_main]
        launches = [aside.submit(windows.enter_context, start.window(session)) for session in sessions]
        binding = aside.submit(start.bind_key, settings, reporter)
        for session in sessions:
            if not session.adopted:
                linked.check_out(session, lock)
                if prepare:
                    prepare(session)
                furnishing.furnish(session, isolation.of(session).git(), sources, reporter)
                linked.run_hook(session, session.base, lock)
        for trial in trials:
            trial.result()
        for launch in [opening.result() for opening in launches]:
            launch(settings, reporter)
        binding.result()


def _reserve(settings: Config, request: Request) -> tuple[Session, branches.Start]:
    git, others = Git(request.project.repo), store.sessions()
    worktree = _worktree(settings, request, others)
    _check_place(request, worktree, others)
    if request.adopt:
        origin = branches.of_worktree(git, worktree)
    elif request.branch:
        origin = branches.existing(git, request.branch)
    else:
        origin = branches.fresh(git, request.name, request.base)
    with store.claiming() as claim:
        if (queued_as := claim.get(request.id)) and queued_as.is_closed:
            raise CcmuxError(f"{request.name} was closed while it was queued")
        _check_place(request, worktree, claim.others)  # a project of the same name may have been quicker
        port = ports.free_block(settings.ports, {other.port for other in claim.others})
        session = _record(settings, request, Phase.QUEUED if queued_as else Phase.CREATING, origin, port)
        session = replace(session, worktree=worktree.resolve(), intent=Intent.CREATE)
        if session.adopted:
            linked.validate(session)
        elif session.admin_dir():  # undoing our failure would delete it, and it may hold commits
            raise Taken(
                f"git still lists a worktree at {paths.tilde(worktree)}, which is gone",
                f"choose another name, or run `git worktree prune` in {paths.tilde(session.repo)}",
            )
        return claim.save(session), origin


def _worktree(settings: Config, request: Request, others: list[Session]) -> Path:
    if request.adopt and request.project.checkout:
        return request.project.checkout
    shelf = place(settings, request.project, "")
    renamed = {os.path.relpath(other.worktree, shelf) for other in others if other.kept_shelf}
    return shelf / names.first_free(request.name, renamed)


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
        subfolder="" if request.run else project.subfolder,  # a run's limits are drawn around the whole worktree
        adopted=request.adopt,
        kept_shelf=str(place(settings, project, "")) if request.adopt else "",
    )


def _llm(settings: Config, request: Request) -> str:
    return request.llm or projects.options(settings, request.project.repo).default_llm


def _check_place(request: Request, worktree: Path, others: list[Session]) -> None:
    for other in others:
        if other.id == request.id and other.phase is Phase.QUEUED:
            continue
        if other.group == request.name and other.git_dir == request.project.git_dir:
            raise Taken(f"the group {other.group} already exists", "choose another name")
        if other.name in (request.name, request.group) and other.git_dir == request.project.git_dir:
            raise Taken(
                f"the session {other.name} already exists",
                f"choose another name, or go to it: ccmux attach {other.name}",
            )
        if request.adopt and other.worktree == worktree:
            raise Taken(f"that is already the worktree of {other.name}", f"go to it: ccmux attach {other.name}")
        if other.worktree.is_relative_to(worktree) or worktree.is_relative_to(other.worktree):
            raise Taken(f"the worktree would overlap that of {other.label}", "choose another name")
    if not request.adopt and linked.is_in_the_way(worktree):
        raise Taken(f"{paths.tilde(worktree)} already exists", "choose another name, or move it away")


def _keep_out_of_status(session: Session) -> None:
    """The worktrees lie inside the project if it is the home folder, or if worktreeBase says so."""
    shelf = session.shelf
    if shelf.is_relative_to(session.repo) and not any(shelf.glob("*")):
        files.write(shelf / ".gitignore", "*\n", 0o644)
