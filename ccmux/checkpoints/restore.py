"""Putting a checkpoint back. Each function can be repeated after a crash, and follows no link in the worktree."""

import contextlib
import errno
import os
import stat
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ccmux.checkpoints import capture, scan
from ccmux.checkpoints.store import Change, Checkpoint, Details, Source, Store, joined, run, split
from ccmux.checkpoints.subpaths import is_under, overlaps, with_parents
from ccmux.system import files, trees

_LINK, _DRAFT = 0o120000, ".ccmux-rewind.tmp"


class Files(NamedTuple):
    """What it takes to get from one checkpoint's files to another's."""

    changes: list[Change]
    modes: list[str]  # only these differ
    folders: list[str]  # empty ones, to make or remove
    spared: list[str]  # too large for one of the two, and so left alone


def compare(store: Store, now: Checkpoint, wanted: Checkpoint, paths: Sequence[str] = ()) -> Files:
    here, there = store.details(now), store.details(wanted)
    spared = {*here.too_large, *there.too_large}
    unknown = {*spared, *here.left_out, *there.left_out}

    def counts(path: str) -> bool:
        return (not paths or is_under(path, paths)) and unknown.isdisjoint(with_parents([path]))

    changes = [change for change in store.changes(now, wanted) if counts(change.path)]
    modes = {path for path, _ in here.modes.items() ^ there.modes.items()} - {change.path for change in changes}
    return Files(
        changes,
        sorted(filter(counts, modes)),
        sorted(filter(counts, {*here.empty_folders} ^ {*there.empty_folders})),
        sorted(path for path in spared if not paths or overlaps(path, paths)),
    )


def from_checkout(store: Store, wanted: Checkpoint, details: Details) -> Files:
    """For a new worktree at the checkpoint's HEAD."""
    changes = store.changes(wanted._replace(tree=wanted.head), wanted, "--ignore-submodules")
    changes = [change for change in changes if not is_under(change.path, details.too_large)]
    return Files(changes, list(details.modes), details.empty_folders, details.too_large)


