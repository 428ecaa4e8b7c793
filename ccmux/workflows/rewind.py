"""Taking a session back to a checkpoint: deciding what to do, and asking. `rewind_job` does it."""

import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ccmux import isolation, text
from ccmux.agents import checkpointing, status, stop
from ccmux.checkpoints import restore, turns
from ccmux.checkpoints.store import Checkpoint, Details, Kind, Store, last_turn
from ccmux.checkpoints.subpaths import overlaps
from ccmux.claude import folders
from ccmux.config_schema import Config
from ccmux.errors import BadInput, CcmuxError, NotFound
from ccmux.reporter import Reporter
from ccmux.sessions import names
from ccmux.sessions.lifecycle import Intent, State, after
from ccmux.sessions.record import Session
from ccmux.workflows import recover, rewind_job
from ccmux.workflows.restore import check_conversation_is_in_reach
from ccmux.workflows.rewind_job import Job
from ccmux.worktrees import heads, lineage

_LISTED = 12


class Rewound(NamedTuple):
    files: list[str]
    head: str | None  # None if only files were put back
    conversation: str | None  # None if it was kept
    saved: int | None  # the checkpoint from just before; None if there was nothing to do
    place: str = ""  # "to before turn 3"
    turn: int | None = None


class Declined(CcmuxError):
    pass


def rewind(
    settings: Config,
    session: Session,
    reporter: Reporter,
    point: str = "",
    *,
    files_only: bool = False,
    paths: Sequence[str] = (),
) -> Rewound:
    """`point` is a turn's number, or @ and a checkpoint's; by default the last turn. `paths` are from the top."""
    with recover.locked(session, reporter) as session:
        now = _look(settings, session, reporter)
        kept = checkpointing.store_of(session)
        wanted, turn = checkpointing.find(session, point)
        place = f"to before turn {turn}" if turn else f"to checkpoint @{wanted.id}"
        if paths:
            wanted, place = _holding(kept, now, wanted, paths, place)
        job = Job(wanted.id, f"rewind {place}", paths=paths)
        if not (files_only or paths) and wanted.kind is Kind.START:
            transcript_of(session, wanted)
            job = job._replace(conversation=str(uuid.uuid4()), cut=True, moves_to=wanted.turn)
        elif not (files_only or paths) and wanted.conversation:
            job = job._replace(conversation=wanted.conversation, moves_to=wanted.turn)
        done = _run(settings, session, reporter, now, job, f"Rewind {session.name} {place}?")
        return done._replace(place=place, turn=turn)


def undo(settings: Config, session: Session, reporter: Reporter) -> Rewound:
    """Take back the last rewind, revert or sync; and the next time, the one before that."""
    with recover.locked(session, reporter) as session:
        if not (step := turns.to_undo(checkpointing.store_of(session).read())):
            raise NotFound(
                f"{session.name} has no rewind, revert or sync to undo",
                f"see what there is to go back to: ccmux turns {session.name} --all",
            )
        now, step = _look(settings, session, reporter), checkpointing.whole(session, step, f"the {step.label}")
        job = Job(step.id, f"undo of the {step.label}", paths=step.paths, undoes=step.id)
        if step.conversation:
            job = job._replace(conversation=step.conversation, moves_to=step.turn)
        question = f"Undo the {step.label} of {session.name}, {text.age(now.at - step.at)} ago?"
        return _run(settings, session, reporter, now, job, question)._replace(place=f"to before the {step.label}")


def require_rest(session: Session) -> None:
    if busy := stop.busy(session, now := status.read(session)):
        way = "refuse: ccmux answer {} deny" if now.state is State.WAITING else "let it finish: ccmux wait {}"
        fix = f"press Esc in its window, or {way.format(session.name)}"
        raise CcmuxError(f"{session.name} {busy}, so nothing was changed", fix)


def _look(settings: Config, session: Session, reporter: Reporter) -> Checkpoint:
    after(session.name, session.phase, Intent.REWIND)
    require_rest(session)
    isolation.of(session).collect(reporter)
    return checkpointing.take(settings, session)


def _run(settings: Config, session: Session, reporter: Reporter, now: Checkpoint, job: Job, question: str) -> Rewound:
    kept = checkpointing.store_of(session)
    wanted = kept.get(job.checkpoint)
    todo, here, there = restore.compare(kept, now, wanted, job.paths), kept.details(now), kept.details(wanted)
    lines = _about_files(todo)
    if not job.paths:
        job = job._replace(branch=_branch(session, here, there))
        lines += _about_git(session, now, wanted, here, there._replace(branch=job.branch))
    if job.conversation:
        check_conversation_is_in_reach(session)
        lines.append(_about_conversation(kept, job))
    if todo.spared:
        reporter.note(f"too large or unreadable for a checkpoint, and so left alone: {text.some(todo.spared)}")
    files = sorted({*(change.path for change in todo.changes), *todo.modes})
    if not lines:
        if job.undoes:  # or it would hide the steps before it
            checkpointing.withdraw(session, wanted)
        reporter.note("it was like that already, so nothing has changed")
        return Rewound([], None, None, None)
    if not reporter.confirm(question, "this will\n" + "\n".join(f"  {line}" for line in lines)):
        raise Declined("nothing was changed")
    require_rest(session)  # the question may have been open for long
    rewind_job.begin(session, job._replace(after=kept.read()[-1].id))
    saved = rewind_job.finish(settings, session, reporter, is_resumed=False)
    return Rewound(files, None if job.paths else wanted.head, job.conversation or None, saved.id)


