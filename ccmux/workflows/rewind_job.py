"""Carrying out a rewind that has been decided. After a kill, `recover` runs all of it again."""

import contextlib
import json
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ccmux import isolation, text
from ccmux.agents import checkpointing, start, status, stop
from ccmux.checkpoints import restore
from ccmux.checkpoints.store import Checkpoint, Details, Kind, Source
from ccmux.claude import folders, truncation
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError
from ccmux.reporter import Reporter
from ccmux.sessions import store
from ccmux.sessions.lifecycle import Intent, State
from ccmux.sessions.record import Session
from ccmux.system import files, log, processes
from ccmux.system.loose_json import parse_object, record_of
from ccmux.system.tmux import Tmux
from ccmux.worktrees import heads, linked

_RESTART_SECONDS = 10


class Job(NamedTuple):
    checkpoint: int
    label: str
    paths: Sequence[str] = ()  # if there are any, nothing else is put back
    branch: str = ""  # the checkpoint's, as it is called now
    conversation: str = ""  # to go on in
    cut: bool = False  # that is to be made, from the one that the checkpoint's turn began in
    moves_to: int | None = None
    undoes: int = 0
    after: int = 0  # the last checkpoint before it began
    unless_at: str = ""  # a commit: the step that this would undo is whole once HEAD is there


def begin(session: Session, job: Job) -> None:
    files.write(session.files.rewinding, json.dumps(job._asdict()))
    store.begin(session, Intent.REWIND)


@contextlib.contextmanager
def whole_or_undone(settings: Config, session: Session, label: str, head: str, reporter: Reporter) -> Iterator[None]:
    """For a step that ends by moving HEAD's branch. If it fails or is killed before that, it is taken back."""
    step = checkpointing.take(settings, session, Kind.STEP, label=label)
    branch = checkpointing.store_of(session).details(step).branch
    begin(session, Job(step.id, f"undo of the {label}", branch=branch, undoes=step.id, after=step.id, unless_at=head))
    try:
        yield
    except CcmuxError as error:
        try:
            finish(settings, session, reporter, is_resumed=False)
        except CcmuxError as second:
            raise CcmuxError(
                f"the {label} failed: {error}", f"undo it: ccmux rewind {session.name} @{step.id}"
            ) from second
        raise CcmuxError(f"the {label} failed, and was taken back: {error.problem}", error.fix) from None
    session.files.rewinding.unlink()


def resume(settings: Config, session: Session, reporter: Reporter) -> None:
    if not session.files.rewinding.exists():
        return
    job, kept = _job(session), checkpointing.store_of(session)
    signs_of_work = (Kind.START,) if job.conversation else (Kind.START, Kind.END)
    if job.unless_at and heads.git_in(session, linked.validate(session)).commit_of("HEAD") == job.unless_at:
        session.files.rewinding.unlink()
    elif any(one.id > job.after and one.kind in signs_of_work for one in kept.read()):
        session.files.rewound.unlink(missing_ok=True)
        session.files.rewinding.unlink()
        reporter.note(
            f"{session.name} has worked on since a rewind or sync was cut short, so that stays half done; "
            f"to go back: ccmux rewind {session.name} @{job.checkpoint}"
        )
    else:
        finish(settings, session, reporter, is_resumed=True)
        last = max(one.id for one in kept.read() if one.kind in (Kind.STEP, Kind.UNDO))
        reporter.note(
            f"{'took back a sync' if job.unless_at else 'finished a rewind'} of {session.name} that was cut short; "
            f"for a file that you edited since: ccmux rewind {session.name} @{last} -- PATH"
        )


def _job(session: Session) -> Job:
    return record_of(Job, parse_object(session.files.rewinding.read_bytes()))


def finish(settings: Config, session: Session, reporter: Reporter, *, is_resumed: bool) -> Checkpoint:
    """Returns the checkpoint from just before. A failure ends the step too: tried for ever, it would block a close."""
    job = _job(session)
    try:
        saved = _put_back(settings, session, job, reporter, is_resumed)
    except (CcmuxError, OSError) as error:
        if not (begun := _saved(session, job)) and session.files.rewound.exists():
            files.write(session.files.rewound, status.read(session).conversation)
        _end(settings, session, job, reporter)
        fix = f"go back to where it began: ccmux rewind {session.name} @{begun.id}" if begun else "nothing was changed"
        raise CcmuxError(f"the {job.label} failed: {text.one_line(str(error))}", fix) from error
    _end(settings, session, job, reporter)
    return saved