def put_files(store: Store, worktree: str, todo: Files, details: Details) -> list[str]:
    """Returns what could not be put back, with the reasons."""
    failures = []

    @contextlib.contextmanager
    def trying(path: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            failures.append(f"{path} ({error.strerror})")

    gone = [change.path for change in todo.changes if not change.new]
    for path in gone:
        with trying(path), contextlib.suppress(FileNotFoundError), _folder_of(worktree, path) as (folder, name):
            os.unlink(name, dir_fd=folder)
    emptied = with_parents([*todo.folders, *(path.rpartition("/")[0] for path in gone)])
    for path in sorted(emptied.difference(details.empty_folders), reverse=True):
        with contextlib.suppress(OSError), _folder_of(worktree, path) as (folder, name):  # it is not empty
            os.rmdir(name, dir_fd=folder)
    written = [change for change in todo.changes if change.new]
    for change, content in zip(written, store.contents(change.new for change in written), strict=True):
        with trying(change.path), _folder_of(worktree, change.path, details) as (folder, name):
            usual = scan.usual_mode(details.umask, bool(change.mode & 0o100))
            _write(folder, name, content, None if change.mode == _LINK else details.modes.get(change.path, usual))
    for path in set(todo.folders).intersection(details.empty_folders):
        with trying(path), _folder_of(worktree, f"{path}/.", details):
            pass
    for path in todo.modes:
        with trying(path), contextlib.suppress(FileNotFoundError, NotADirectoryError):
            _set_mode(worktree, path, details)
    return failures


def put_repository(store: Store, source: Source, wanted: Checkpoint, details: Details, done: Files) -> None:
    """HEAD, its branch, the index, and any merge or rebase that was in progress."""
    git = source.agent_git
    put_objects(store, source, wanted, details)
    move = ["update-ref", "--no-deref", "-m", "ccmux: rewind"]
    for ref, tip in (details.tips | ({details.branch or "HEAD": wanted.head} if wanted.head else {})).items():
        run(git, *move, ref, tip)
    if details.branch:
        if not wanted.head:
            run(git, "update-ref", "-d", details.branch)
        run(git, "symbolic-ref", "HEAD", details.branch)
    put_index(git, wanted.head, details, done)
    put_operation(source.agent_git_dir, details.operation)


def put_objects(store: Store, source: Source, wanted: Checkpoint, details: Details, *, check: bool = False) -> None:
    """`check` them if a sandbox made them, and they are to leave it."""
    if needed := {wanted.head, *details.tips.values(), *capture.staged_blobs(details.staged)} - {""}:
        with tempfile.TemporaryFile(dir=store.folder) as pack:  # `git gc` may have taken them
            revisions = joined([*needed, f"^{source.base}"], "\n")
            store.git("pack-objects", "--revs", "-q", "--stdout", stdin=revisions, stdout=pack)
            pack.seek(0)
            run(source.agent_git, "unpack-objects", "-q", *["--strict"] * check, stdin=pack)


def put_operation(git_dir: str, operation: dict[str, str]) -> None:
    for name in (*capture.OPERATION_FILES, *capture.OPERATION_FOLDERS):
        trees.remove(Path(git_dir, name))
    for path, content in operation.items():
        if "/" in path:
            Path(git_dir, path).parent.mkdir(exist_ok=True)
        with _folder_of(git_dir, path) as (folder, name):
            _write(folder, name, os.fsencode(content), 0o644)


def put_index(git: Sequence[str], head: str, details: Details, done: Files) -> None:
    """Only the entries that differ, so that the others keep their flags, as in a sparse checkout."""
    wanted: dict[str, list[str]] = {}
    for entry in split(run(git, "ls-tree", "-r", "-z", "--full-tree", head)) if head else ():
        about, _, path = entry.partition("\t")
        mode, _, blob = about.split(" ")
        wanted[path] = [f"{mode} {blob} 0\t{path}"]
    staged = _by_path(details.staged) | {path: list[str]() for path in details.intended}
    wanted |= {path: [entry for entry in entries if entry[0] != "0"] for path, entries in staged.items()}
    tagged = split(run(git, "ls-files", "-z", "--stage", "-v"))
    now = _by_path([entry[2:] for entry in tagged])
    # git takes a file of another size for changed, even if only its line ends are. And the listing does not show
    # that an added entry is only intended.
    rewritten = {change.path for change in done.changes}
    stale = {*staged, *rewritten.intersection(entry.partition("\t")[2] for entry in tagged if entry[0] == "H")}
    differing = sorted(path for path in {*now, *wanted} if path in stale or now.get(path) != wanted.get(path))
    removals = [f"0 {now[path][0].split(' ')[1]}\t{path}" for path in differing if path in now]
    additions = [entry for path in differing for entry in wanted.get(path, ())]
    if differing:
        run(git, "update-index", "-z", "--index-info", stdin=joined([*removals, *additions]))
    if details.intended:
        _intend(git, details)


def _intend(git: Sequence[str], details: Details) -> None:
    """Only `git add` makes such entries, and their files may be gone. A sandbox's git sees no files, and fails."""
    with tempfile.TemporaryDirectory(prefix="ccmux-") as top:
        for path, mode in details.intended.items():
            if {"", ".."}.isdisjoint(path.split("/")):
                with _folder_of(top, path, details) as (folder, name):
                    _write(folder, name, b".", None if mode == "120000" else 0o700 if mode == "100755" else 0o600)
        names = [f":(literal){path}" for path in details.intended]
        run([*git, "-C", top], "add", "--intent-to-add", "--force", "--", *names, ok=(0, 1, 128))


def _by_path(entries: Sequence[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for entry in entries:
        found.setdefault(entry.partition("\t")[2], []).append(entry)
    return found


def _write(folder: int, name: str, content: bytes, mode: int | None) -> None:
    """A link, if there is no mode. It takes the old file's place, so that a hard link to that is left alone."""
    with contextlib.suppress(FileNotFoundError):
        os.unlink(_DRAFT, dir_fd=folder)
    if mode is None:
        os.symlink(content, _DRAFT, dir_fd=folder)
    try:
        if mode is not None:
            with open(os.open(_DRAFT, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as file:
                file.write(content)
                os.fchmod(file.fileno(), mode)
        os.rename(_DRAFT, name, src_dir_fd=folder, dst_dir_fd=folder)
    except OSError:
        os.unlink(_DRAFT, dir_fd=folder)
        raise


def _set_mode(worktree: str, path: str, details: Details) -> None:
    with _folder_of(worktree, path) as (folder, name):
        try:
            file = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        except OSError as error:
            if error.errno == errno.ELOOP:  # a link has taken the place of a folder
                return
            raise
    try:
        mode = os.fstat(file).st_mode
        os.fchmod(
            file, details.modes.get(path, scan.usual_mode(details.umask, stat.S_ISDIR(mode) or bool(mode & 0o100)))
        )
    finally:
        os.close(file)


@contextlib.contextmanager
def _folder_of(top: str, path: str, making: Details | None = None) -> Iterator[tuple[int, str]]:
    """The open folder that holds a path, and the name in it. With `making`, missing folders are made."""
    *steps, name = path.split("/")
    for depth, step in enumerate(steps if making else ()):
        assert making
        with files.folder_below(top, steps[:depth]) as folder, contextlib.suppress(FileExistsError):
            os.mkdir(step, making.modes.get("/".join(steps[: depth + 1]), 0o777 & ~making.umask) | 0o700, dir_fd=folder)
    with files.folder_below(top, steps) as folder:
        yield folder, name