def _holding(
    kept: Store, now: Checkpoint, wanted: Checkpoint, paths: Sequence[str], place: str
) -> tuple[Checkpoint, str]:
    """Files that were made after that point and are gone again come from the last checkpoint that has them."""

    def has(checkpoint: Checkpoint) -> set[str]:
        listed = kept.git("ls-tree", "-r", "-z", "--name-only", checkpoint.tree, "--", *paths).split("\0")[:-1]
        details = kept.details(checkpoint)
        known = [*listed, *details.too_large, *details.empty_folders]
        return {path for path in paths if overlaps(path, known)}

    if not (missing := set(paths) - has(wanted) - has(now)):
        return wanted, place
    later = (one for one in reversed(kept.read()) if one.tree and one.id > wanted.id)
    if not (found := next((one for one in later if has(one) >= missing), None)):
        raise BadInput(
            f"no checkpoint from then on has {text.some(sorted(missing))}",
            "check the path, or name an earlier turn: ccmux turns lists their files",
        )
    if others := sorted(set(paths) - missing):
        raise BadInput(f"{text.some(sorted(missing))} came later than {text.some(others)}", "rewind them one by one")
    return found, f"to checkpoint @{found.id}"


def transcript_of(session: Session, start: Checkpoint) -> Path:
    if not (found := folders.transcript(start.conversation, isolation.of(session).claude_dir)):
        check_conversation_is_in_reach(session)
        raise CcmuxError(
            "the transcript of that turn is gone (Claude Code deletes them after cleanupPeriodDays)",
            f"put back all but the conversation: ccmux rewind {session.name} @{start.id} --files-only",
        )
    return found


def _branch(session: Session, here: Details, there: Details) -> str:
    name = there.branch.removeprefix("refs/heads/")
    if name.startswith(names.BRANCH_PREFIX) and there.branch != here.branch:
        # Another branch may have the old name by now.
        moves = heads.reflog(heads.git_in(session), f"refs/heads/{session.branch}")
        was_renamed = any(why.startswith(f"Branch: renamed {there.branch} to ") for _, why in moves)
        name = session.branch if was_renamed or not heads.git_in(session).tip(name) else name
    elsewhere = heads.checkouts(session).get(name)
    if elsewhere and elsewhere.resolve() != session.worktree.resolve() and isolation.of(session).trusted:
        raise CcmuxError(
            f"{session.name} was on the branch {name} then, which is now checked out in {elsewhere}",
            "switch branches there, or put back only the files: add -- .",
        )
    return name and f"refs/heads/{name}"


def _about_files(todo: restore.Files) -> list[str]:
    lines = [
        f"{'remove' if not one.new else 'change' if one.old else 'bring back':10}  {one.path}" for one in todo.changes
    ]
    lines += [f"{'chmod':10}  {path}" for path in todo.modes]
    lines = [text.plain(line).replace("\n", "?") for line in lines]
    if len(lines) > _LISTED:
        lines[_LISTED - 1 :] = [f"put back {text.count(len(lines) - _LISTED + 1, 'more file')}"]
    return lines or [f"make or remove {text.count(len(todo.folders), 'empty folder')}"] * bool(todo.folders)


def _about_git(session: Session, now: Checkpoint, wanted: Checkpoint, here: Details, there: Details) -> list[str]:
    lines, git = [], heads.git_in(session)
    name = there.branch.removeprefix("refs/heads/")
    if there.branch != here.branch:
        lines.append(f"switch to {name or 'a detached HEAD'}")
    tip = now.head if there.branch == here.branch else name and git.tip(name)
    if tip and wanted.head and tip != wanted.head:
        gone = checkpointing.store_of(session).git("rev-list", tip, f"^{wanted.head}").split()
        lines.append(
            f"move {name or 'HEAD'} to {wanted.head[:7]}"
            + f", taking back {text.count(len(gone), 'commit')}" * bool(gone)
        )
        lines += _published(session, gone)
    if (here.staged, here.intended) != (there.staged, there.intended):
        lines.append("put back what was staged")
    if here.operation != there.operation:
        lines.append(f"{'go back into' if there.operation else 'give up'} a merge or rebase in progress")
    return lines


def _published(session: Session, commits: list[str]) -> list[str]:
    """Of the session's own commits. Those that a sync brought in from the target were never its to take back."""
    git, found = heads.git_in(session), []
    if not commits or not git.commit_of(commits[0]) or not (own := lineage.made_among(session, commits)):
        return []
    remotes = git.run("for-each-ref", "--format=%(refname:short)", f"--contains={own[-1]}", "refs/remotes").split()
    if remotes:
        found.append(f"leave those that were pushed on {text.some(remotes)}")
    if into := next(filter(None, (lineage.merged_into(session, own[at], session.target) for at in (0, -1))), None):
        found.append(f"leave those that were merged in {into}")
    return found


def _about_conversation(kept: Store, job: Job) -> str:
    line = turns.of(log := kept.read())
    starts = [turn.start.id for turn in line]
    if job.cut and job.checkpoint in starts:
        first = starts.index(job.checkpoint) + 1
        span = f"turn {first}" if starts[first - 1] == last_turn(log) else f"turns {first} to {len(line)}"
        return f"take {span} out of the conversation, and restart the agent"
    return "restart the agent in the conversation as it was then"
