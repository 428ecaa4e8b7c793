"""Removing every copy of a secret, and leaving every other byte as it is."""

import contextlib
import functools
import json
import os
import re
import stat
from collections.abc import Collection, Iterator, Sequence
from typing import IO, NamedTuple
from urllib.parse import quote, unquote

from ccmux import masking, paths, state
from ccmux.audit import checkpoints, prefilter, sources
from ccmux.audit.report import Report, Secret
from ccmux.audit.sources import Source
from ccmux.claude import folders, registry
from ccmux.errors import CcmuxError
from ccmux.history import database, parallel
from ccmux.history.conversations import Key
from ccmux.paths import SessionFiles
from ccmux.reporter import Reporter
from ccmux.system import files, locks, log

MARK = b"[REDACTED]"

_DRAFT = ".ccmux-redacting"
_START = 20  # so much of a value identifies a copy that was cut short
# A password or a false alarm can be part of an id or a folder, without which a conversation can't be resumed.
_WITHIN_ID = re.compile(rb'"(?:\w*[uU]uid|\w*UUID|sessionId|id|tool_use_id|type|role|model|cwd|version)": ?"[^"\n]*\Z')
_NAME = re.compile(r"(?:[A-Z]?[a-z]{2,}+[_.-]?)++|[A-Z_]+|[\d.]+")
_GOES_ON = re.compile(rb"[\w+/=-]")


class Target(NamedTuple):
    """A secret's value. It is only ever in memory."""

    fingerprint: str
    value: str
    pieces: tuple[bytes, ...]  # the value, or a private key's lines
    is_key: bool
    is_guess: bool  # it was found only by the name before it
    seen_in: frozenset[str] = frozenset()  # the files in which the audit knows it for a secret
    can_hide: bool = False  # a bare copy of it is not known for one

    @property
    def is_word(self) -> bool:
        """Such a password is replaced only where it is used as one: elsewhere it is ordinary text."""
        return len(self.value) < 24 and bool(_NAME.fullmatch(self.value))


class Plan(NamedTuple):
    targets: tuple[Target, ...]
    files: dict[Source, int]  # with the number of copies in each
    running: list[Source]
    saved_work: list[Source]
    failed: dict[str, str]


class Outcome(NamedTuple):
    files: dict[Source, int]
    running: list[Source]
    failed: dict[str, str]
    held_back: Sequence[Source] = ()  # so that the audit still finds a secret whose other copies it can't recognise


def plan(
    report: Report,
    secrets: Sequence[Secret],
    running: Collection[Key],
    *,
    saved_work: bool = False,
    reporter: Reporter | None = None,
) -> Plan:
    result = Plan(_targets(report, secrets), {}, [], [], {})
    everything = [*sources.audited(), *sources.copies()] if result.targets else []
    everything = [source for source in everything if not source.path.endswith(_DRAFT)]
    read_back = {target.fingerprint for target in result.targets}
    for secret in secrets:
        if secret.fingerprint not in read_back:
            result.failed[secret.places[0].file] = f"it changed while {secret.fingerprint} was being read"
    jobs = [(source, result.targets) for source in everything]
    for (source, _), copies in parallel.run(
        _count, jobs, [source.size for source in everything], "Looking for copies", reporter
    ):
        if isinstance(copies, str):
            result.failed[source.path] = copies
        elif copies and _is_in_use(source, running):
            result.running.append(source)
        elif copies and source.kind in (sources.SAVED_WORK, sources.CHECKPOINTS) and not saved_work:
            result.saved_work.append(source)
        elif copies:
            result.files[source] = copies
    return result


def apply(plan: Plan, running: Collection[Key], reporter: Reporter | None = None) -> Outcome:
    idle = [source for source in plan.files if not _is_in_use(source, running)]
    outcome = Outcome({}, [*plan.running, *plan.files.keys() - idle], dict(plan.failed))

    def rewrite(chosen: list[Source], *, only_bare: bool = False) -> None:
        jobs, sizes = [(source, plan.targets, only_bare) for source in chosen], [source.size for source in chosen]
        for (source, *_), done in parallel.run(_rewrite, jobs, sizes, "Redacting", reporter) if jobs else ():
            if done is None:
                outcome.running.append(source)
            elif isinstance(done, str):
                outcome.failed[source.path] = done
            elif done or not only_bare:
                outcome.files[source] = outcome.files.get(source, 0) + done

    # The files by which the audit knows a secret go last. So after a kill it is still reported, and can be named again.
    telling = {path for target in plan.targets for path in target.seen_in}
    with locks.held(paths.lock("redact")):
        try:
            rewrite([source for source in idle if source.path not in telling])
            last = [source for source in idle if source.path in telling]
            # A file that tells of one secret may hold a bare copy of another.
            hiding = [target for target in plan.targets if target.can_hide]
            rewrite([it for it in last if any(it.path not in target.seen_in for target in hiding)], only_bare=True)
            last = [source for source in last if source not in outcome.running and source.path not in outcome.failed]
            _clean_state(_finder(plan.targets))
            _drop_caches()
            left = [*outcome.running, *(source for source in idle if source.path in outcome.failed)]
            held_back = _reminders(plan.targets, left, last)
            rewrite([source for source in last if source not in held_back])
        finally:
            _drop_caches()
    return outcome._replace(held_back=held_back)


