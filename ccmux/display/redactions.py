"""What a redaction will do and has done, for the command and the popup alike."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ccmux import paths, text
from ccmux.audit.redaction import Outcome, Plan
from ccmux.audit.sources import CHECKPOINTS, Source
from ccmux.sessions import store


def question(plan: Plan) -> str:
    return f"Replace {_copies(plan.files)} with [REDACTED]? No backup is kept."


def files(plan: Plan) -> Iterator[str]:
    for source, count in plan.files.items():
        yield f"{count:5,}  {paths.tilde(source.path)}"


def warnings(plan: Plan) -> Iterator[str]:
    if any("/file-history/" in source.path for source in plan.files):
        yield "Claude Code's file history is among them: /rewind would then write [REDACTED] into your file."
    for source in (source for source in plan.files if source.kind == CHECKPOINTS):
        yield f"Each checkpoint of {_name(source)} that holds a copy is deleted whole: no rewind can go back to it."
    for target in plan.targets:
        if target.is_word:
            yield f"{target.fingerprint} is a word, name or number, so it is replaced only where it is a password."


def done(outcome: Outcome) -> str:
    return f"Replaced {_copies(outcome.files)}."


def left(outcome: Outcome) -> Iterator[str]:
    owners = Counter(
        f"conversation {it.conversation[:8]}" if it.conversation else f"session {_name(it)}" for it in outcome.running
    )
    for owner, count in owners.items():
        yield f"Skipped {text.count(count, 'file')} of {owner}, which is running. Redact again once it has ended."
    for source in outcome.held_back:
        yield f"Left {paths.tilde(source.path)} for then too: without it the audit would not know the other copies."


def saved(left: Sequence[Source]) -> Iterator[str]:
    for source in left:
        if source.kind == CHECKPOINTS:
            yield f"checkpoints of {_name(source)}, which ccmux rewind needs as they are"
            continue
        name = source.path.removeprefix(f"{source.root}/worktree/")
        yield f"{name} of the closed session {_name(source)}, which ccmux reopen needs as it is"


def _name(source: Source) -> str:
    return next((it.label for it in store.sessions(closed=True) if it.id == source.session), source.session)


def _copies(counts: dict[Source, int]) -> str:
    return f"{text.count(sum(counts.values()), 'copy', 'copies')} in {text.count(len(counts), 'file')}"
