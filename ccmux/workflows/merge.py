"""Merging sessions: making each ready, putting them through the queue, and closing those that landed."""

from collections.abc import Callable, Sequence

from ccmux import paths, text
from ccmux.agents.landing import Purpose
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError
from ccmux.reporter import Reporter
from ccmux.sessions import store
from ccmux.sessions.record import Session
from ccmux.system import log
from ccmux.workflows import candidates, close, leftovers, merge_queue, recover
from ccmux.workflows.candidates import Candidate, Options, Remote, Work
from ccmux.workflows.merge_queue import Outcome
from ccmux.worktrees import changes, filters, lineage, stacks

_ROUTINE = ("deleted the branch", "handoff:", "left out,", "saved in the trash")  # what every close says


def merge(settings: Config, sessions: Sequence[Work], reporter: Reporter, options: Options) -> list[Outcome]:
    """An outcome for each, parents before children."""
    found = _prepare([one for one in sessions if isinstance(one, Session)], reporter, options)
    for at, one in enumerate({one.id: one for one in sessions}.values()):
        if not isinstance(one, Session):
            found.insert(at, _fetched(one, reporter, options))
    queued = [one for one in found if isinstance(one, Candidate)]
    outcomes = merge_queue.land(settings, queued, reporter, options)
    for outcome in outcomes:
        if outcome.commit and (its := outcome.candidate) and its.remote:
            with log.suppress(CcmuxError):  # a close tells it too, and says so if it can't
                its.remote.landed(its, outcome.commit, reporter, close=False)
    landed = iter(outcomes)
    return [next(landed) if isinstance(one, Candidate) else one for one in found]


def _prepare(sessions: Sequence[Session], reporter: Reporter, options: Options) -> list[Candidate | Outcome]:
    """Each session as a candidate, or why it is none. A child whose parent is among them goes where that one goes."""
    found: dict[str, Candidate | Outcome] = {}
    for session in (ordered := stacks.parents_first(sessions)):
        parent = next((found.get(other.id) for other in ordered if stacks.is_child(session, other)), None)
        if session.is_closed and (done := lineage.final_landing(session)):  # the same command, run again after a kill
            found[session.id] = Outcome(session.name, "merged", done.commit, done.target, session=session)
        elif paths.origin_of(session.repo):  # its targets are copies, which the next push overwrites
            error = CcmuxError(f"{session.name} was started from another machine", "merge it there")
            found[session.id] = Outcome(session.name, "failed", error=error, session=session)
        elif isinstance(parent, Outcome) and parent.error:
            orphaned = merge_queue.Orphaned(session.name, parent.name)
            found[session.id] = Outcome(session.name, "skipped", error=orphaned, session=session)
        else:
            try:
                its = options._replace(target=parent.target) if parent else options
                found[session.id] = ready(session, reporter, its)
            except CcmuxError as error:
                found[session.id] = Outcome(session.name, "failed", error=error, session=session)
    return list(found.values())


def _fetched(one: Remote, reporter: Reporter, options: Options) -> Candidate | Outcome:
    try:
        return one.offer(Purpose.MERGE, options, reporter)
    except CcmuxError as error:
        return Outcome(one.name, "failed", error=error, session=one)


def ready(session: Session, reporter: Reporter, options: Options) -> Candidate:
    session = recover.recover(session, reporter) or session
    branch, tip = candidates.head_of(session, reporter)
    candidates.require_rest(session, tip)
    target = stacks.target_of(session, branch, options.target)
    if changes.uncommitted(session):
        if left := leftovers.settle(session, reporter, options).taken:
            fix = (
                "commit them in its worktree"
                if options.commit
                else f"to commit them: ccmux merge {session.name} --commit"
            )
            raise CcmuxError(f"{session.name} has {text.count(len(left), 'uncommitted file')} ({text.some(left)})", fix)
        branch, tip = candidates.head_of(session, reporter)
    filters.require_encrypted(session, tip, target)
    return candidates.of(store.fresh(session), (branch, tip), target)


def close_after(settings: Config, merged: Outcome, reporter: Reporter) -> bool:
    """Whether it is closed now. It stays open if it has more than what landed, or its agent has gone on."""
    if not (session := merged.session) or not merged.candidate:
        return True
    try:
        if not isinstance(session, Session):
            return session.landed(merged.candidate, merged.commit or "", reporter, close=True)
        if (session := store.fresh(session)).is_closed:
            return True
        _, tip = candidates.head_of(session, reporter)
        candidates.require_rest(session, tip)
        if tip != merged.candidate.commit or changes.uncommitted(session):
            reporter.note(f"{session.name} stays open, with work that was not merged: ccmux diff {session.name}")
            return False
        _close(settings, session, reporter, force=False)
    except candidates.Busy as busy:
        reporter.note(f"{session.name} stays open, as {busy.problem}")
        return False
    except CcmuxError as error:
        problem = f"{session.name} is merged into {merged.target}, but still open: {error.problem}"
        raise CcmuxError(problem, error.fix) from None
    return True


def close_others(
    settings: Config, outcomes: Sequence[Outcome], others: Callable[[Work], Sequence[Work]], reporter: Reporter
) -> list[Work]:
    """Close the other attempts of each that landed. Their uncommitted work goes to the trash."""
    chosen = {one.session.id for one in outcomes if one.session}
    winners = [one.session for one in outcomes if one.session and one.result == "merged"]
    losers = {other.id: other for one in winners for other in others(one) if other.id not in chosen}
    for loser in losers.values():
        _close(settings, loser, reporter, force=True) if isinstance(loser, Session) else loser.close(reporter)
    return list(losers.values())


def _close(settings: Config, session: Session, reporter: Reporter, *, force: bool) -> None:
    close.close(settings, session, aside := Reporter(), force=force)
    for note in aside.take_notes():
        if not note.startswith((*_ROUTINE, *["kept the branch"] * force)):
            reporter.note(note)