def _reminders(targets: Sequence[Target], left: Sequence[Source], telling: Sequence[Source]) -> list[Source]:
    """For each secret that would be left only where the audit can't recognise it, one file in which it can."""
    kept: list[Source] = []
    for target in targets:
        is_lost = target.can_hide and target.seen_in.isdisjoint(source.path for source in (*left, *kept))
        if is_lost and any(_count((source, (target,))) for source in left):
            kept += sorted((it for it in telling if it.path in target.seen_in), key=lambda it: it.size)[:1]
    return kept


class Finder:
    def __init__(self, targets: Sequence[Target]) -> None:
        self._values = {target.value for target in targets}
        self._keys = [target.value for target in targets if target.is_key]
        self._by_start: dict[bytes, list[tuple[bytes, Target]]] = {}
        for target in targets:
            for piece in target.pieces:
                for form in _forms(piece) if len(piece) >= 12 or not target.is_key else ():
                    self._by_start.setdefault(form[:_START], []).append((form, target))
        self._candidates = list(self._by_start.values())
        self._candidates += [[] for _ in prefilter.COLOUR_STARTS]  # a copy in colours is known only once it is sifted
        self._search = prefilter.Literals([*self._by_start, *prefilter.COLOUR_STARTS])

    def spans(self, block: bytes) -> list[masking.Span]:
        """Where the copies are, in order and without overlap."""
        hits = self._search.find(block)
        if not hits:
            return []
        found: list[masking.Span] = []
        of_other_keys: set[int] = set()  # keys of one format can share their first line
        for secret in prefilter.sift(block).secrets:
            is_key = secret.shape is masking.PRIVATE_KEY
            if secret.value in self._values or (is_key and any(key.startswith(secret.value) for key in self._keys)):
                found += secret.spans
            elif is_key:
                of_other_keys.update(start for start, _ in secret.spans)
        for start, index in hits:
            for form, target in self._candidates[index]:
                is_near = block.startswith(form[: len(form) // 2 + 1], start)
                if is_near and not (target.is_key and start in of_other_keys):
                    found += _copy_at(block, start, form, target)
        merged: list[masking.Span] = []
        for start, end in sorted(found):
            if merged and start < merged[-1][1]:
                start, end = merged[-1][0], max(end, merged.pop()[1])
            merged.append((start, end))
        return merged

    def redacted(self, block: bytes, *, is_json: bool, only_bare: bool = False) -> tuple[bytes, int]:
        """`only_bare` leaves the copies that the audit recognises."""
        pieces: list[bytes] = []
        spans, position = self.spans(block), 0
        if only_bare and spans:
            known = [span for secret in prefilter.sift(block).secrets for span in secret.spans]
            spans = [(start, end) for start, end in spans if not any(start < to and at < end for at, to in known)]
        is_binary = bool(spans) and b"\0" in block  # then the length must stay
        for start, end in spans:
            before = block[position:start]
            if is_json and not is_binary and (len(before) - len(before.rstrip(b"\\"))) % 2:
                before = before[:-1]  # the secret's first letter completed an escape
            pieces += before, b"*" * (end - start) if is_binary else MARK
            position = end
        return b"".join([*pieces, block[position:]]), len(spans)


@functools.lru_cache(maxsize=1)
def _finder(targets: tuple[Target, ...]) -> Finder:
    return Finder(targets)


def _forms(piece: bytes) -> set[bytes]:
    """As it is, and as JSON and URLs spell it."""
    value = piece.decode(errors="replace")
    escaped = json.dumps(value)[1:-1]
    spellings = (escaped, escaped.replace("/", "\\/"), escaped.replace("/", "\\\\/"), quote(value, safe=""))
    decoded = unquote(value)
    is_plain = len(decoded) >= 8 and not re.search(r'["\\\s]', decoded)
    return {piece, *(each.encode() for each in (*spellings, *([decoded] if is_plain else [])))}


def _copy_at(block: bytes, start: int, form: bytes, target: Target) -> Iterator[masking.Span]:
    if target.is_word or _WITHIN_ID.search(block, max(0, start - 300), start):
        return
    there = block[start : start + len(form)]
    length = next((at for at, byte in enumerate(there) if byte != form[at]), len(there))
    ends_here = not _GOES_ON.match(block, start + length)
    is_whole = length == len(form) and (length >= 12 or not block[start + length : start + length + 1].isalnum())
    if is_whole or (ends_here and not target.is_guess and not _is_shared(form, length)):
        yield start, start + length


def _is_shared(form: bytes, length: int) -> bool:
    """The start of a JWT, up to its signature, is no secret."""
    return form.startswith(b"eyJ") and length <= form.rfind(b".") + 1


def _targets(report: Report, secrets: Sequence[Secret]) -> tuple[Target, ...]:
    """Read the values back from the places where the audit saw them."""
    found = []
    for secret in secrets:
        for place in secret.places:
            with log.suppress(OSError, CcmuxError), checkpoints.open_at(report.scanned[place.file], place.blob) as file:
                file.seek(max(0, place.offset - 2000))
                block = next(prefilter.blocks(file), b"")
                seen = (
                    each
                    for each in prefilter.sift(block).secrets
                    if masking.fingerprint(each.value) == secret.fingerprint
                )
                if its := next(seen, None):
                    lines = tuple(block[start:end] for start, end in its.spans)
                    is_key = its.shape is masking.PRIVATE_KEY
                    pieces = lines if is_key else (b"".join(lines),)
                    is_guess, seen_in = secret.severity == "low", frozenset(each.file for each in secret.places)
                    can_hide = bool(its.shape.tails) and not is_key
                    found.append(Target(secret.fingerprint, its.value, pieces, is_key, is_guess, seen_in, can_hide))
                    break
    return tuple(found)


def _count(job: tuple[Source, tuple[Target, ...]]) -> int | str:
    source, targets = job
    try:
        if source.kind == sources.CHECKPOINTS:
            return sum(_in_blobs(source, targets).values())
        with source.open() as file:
            return _in_file(file, targets)
    except FileNotFoundError:
        return 0
    except CcmuxError as error:
        return error.problem
    except OSError as error:
        return error.strerror or str(error)


def _in_file(file: IO[bytes], targets: tuple[Target, ...]) -> int:
    return sum(len(_finder(targets).spans(block)) for block in prefilter.blocks(file))


def _in_blobs(source: Source, targets: tuple[Target, ...]) -> dict[str, int]:
    files = checkpoints.contents(source, checkpoints.names(source))
    return {blob: copies for blob, file in files if (copies := _in_file(file, targets))}


def _rewrite(job: tuple[Source, tuple[Target, ...], bool]) -> int | str | None:
    """The number of copies replaced, or what went wrong. None if its conversation has been resumed meanwhile."""
    source, targets, only_bare = job
    is_json = ".json" in os.path.basename(source.path)

    def pour(old: IO[bytes], new: IO[bytes]) -> int:
        copies = 0
        for block in prefilter.blocks(old):
            cleaned, count = _finder(targets).redacted(block, is_json=is_json, only_bare=only_bare)
            new.write(cleaned)
            copies += count
        new.flush()
        return copies

    draft = f".{masking.fingerprint(os.path.basename(source.path))}{_DRAFT}"
    try:
        if source.kind == sources.CHECKPOINTS:
            if only_bare:  # a checkpoint is dropped whole
                return 0
            checkpoints.forget(source, holders := _in_blobs(source, targets))
            return sum(holders.values())
        with source.folder() as (folder, name), files.open_untrusted(name, folder) as old:
            with contextlib.suppress(FileNotFoundError):  # one that a kill left holds the file's other secrets
                os.unlink(draft, dir_fd=folder)
            try:
                with open(
                    os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o600, dir_fd=folder), "ab"
                ) as new:
                    copies, before = pour(old, new), os.fstat(old.fileno())
                    os.fchmod(new.fileno(), stat.S_IMODE(before.st_mode))
                    # Claude Code picks the latest conversation, and expires old ones, by this time.
                    os.utime(new.fileno(), ns=(before.st_atime_ns, before.st_mtime_ns))
                    os.fsync(new.fileno())
                    if _is_in_use(source, [("", live) for live in registry.running(folders.config_dir())]):
                        return None
                    if not os.path.samestat(before, os.stat(name, dir_fd=folder, follow_symlinks=False)):
                        return "it was replaced while it was being redacted"
                    os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
                    return copies + pour(old, new)  # every running Claude Code appends to history.jsonl
            finally:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=folder)
    except CcmuxError as error:
        return error.problem
    except OSError as error:
        return error.strerror or str(error)


