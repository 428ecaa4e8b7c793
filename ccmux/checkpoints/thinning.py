"""Keeping a store small, and taking out of it what must not be kept."""

import os
import shutil
import time
from collections.abc import Collection, Sequence

from ccmux.checkpoints import capture
from ccmux.checkpoints.store import Checkpoint, Details, Kind, Store, joined, pin, plain_git, run
from ccmux.system import trees
from ccmux.system.loose_json import parse_object, record_of

_MIN_LOOSE = 256 << 10  # on the disk. Below that, packing gains nothing
_LOOK_SECONDS = 24 * 3600


def tidy(store: Store, max_bytes: int) -> None:
    """Pack what is worth it. Over the limit, drop old checkpoints until a quarter of it is free."""
    with store.locked():
        counted = dict(line.split(": ") for line in store.git("count-objects", "-v", borrowing=False).splitlines())
        loose, packed = int(counted["size"]) << 10, int(counted["size-pack"]) << 10
        if loose + packed <= max_bytes and loose < max(_MIN_LOOSE, packed / 2):
            return
        log, old = store.read(), time.time() - _LOOK_SECONDS
        log = _drop(store, log, {one.id for one in _expendable(log) if one.kind is Kind.LOOK and one.at < old}, "")
        limit = max_bytes
        while trees.size(store.git_dir / "objects") > limit and (spare := _expendable(log)):
            log = _drop(store, log, {one.id for one in spare[: len(spare) // 4 + 1]}, "it was thinned out")
            limit = max_bytes * 3 // 4


def blobs(store: Store) -> dict[str, str]:
    """Each blob that the store itself holds, with a path that it had. `Store.contents` reads them."""
    if not store.borrowed.exists():
        return {}
    with store.locked():
        own, named = _own(store), _reachable(store, store.read())
    return {blob: named.get(blob, "") for blob, kind in own.items() if kind == "blob"}


def forget(store: Store, unwanted: Collection[str], why: str) -> int:
    """Delete these blobs for good, with every checkpoint that needs one. Returns how many checkpoints went."""
    with store.locked():
        log = store.read()
        holders = {one.id for one in log if one.tree and not _reachable(store, [one]).keys().isdisjoint(unwanted)}
        store.cache.unlink(missing_ok=True)  # the index may name them
        _drop(store, log, holders, why)
    return len(holders)


def discard(store: Store, git_dir: os.PathLike[str]) -> None:
    """Delete all of a session's checkpoints."""
    if store.folder.exists() and os.path.isdir(git_dir):
        run(plain_git(os.fspath(git_dir)), "update-ref", "-d", pin(store.folder.parent.name))
    shutil.rmtree(store.folder, ignore_errors=True)


def _expendable(log: Sequence[Checkpoint]) -> list[Checkpoint]:
    """In the order in which they go. The first turn's start and the newest of each kind stay."""
    whole = [one for one in log if one.tree]
    first = [one.id for one in whole if one.kind is Kind.START][:1]
    kept = {*first, *{one.kind: one.id for one in whole}.values()}
    return sorted((one for one in whole if one.id not in kept), key=lambda one: one.kind is not Kind.LOOK)


def _drop(store: Store, log: Sequence[Checkpoint], ids: Collection[int], why: str) -> list[Checkpoint]:
    """Their records stay, so that the turns keep their numbers. All that the others need goes into one pack."""
    log = [one._replace(tree="", head="", details="", problem=why) if one.id in ids else one for one in log]
    store.rewrite(log := [one for one in log if one.tree or one.kind is not Kind.LOOK or one is log[-1]])
    own, objects = _own(store), store.git_dir / "objects"
    wanted = (f"{name} {path}" for name, path in _reachable(store, log).items() if name in own)
    options = ["-q", "--delta-base-offset", f"{objects}/pack/pack"]
    made = store.git("pack-objects", *options, stdin=joined(wanted, "\n"), borrowing=False).strip()
    for old in [*objects.glob("??"), *sorted(objects.glob("pack/*"))]:
        if made not in old.name:
            trees.remove(old)
    return log


def _own(store: Store) -> dict[str, str]:
    form = "--batch-check=%(objectname) %(objecttype)"
    return dict(
        line.split(" ") for line in store.git("cat-file", "--batch-all-objects", form, borrowing=False).splitlines()
    )


def _reachable(store: Store, log: Sequence[Checkpoint]) -> dict[str, str]:
    whole = [one for one in reversed(log) if one.tree]
    notes = list(dict.fromkeys(one.details for one in whole))
    details = [record_of(Details, parse_object(content)) for content in store.contents(notes)]
    commits = {*(one.head for one in whole), *(tip for one in details for tip in one.tips.values())} - {""}
    staged = (blob for one in details for blob in capture.staged_blobs(one.staged))
    found = dict.fromkeys([*notes, *staged], "")
    # Apart, as the second leaves out the base's trees, which `write-tree` would only write again.
    base = store.base.read_text()
    for roots in ([one.tree for one in whole], [*commits, f"^{base}"]):
        listed = store.git("rev-list", "--objects", "--missing=allow-any", "--stdin", stdin=joined(roots, "\n"))
        found |= {name: path for name, _, path in (line.partition(" ") for line in listed.split("\n")[:-1])}
    return found
