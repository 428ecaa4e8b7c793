"""The one trash, for closed sessions, conversations and memories. Nothing leaves it until the user says so.

An item is a folder that holds `item.json` and, as plain files, what was removed. Folders whose names start with a dot
are being filled or deleted, and hold nothing that exists only there.
"""

import contextlib
import errno
import filecmp
import json
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ccmux import paths, text
from ccmux.errors import BadInput, NotFound, Taken
from ccmux.system import files, locks, trees

RECORD = "item.json"
DAMAGED = "damaged"  # the kind of an item whose record can't be read
LARGE = 500_000_000  # bytes


@dataclass(frozen=True)
class Item:
    id: str
    kind: str  # session, conversation or memory
    name: str
    trashed_at: float
    paths: list[Path]  # where its files were
    meta: dict[str, Any] = field(default_factory=dict)  # plain JSON, for whoever put it here

    @property
    def folder(self) -> Path:
        return root() / self.id

    @property
    def stored(self) -> list[Path]:
        """Where each of `paths` is now."""
        return [self.folder / "files" / str(number) / path.name for number, path in enumerate(self.paths)]

    def size(self) -> int:
        return trees.size(self.folder)


def root() -> Path:
    return paths.ccmux_dir() / "trash"


def items() -> list[Item]:
    """Oldest first."""
    found = filter(None, (get(folder.name) for folder in root().glob("[!.]*")))
    return sorted(found, key=lambda item: item.trashed_at)


def size() -> int:
    """A session's was noted as it was saved, so that no close has to walk the whole trash."""
    return sum(item.meta.get("size") or item.size() for item in items())


def get(item_id: str) -> Item | None:
    try:
        record = json.loads((root() / item_id / RECORD).read_bytes())
        places = [Path(path) for path in record["paths"]]
        return Item(item_id, record["kind"], record["name"], record["trashed_at"], places, record["meta"])
    except (FileNotFoundError, NotADirectoryError, ValueError, LookupError, TypeError):
        if not any((root() / item_id).glob("[!.]*")):
            return None
        # Its files may be whole, so it must stay in sight.
        return Item(item_id, DAMAGED, item_id, (root() / item_id).stat().st_mtime, [])


def find(wanted: str) -> Item:
    """By its id, its name, or the start of its id."""
    known = items()
    matches = (
        [item for item in known if item.id == wanted]
        or [item for item in known if wanted in (item.name, item.meta.get("alias"))]
        or [item for item in known if len(wanted) >= 4 and item.id.startswith(wanted)]
    )
    if not matches:
        near = text.did_you_mean(wanted, [item.name for item in known])
        raise NotFound(f"the trash has no {wanted}", near or "see what it holds: ccmux trash list")
    if len(matches) > 1:
        ids = [item.id for item in reversed(matches)]
        raise BadInput(
            f"the trash has {len(ids)} items that fit {wanted}", f"give an id, newest first: {text.some(ids)}"
        )
    return matches[0]


def put(kind: str, name: str, places: Sequence[Path], meta: Mapping[str, Any] | None = None) -> Item:
    """Move files and folders here as one item, all or none. Those that don't exist are passed over.

    The first place goes last. So after a kill the caller still finds it, and its next call fills the same item.
    """
    with _locked():
        present = [path.absolute() for path in places if os.path.lexists(path)]
        if not present:
            raise NotFound(f"{name} is already gone")
        item = Item(os.urandom(6).hex(), kind, name, time.time(), present, dict(meta or {}))
        journal = root() / ".moving"
        if journal.exists() and (begun := get(journal.read_text())) and _is_unfinished(begun, present[0]):
            item = replace(item, id=begun.id, paths=list(dict.fromkeys([*begun.paths, *present])))
        moves = [move for move in zip(item.paths, item.stored, strict=True) if move[0] in present]
        try:
            files.write(journal, item.id)
            _write_record(item, item.folder)  # first, so that whatever a kill leaves here can be restored
            _move_all(moves[::-1])
        except BaseException:
            if not any(map(os.path.lexists, item.stored)):
                trees.remove(item.folder)
            raise
        finally:
            journal.unlink(missing_ok=True)
    return item