def _is_in_use(source: Source, running: Collection[Key]) -> bool:
    if source.kind in (sources.TRASHED, sources.SAVED_WORK, sources.CHECKPOINTS):
        return False
    return (
        locks.is_held(SessionFiles.of(source.session).alive) if source.session else ("", source.conversation) in running
    )


def _clean_state(finder: Finder) -> None:
    """A webhook's issue and a session's record can hold a secret too."""
    if not state.database().exists():
        return
    with state.transaction("PRAGMA secure_delete = ON;") as db:
        for (table,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall():
            for column in [row["name"] for row in db.execute(f'PRAGMA table_info("{table}")')]:
                texts = db.execute(f"""SELECT DISTINCT "{column}" FROM "{table}" WHERE typeof("{column}") = 'text'""")
                for (value,) in texts.fetchall():
                    cleaned, count = finder.redacted(value.encode(), is_json=True)
                    if count:
                        db.execute(
                            f'UPDATE "{table}" SET "{column}" = ? WHERE "{column}" = ?', (cleaned.decode(), value)
                        )
    # Rows that were deleted earlier linger in free pages and in the log.
    state.query("VACUUM;", "PRAGMA wal_checkpoint(TRUNCATE)")


def _drop_caches() -> None:
    """They hold no secret that was recognised, but a bare password can't be."""
    database.discard()
    for file in paths.cache_dir().glob("audit-*"):
        file.unlink(missing_ok=True)
