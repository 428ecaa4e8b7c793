"""The audit: every secret once, with its places, and every risky action once."""

import contextlib
import re
import time
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from ccmux import masking, text
from ccmux.audit import cache, dismissals, severity, sources
from ccmux.audit.cache import Scanned
from ccmux.audit.sources import Source
from ccmux.errors import BadInput, NotFound
from ccmux.history.conversations import Conversation
from ccmux.history.parallel import Progress


class Place(Struct):
    conversation: str | None
    file: str
    line: int
    offset: int
    where: str
    reached_model: bool
    time: str | None


class Secret(Struct):
    category: str
    severity: str
    masked: str
    fingerprint: str
    rotate: str
    reached_model: bool
    dismissed: bool
    places: list[Place]


class Action(Struct):
    category: str
    severity: str
    conversation: str | None
    detail: str
    outcome: str
    fingerprint: str
    dismissed: bool
    file: str
    line: int
    time: str | None
    copied_to: list[str]  # the conversations that were forked or continued from this one


class Report(Struct):
    secrets: list[Secret]
    actions: list[Action]
    modes: dict[str, list[str]]  # the permission modes of each conversation
    scanned: dict[str, Source]
    unreadable: dict[str, str]

    @property
    def findings(self) -> list[Secret | Action]:
        return [*self.secrets, *self.actions]

    def narrowed(self, floor: str = "low", only: str | None = None, dismissed: bool = False) -> "Report":
        def is_kept(finding: Secret | Action) -> bool:
            return severity.at_least(finding.severity, floor) and (dismissed or not finding.dismissed)

        secrets = [] if only == "action" else list(filter(is_kept, self.secrets))
        actions = [] if only == "secret" else list(filter(is_kept, self.actions))
        return msgspec.structs.replace(self, secrets=secrets, actions=actions)

    def as_json(self) -> dict[str, Any]:
        return {
            "secrets": msgspec.to_builtins(self.secrets),
            "actions": msgspec.to_builtins(self.actions),
            "scanned": {"files": len(self.scanned), "bytes": sum(source.size for source in self.scanned.values())},
            "unreadable": list(self.unreadable),
        }

    def context(self, secret: Secret, place: Place) -> str:
        """The masked text around one of a secret's places; nothing if the file has changed."""
        from ccmux.audit import excerpts

        with contextlib.suppress(OSError):
            return excerpts.around(self.scanned[place.file], place.offset, secret.fingerprint)
        return ""


def make(
    conversations: Sequence[Conversation], *, only_these: bool = False, progress: Progress | None = None
) -> Report:
    """The worst findings come first. The conversations must be freshly loaded, since that updates the list of files.

    With `only_these`, all other files are left out, those that belong to no conversation too.
    """
    everything = wanted = sources.audited(sources.indexed())
    by_id = {conversation.id: conversation for conversation in conversations}
    if only_these:
        wanted = [each for each in everything if each.conversation in by_id or each.kind == sources.PROMPT_HISTORY]
    results, unreadable = cache.results(wanted, everything, progress)

    def age(result: tuple[Source, Scanned]) -> tuple[bool, float, str]:
        """A conversation goes before its copies, which as a rule were active later."""
        its = by_id.get(result[0].conversation)
        return not (its and its.continued_in), (its and its.active) or 0, result[0].path

    results.sort(key=age)
    dismissed = dismissals.load()
    return Report(
        _secrets(results, by_id if only_these else None, dismissed),
        _actions(results, by_id, dismissed),
        {source.conversation: found.modes for source, found in results if found.modes},
        {source.path: source for source, _ in results},
        unreadable,
    )


def resolve(wanted: Iterable[str], known: Collection[str], noun: str) -> list[str]:
    """Whole fingerprints for their starts."""
    found = []
    for start in (each.strip().lower() for each in wanted):
        if not re.fullmatch("[0-9a-f]{4,12}", start):
            # It may be the secret itself, so it is not repeated.
            raise BadInput("a fingerprint is 4 to 12 hex digits", "ccmux audit shows each finding's")
        matches = sorted({each for each in known if each.startswith(start)})
        if not matches:
            raise NotFound(
                f"no {noun} has the fingerprint {start}", "see them all: ccmux audit --min-severity low --dismissed"
            )
        if len(matches) > 1:
            raise BadInput(f"{len(matches)} fingerprints start with {start}", f"give one of: {text.some(matches)}")
        found += matches
    return list(dict.fromkeys(found))


def _secrets(
    results: list[tuple[Source, Scanned]], chosen: Collection[str] | None, dismissed: set[str]
) -> list[Secret]:
    found: dict[str, Secret] = {}
    for source, scanned in results:
        originals = {leak.fingerprint for leak in scanned.leaks if not leak.echo}
        for leak in scanned.leaks:
            conversation, shape = leak.conversation or source.conversation, masking.SHAPES[leak.shape]
            if (leak.echo and leak.fingerprint in originals) or (chosen is not None and conversation not in chosen):
                continue
            secret = found.get(leak.fingerprint)
            if not secret or severity.rank(shape.severity) < severity.rank(secret.severity):
                secret = found[leak.fingerprint] = Secret(
                    shape.category,
                    shape.severity,
                    text.plain(leak.masked),
                    leak.fingerprint,
                    shape.rotate,
                    reached_model=bool(secret and secret.reached_model),
                    dismissed=leak.fingerprint in dismissed,
                    places=secret.places if secret else [],
                )
            secret.reached_model |= leak.reached_model
            place = (source.path, leak.line, leak.offset, leak.where, leak.reached_model, _iso(leak.time))
            secret.places.append(Place(conversation or None, *place))
    newest_first = sorted(found.values(), key=lambda each: max(place.time or "" for place in each.places), reverse=True)
    return sorted(newest_first, key=lambda each: (severity.rank(each.severity), not each.reached_model))


def _actions(
    results: list[tuple[Source, Scanned]], by_id: dict[str, Conversation], dismissed: set[str]
) -> list[Action]:
    found: dict[str, Action] = {}
    for source, scanned in results:
        for deed in scanned.deeds:
            # A fork repeats a call under its id. The detail is there so that a sandbox can't claim another's id.
            fingerprint = masking.fingerprint(f"{deed.call or source.conversation} {deed.category} {deed.detail}")
            if original := found.get(fingerprint):
                if source.conversation not in (original.conversation, *original.copied_to):
                    original.copied_to.append(source.conversation)
                original.outcome = deed.outcome if original.outcome == "unknown" else original.outcome
                continue
            its = by_id.get(source.conversation)
            found[fingerprint] = Action(
                deed.category,
                deed.severity,
                source.conversation or None,
                deed.detail,
                deed.outcome,
                fingerprint,
                fingerprint in dismissed,
                source.path,
                deed.line,
                _iso(deed.time or (its.started if its else None)),
                copied_to=[],
            )
    newest_first = sorted(found.values(), key=lambda each: each.time or "", reverse=True)
    return sorted(newest_first, key=lambda each: (severity.rank(each.severity), each.outcome != "ran"))


def _iso(seconds: float | None) -> str | None:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds)) if seconds else None