def _put_back(settings: Config, session: Session, job: Job, reporter: Reporter, is_resumed: bool) -> Checkpoint:
    kept, isolated = checkpointing.store_of(session), isolation.of(session)
    wanted = kept.get(job.checkpoint)
    details = kept.details(wanted)
    details = details._replace(branch=job.branch, tips=_movable(session, details))
    if job.conversation:
        _stop_agent(session, job.conversation)
    if job.cut and (original := folders.transcript(wanted.conversation, isolated.claude_dir)):
        truncation.copy_before(
            original, wanted.prompt_id, wanted.at, isolated.claude_dir, original.parent.name, job.conversation
        )
    if saved := _saved(session, job):  # what was edited since the kill is kept too
        now = checkpointing.take(settings, session, Kind.UNDO, label=f"end of the {job.label}")
    else:
        saved = now = checkpointing.take(
            settings,
            session,
            Kind.UNDO if job.undoes else Kind.STEP,
            label=job.label,
            branches=[ref for ref in (job.branch, *details.tips) if ref],
            conversation=status.read(session).conversation if job.conversation else "",
            moves_to=job.moves_to,
            paths=job.paths,
            undoes=job.undoes,
        )
    source, todo = checkpointing.source_of(settings, session), restore.compare(kept, now, wanted, job.paths)
    failures = restore.put_files(kept, source.worktree, todo, details)
    if not job.paths:
        if is_resumed:
            _unlock(session, source, job.branch)
        restore.put_repository(kept, source, wanted, details, todo)
        if not isolated.trusted:
            _follow_sandbox(session, job, reporter)
    if job.conversation:
        kept.note.unlink(missing_ok=True)
    elif not job.unless_at:
        changed = text.some([change.path for change in todo.changes], 30) or "no files"
        also = "" if job.paths else f" HEAD is now {wanted.head[:12]}, and the index is as it was then."
        checkpointing.tell_agent(
            session,
            f"The user has put the worktree back to an earlier state ({job.label}), on purpose. It changed: {changed}."
            f"{also} What you remember of these files is out of date: read them again, and redo nothing unasked.",
        )
    if failures:
        raise CcmuxError(f"it could not put back {text.some(failures)}")
    return saved


def _movable(session: Session, details: Details) -> dict[str, str]:
    """Not HEAD's own branch, which may have been renamed, nor one that someone has checked out since."""
    places = heads.checkouts(session) if details.tips and isolation.of(session).trusted else {}
    in_use = {f"refs/heads/{name}" for name, place in places.items() if place.resolve() != session.worktree.resolve()}
    return {ref: tip for ref, tip in details.tips.items() if ref not in (details.branch, *in_use)}


def _saved(session: Session, job: Job) -> Checkpoint | None:
    later = (one for one in checkpointing.store_of(session).read() if one.id > job.after and one.tree)
    return next((one for one in later if one.kind in (Kind.STEP, Kind.UNDO)), None)


def _stop_agent(session: Session, conversation: str) -> None:
    """The other panes go on. The launcher waits until the job's file is gone."""
    files.write(session.files.rewound, conversation)
    if (window := stop.live_window(session)) and status.read(session).interactive:
        processes.end(processes.descendants(window.launcher))


def _unlock(session: Session, source: Source, branch: str) -> None:
    """Our git may have been killed with us."""
    for git_dir in (source.agent_git_dir, source.admin_dir):
        for lock in ("index.lock", "HEAD.lock"):
            Path(git_dir, lock).unlink(missing_ok=True)
    if branch and (isolation.of(session).trusted or branch == f"refs/heads/{session.branch}"):
        (session.git_dir / f"{branch}.lock").unlink(missing_ok=True)


def _follow_sandbox(session: Session, job: Job, reporter: Reporter) -> None:
    """The worktree has a HEAD and an index outside the sandbox too, where a sync may have got halfway."""
    if heads.operation(admin_dir := linked.validate(session)) or job.unless_at:
        restore.put_operation(str(admin_dir), {})
        git = heads.git_in(session, admin_dir)
        git.run("symbolic-ref", "HEAD", f"refs/heads/{session.branch}")
        git.run("read-tree", "--reset", "-i", "HEAD")
    isolation.of(session).collect(reporter)


def _end(settings: Config, session: Session, job: Job, reporter: Reporter) -> None:
    where, now = session.files, status.read(session)
    if job.conversation and where.rewound.exists():
        if not now.window:
            status.make_current(where, where.rewound.read_text())
            where.rewound.unlink()
        elif not now.interactive and now.state is not State.STARTING:  # the launcher is asking whether to start it
            with log.suppress(CcmuxError):
                Tmux(now.window.socket).maybe("send-keys", "-t", now.window.pane, "Enter")
    where.rewinding.unlink()
    store.end(session)
    if job.conversation and not now.window and not session.run:
        try:
            start.start(settings, session, reporter)
        except CcmuxError as error:
            reporter.note(f"its agent could not be started ({error.problem}); try: ccmux restore {session.name}")
    deadline = time.monotonic() + _RESTART_SECONDS
    while where.rewound.exists() and time.monotonic() < deadline:  # so that a `send` or `wait` can follow at once
        time.sleep(0.02)
        if (now := status.read(session)).window and now.interactive and where.rewound.exists():
            processes.end(processes.descendants(now.window.launcher))  # it was only starting when it was to be stopped
