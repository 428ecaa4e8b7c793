"""The audit: every secret once, with its places, and every risky action once."""

import re
import time
from collections.abc import Collection, Iterable
from typing import Any

import msgspec
from msgspec import Struct

from ccmux import masking, text
from ccmux.audit import cache, dismissals, severity, sources
from ccmux.audit.results import Heading, Scanned
from ccmux.audit.sources import Source
from ccmux.errors import BadInput, CcmuxError, NotFound
from ccmux.reporter import Reporter
from ccmux.system import log


class Place(Struct):
    conversation: str | None
    file: str
    line: int
    offset: int
    where: str
    reached_model: bool
    time: str | None
    session: str | None = None  # PROJECT:NAME, once `workflows.audit` has looked
    blob: str | None = None  # in checkpoints: the file that it is in, and where that was in the worktree
    path: str | None = None


class Secret(Struct):
    category: str
    severity: str
    masked: str
    fingerprint: str
    rotate: str
    reached_model: bool
    dismissed: bool
    places: list[Place]
    name: str | None = None  # of its variable, if nothing else tells whose it is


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
    session: str | None = None

    @property
    def sameness(self) -> tuple[object, ...]:
        """Actions that agree in this are repeats, which the report shows on one line under one fingerprint."""
        return self.conversation, self.category, self.detail, self.outcome, self.dismissed


class Report(Struct):
    secrets: list[Secret]
    actions: list[Action]
    conversations: dict[str, Heading]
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

    def with_repeats(self, fingerprints: Collection[str]) -> set[str]:
        named = {action.sameness for action in self.actions if action.fingerprint in fingerprints}
        return {*fingerprints, *(action.fingerprint for action in self.actions if action.sameness in named)}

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

        with log.suppress(OSError, CcmuxError), self.scanned[place.file].open_at(place.blob) as file:
            return excerpts.around(file, place.offset, secret.fingerprint, is_json=place.file.endswith(".jsonl"))
        return ""


def make(chosen: Collection[str] | None = None, reporter: Reporter | None = None) -> Report:
    """The worst findings come first. If conversations are chosen, by id, all that is not theirs is left out."""
    everything = wanted = sources.audited()
    if chosen is not None:
        may_say_whose = (sources.TRANSCRIPT, sources.PROMPT_HISTORY)
        wanted = [it for it in wanted if (it.conversation in chosen if it.conversation else it.kind in may_say_whose)]
    scanned, unreadable = cache.results(wanted, everything, reporter)
    results, headings = [], {}
    for source, found in scanned:
        if source.kind == sources.TRANSCRIPT and source.path.endswith(f"/{source.conversation}.jsonl"):
            headings[source.conversation] = found.heading
        elif source.kind == sources.TRANSCRIPT and not source.conversation:  # a subagent of Claude Code 2.0
            source = source._replace(conversation=found.heading.conversation)
        if chosen is None or source.conversation in chosen or source.kind == sources.PROMPT_HISTORY:
            results.append((source, found))

    def age(result: tuple[Source, Scanned]) -> tuple[bool, str, str]:
        """A conversation goes before its copies, which as a rule were active later."""
        heading = headings.get(result[0].conversation, result[1].heading)
        return not heading.is_continued, heading.active, result[0].path

    results.sort(key=age)
    dismissed = dismissals.load()
    read = {source.path: source for source, _ in results}
    return Report(_secrets(results, chosen, dismissed), _actions(results, dismissed), headings, read, unreadable)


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
                    f"the service that issued {leak.name}" if leak.name else shape.rotate,
                    reached_model=bool(secret and secret.reached_model),
                    dismissed=leak.fingerprint in dismissed,
                    places=secret.places if secret else [],
                    name=leak.name or None,
                )
            secret.reached_model |= leak.reached_model
            place = (source.path, leak.line, leak.offset, leak.where, leak.reached_model, _iso(leak.time))
            secret.places.append(Place(conversation or None, *place, blob=leak.blob or None, path=leak.path or None))
    newest_first = sorted(found.values(), key=lambda each: max(place.time or "" for place in each.places), reverse=True)
    return sorted(newest_first, key=lambda each: (severity.rank(each.severity), not each.reached_model))


def _actions(results: list[tuple[Source, Scanned]], dismissed: set[str]) -> list[Action]:
    found: dict[str, Action] = {}
    for source, scanned in results:
        for risky in scanned.risky_calls:
            # A fork repeats a call under its id. The detail is there so that a sandbox can't claim another's id.
            fingerprint = masking.fingerprint(f"{risky.call or source.conversation} {risky.category} {risky.detail}")
            if original := found.get(fingerprint):
                if source.conversation not in (original.conversation, *original.copied_to):
                    original.copied_to.append(source.conversation)
                original.outcome = risky.outcome if original.outcome == "unknown" else original.outcome
                continue
            what = (risky.category, risky.severity, source.conversation or None, risky.detail, risky.outcome)
            where = (source.path, risky.line, _iso(risky.time or scanned.heading.started))
            found[fingerprint] = Action(*what, fingerprint, fingerprint in dismissed, *where, copied_to=[])
    newest_first = sorted(found.values(), key=lambda each: each.time or "", reverse=True)
    return sorted(newest_first, key=lambda each: (severity.rank(each.severity), each.outcome != "ran"))


def _iso(seconds: float | None) -> str | None:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds)) if seconds else None
