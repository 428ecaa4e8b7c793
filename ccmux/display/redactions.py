"""What a redaction will do and has done, for the command and the popup alike."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ccmux import paths, text, trash
from ccmux.audit.redaction import Outcome, Plan
from ccmux.audit.sources import Source


def question(plan: Plan) -> str:
    return f"Replace {_copies(plan.files)} with [REDACTED]? No backup is kept."


def files(plan: Plan) -> Iterator[str]:
    for source, count in plan.files.items():
        yield f"{count:5,}  {paths.tilde(source.path)}"


def warnings(plan: Plan) -> Iterator[str]:
    if any("/file-history/" in source.path for source in plan.files):
        yield "Claude Code's file history is among them: /rewind would then write [REDACTED] into your file."
    for target in plan.targets:
        if target.is_word:
            yield f"{target.fingerprint} is a word, name or number, so it is replaced only where it is a password."


def done(outcome: Outcome) -> str:
    return f"Replaced {_copies(outcome.files)}."


def left(running: Sequence[Source], saved_work: Sequence[Source]) -> Iterator[str]:
    owners = Counter(
        f"conversation {it.conversation[:8]}" if it.conversation else f"session {it.session}" for it in running
    )
    for owner, count in owners.items():
        yield f"Skipped {text.count(count, 'file')} of {owner}, which is running. Redact again once it has ended."
    for source in saved_work:
        item = trash.get(source.session)
        name = source.path.removeprefix(f"{source.root}/worktree/")
        yield (
            f"Left {name} of the closed session {item.name if item else source.session}, which ccmux reopen needs "
            "as it is. To redact it too, add --saved-work."
        )


def _copies(counts: dict[Source, int]) -> str:
    return f"{text.count(sum(counts.values()), 'copy', 'copies')} in {text.count(len(counts), 'file')}"
