"""Removing every copy of a secret, and leaving every other byte as it is."""

import contextlib
import os
import stat
from collections.abc import Collection, Sequence
from typing import IO, NamedTuple

from ccmux import masking, paths, state
from ccmux.audit import prefilter, sources
from ccmux.audit.copies import Finder, Target, finder_of
from ccmux.audit.report import Report, Secret
from ccmux.audit.sources import Source
from ccmux.checkpoints import thinning
from ccmux.claude import folders, registry
from ccmux.errors import CcmuxError
from ccmux.history import database, parallel
from ccmux.history.conversations import Key
from ccmux.paths import SessionFiles
from ccmux.reporter import Reporter
from ccmux.system import files, locks, log

_DRAFT = ".ccmux-redacting"
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND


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
    targets, failed = [], {}
    for secret in secrets:
        if target := _read_back(report, secret):
            targets.append(target)
        else:
            failed[secret.places[0].file] = f"it changed while {secret.fingerprint} was being read"
    result = Plan(tuple(targets), {}, [], [], failed)
    everything = [*sources.audited(), *sources.copies()] if targets else []
    everything = [source for source in everything if not source.path.endswith(_DRAFT)]
    jobs = [(source, result.targets) for source in everything]
    sizes = [source.size for source in everything]
    for (source, _), copies in parallel.run(_count, jobs, sizes, "Looking for copies", reporter):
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
            _clean_state(finder_of(plan.targets))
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


def _read_back(report: Report, secret: Secret) -> Target | None:
    """Its value, from a place where the audit saw it."""
    for place in secret.places:
        with log.suppress(OSError, CcmuxError), report.scanned[place.file].open_at(place.blob) as file:
            file.seek(max(0, place.offset - 2000))
            block = next(prefilter.blocks(file), b"")
            for seen in prefilter.sift(block).secrets:
                if masking.fingerprint(seen.value) == secret.fingerprint:
                    lines = tuple(block[start:end] for start, end in seen.spans)
                    is_key = seen.shape is masking.PRIVATE_KEY
                    pieces = lines if is_key else (b"".join(lines),)
                    is_guess, seen_in = secret.severity == "low", frozenset(each.file for each in secret.places)
                    can_hide = bool(seen.shape.tails) and not is_key
                    return Target(secret.fingerprint, seen.value, pieces, is_key, is_guess, seen_in, can_hide)
    return None


def _count(job: tuple[Source, tuple[Target, ...]]) -> int | str:
    source, targets = job
    try:
        if source.kind == sources.CHECKPOINTS:
            return sum(_in_blobs(source, targets).values())
        with source.open() as file:
            return _in_file(file, targets)
    except FileNotFoundError:
        return 0
    except (OSError, CcmuxError) as error:
        return sources.reason(error)


def _in_file(file: IO[bytes], targets: tuple[Target, ...]) -> int:
    return sum(len(finder_of(targets).spans(block)) for block in prefilter.blocks(file))


def _in_blobs(source: Source, targets: tuple[Target, ...]) -> dict[str, int]:
    blobs = source.contents(thinning.blobs(source.store))
    return {blob: copies for blob, file in blobs if (copies := _in_file(file, targets))}


def _rewrite(job: tuple[Source, tuple[Target, ...], bool]) -> int | str | None:
    """The number of copies replaced, or what went wrong. None if its conversation has been resumed meanwhile."""
    source, targets, only_bare = job
    is_json = ".json" in os.path.basename(source.path)

    def pour(old: IO[bytes], new: IO[bytes]) -> int:
        copies = 0
        for block in prefilter.blocks(old):
            cleaned, count = finder_of(targets).redacted(block, is_json=is_json, only_bare=only_bare)
            new.write(cleaned)
            copies += count
        new.flush()
        return copies

    draft = f".{masking.fingerprint(os.path.basename(source.path))}{_DRAFT}"
    try:
        if source.kind == sources.CHECKPOINTS:
            if only_bare:  # a checkpoint is dropped whole
                return 0
            thinning.forget(source.store, holders := _in_blobs(source, targets), "it held a secret, and was redacted")
            return sum(holders.values())
        with source.folder() as (folder, name), files.open_untrusted(name, folder) as old:
            with contextlib.suppress(FileNotFoundError):  # one that a kill left holds the file's other secrets
                os.unlink(draft, dir_fd=folder)
            try:
                with open(os.open(draft, _NEW_FILE, 0o600, dir_fd=folder), "ab") as new:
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
    except (OSError, CcmuxError) as error:
        return sources.reason(error)


def _is_in_use(source: Source, running: Collection[Key]) -> bool:
    if source.kind in (sources.TRASHED, sources.SAVED_WORK, sources.CHECKPOINTS):
        return False
    if source.session:
        return locks.is_held(SessionFiles.of(source.session).alive)
    return ("", source.conversation) in running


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
                        update = f'UPDATE "{table}" SET "{column}" = ? WHERE "{column}" = ?'
                        db.execute(update, (cleaned.decode(), value))
    # Rows that were deleted earlier linger in free pages and in the log.
    state.query("VACUUM;", "PRAGMA wal_checkpoint(TRUNCATE)")


def _drop_caches() -> None:
    """They hold no secret that was recognised, but a bare password can't be."""
    database.discard()
    for file in paths.cache_dir().glob("audit-*"):
        file.unlink(missing_ok=True)