@contextlib.contextmanager
def filling(item: Item) -> Iterator[Path]:
    """A folder for copies. When the block ends well it becomes the item, in the place of any with that id.

    The caller makes sure that nobody else is filling the same id.
    """
    draft = folders(item.id)[1]
    trees.remove(draft)
    try:
        yield files.private_folder(draft)
        _write_record(item, draft)
        with _locked():
            _delete(item.folder)
        draft.rename(item.folder)
        trees.flush(root())
    finally:
        trees.remove(draft)


def restore(item: Item, finish: Callable[[], object] = lambda: None) -> None:
    """Put back what `put` took, all or none, and never over something else.

    The item goes only after `finish`, so that a restore that was killed can be run again.
    """
    with _locked():
        if not get(item.id):
            raise NotFound(f"{item.name} is no longer in the trash")
        if not item.paths:
            raise NotFound(f"the record of {item.name} is damaged", f"copy its files from {paths.tilde(item.folder)}")
        moves = [move for move in zip(item.stored, item.paths, strict=True) if os.path.lexists(move[0])]
        for stored, place in moves:
            _require_no_planted_link(place)
            if not _has_all_of(place, stored):
                _require_free(place)
        _move_all(moves)
        finish()
        _delete(item.folder)


def folders(item_id: str) -> tuple[Path, Path]:
    """That of an item, and the one in which `filling` makes it."""
    return root() / item_id, root() / f".new-{item_id}"


def discard(item_id: str) -> None:
    """Delete an item for good, with any draft of it."""
    with _locked():
        for folder in folders(item_id):
            _delete(folder)


def sweep() -> None:
    """Finish the deletions that were cut short."""
    for folder in root().glob(".old-*"):
        with _locked():
            trees.remove(folder)


def _locked() -> contextlib.AbstractContextManager[int]:
    return locks.held(paths.lock("trash"))


def _write_record(item: Item, folder: Path) -> None:
    record = {name: value for name, value in vars(item).items() if name != "id"}
    files.write(folder / RECORD, json.dumps(record, default=str))


def _delete(folder: Path) -> None:
    if folder.exists():
        # Renamed first, so that half an item is never taken for a whole one.
        trees.remove(folder.rename(root() / f".old-{os.urandom(6).hex()}"))


def _require_free(place: Path) -> None:
    if os.path.lexists(place):
        raise Taken(f"{paths.tilde(place)} exists, and ccmux won't overwrite it", "move it away, and try again")


def _require_no_planted_link(place: Path) -> None:
    """A sandbox may since have swapped a folder on the way for a link to one of the user's."""
    for folder in place.parents:
        if paths.ccmux_dir() / "sessions" in folder.parents and folder.is_symlink():
            raise Taken(f"{paths.tilde(folder)} is a link that a sandbox may have left", "delete it, and try again")


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    copied = []
    with contextlib.ExitStack() as undo:
        for source, destination in moves:
            files.private_folder(destination.parent)
            if _has_all_of(destination, source):  # a move between two disks was killed once it had copied
                copied.append(source)
                continue
            _require_free(destination)
            try:
                source.rename(destination)
                undo.callback(destination.rename, source)
            except OSError as error:
                if error.errno != errno.EXDEV:
                    raise
                if not os.access(source.parent, os.W_OK):
                    raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(source.parent)) from None
                _copy_whole(source, destination)
                undo.callback(trees.remove, destination)
                copied.append(source)
        undo.pop_all()
    for source in copied:
        trees.remove(source)


def _is_unfinished(item: Item, first: Path) -> bool:
    return item.paths[:1] == [first] and (not os.path.lexists(item.stored[0]) or _has_all_of(item.stored[0], first))


def _has_all_of(copy: Path, source: Path) -> bool:
    if source.is_symlink() or copy.is_symlink():
        return source.is_symlink() and copy.is_symlink() and source.readlink() == copy.readlink()
    if source.is_dir():
        return copy.is_dir() and all(_has_all_of(copy / each.name, each) for each in source.iterdir())
    return copy.is_file() and filecmp.cmp(source, copy, shallow=False)


def _copy_whole(source: Path, destination: Path) -> None:
    draft = destination.with_name(f".ccmux-{os.urandom(6).hex()}.tmp")
    try:
        trees.copy(source, draft)
        _require_free(destination)
        draft.rename(destination)
        trees.flush(destination.parent)
    finally:
        trees.remove(draft)
