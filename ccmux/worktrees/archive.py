"""Saving a worktree in the trash.

    worktree/        each file that is not byte for byte as HEAD has it
    unchanged.json   the other files, the folders, and what the main checkout gave and still has
    after-teardown/  what the teardown wrote. All the rest is as it was before that
    git/             the worktree's own git dir: index, HEAD, reflog, a rebase in progress, submodules
    objects.pack     what only those need, and `git gc` would take

A ref keeps HEAD's commit. Nothing is added to the repository's object store.
"""

import contextlib
import functools
import hashlib
import json
import os
import re
import stat
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from subprocess import PIPE

from ccmux import paths, trash
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError
from ccmux.reporter import Reporter
from ccmux.sessions.lifecycle import Intent
from ccmux.sessions.record import Session
from ccmux.system import files, trees
from ccmux.system.files import read_pointer
from ccmux.system.git import Git, GitError
from ccmux.worktrees import heads, ignored_copies
from ccmux.worktrees.rebuildable import Rebuildable

KIND = "session"
FILES, UNCHANGED, GIT, PACK = "worktree", "unchanged.json", "git", "objects.pack"
LATER, DAMAGED_INDEX = "after-teardown", "index.damaged"

_STATE_FILE = re.compile(r"(?!FETCH_HEAD|COMMIT_EDITMSG)[A-Z_]+|(rebase-merge|rebase-apply|sequencer)/[a-z-]+")
_OBJECT_ID = re.compile(rb"\b[0-9a-f]{7,64}\b")
_PSEUDO_REFS = ("ORIG_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "AUTO_MERGE", "MERGE_AUTOSTASH")


@dataclass(frozen=True)
class Saved:
    item: trash.Item
    head: heads.Head
    copied: list[str]
    left_out: list[str]
    entries: list[trees.Entry]
    git_entries: list[trees.Entry]

    def is_current(self, worktree: Path | None, admin_dir: Path | None) -> bool:
        """Whether the folders, wherever they are now, still hold just what was saved."""
        left_out = set(self.left_out)
        entries = trees.walk(worktree, lambda path, _: path == ".git" or path in left_out) if worktree else ()
        return _marks([*entries, *_git_entries(admin_dir)]) == _marks([*self.entries, *self.git_entries])


def pin(session_id: str) -> str:
    return f"refs/ccmux/closed/{session_id}"


def save(settings: Config, session: Session, worktree: Path | None, admin_dir: Path | None, *, link: bool) -> Saved:
    """Either folder may be gone. Without its git dir nothing is known of the worktree, so all of it is copied.

    With `link`, the copies are hard links, through which a teardown would write.
    """
    git_entries = _git_entries(admin_dir)
    if admin_dir and not heads.is_readable(session, admin_dir):
        admin_dir = None
    entries, left_out = _survey(settings, session, worktree, admin_dir)
    has_repo = session.git_dir.is_dir()
    tip = heads.git_in(session).tip(session.branch) if has_repo else None
    head = heads.read(session, admin_dir) if admin_dir else heads.Head(tip, session.branch)
    branch = head.branch or (heads.returns_to(admin_dir) if admin_dir else None) or session.branch
    branch_tip = tip if branch == session.branch else heads.git_in(session).tip(branch)
    meta = {
        "alias": session.label,
        "git_dir": str(session.git_dir),
        "commit": head.commit,
        "detached": head.branch is None,
        "branch": branch,
        "tips": {name: commit for name, commit in {session.branch: tip, branch: branch_tip}.items() if commit},
        "left_out": left_out,
    }
    item = trash.Item(session.id, KIND, session.name, time.time(), [session.worktree], meta)
    copied: list[str] = []
    if kept := head.commit or tip:
        heads.git_in(session).run("update-ref", pin(session.id), kept)
    with trash.filling(item) as folder:
        if worktree:
            committed = _blobs(heads.git_in(session), head.commit) if admin_dir and head.commit else {}
            copied = _save_files(session, entries, committed, folder, link)
            _lock_nested_worktrees(session)
        if admin_dir:
            (folder / GIT).mkdir(0o700)
            trees.copy_entries(admin_dir, folder / GIT, git_entries, link=link)
            git = heads.git_in(session, admin_dir)
            if _has_damaged_index(session, admin_dir):
                (folder / GIT / "index").rename(folder / GIT / DAMAGED_INDEX)
                git = git.with_env(GIT_INDEX_FILE=str(folder / "no-index"))
            wanted = [*_mentioned(admin_dir, git_entries), *filter(None, (tip, branch_tip))]
            _save_objects(git, wanted, head.commit, folder / PACK)
        item.meta["size"] = trees.size(folder)
    return Saved(item, head, copied, left_out, entries, git_entries)


def save_later(
    settings: Config, session: Session, saved: Saved, worktree: Path | None, admin_dir: Path | None
) -> Saved:
    """Put what was written since, such as a teardown's dump of a database, beside what is saved."""
    entries, left_out = _survey(settings, session, worktree, admin_dir)
    known, later = set(_marks(saved.entries)), saved.item.folder / LATER
    for path, found in entries:
        if not stat.S_ISDIR(found.st_mode) and not known.issuperset(_marks([(path, found)])):
            trees.remove(files.private_folder((later / path).parent) / Path(path).name)
            trees.copy_one(f"{worktree}/{path}", f"{later}/{path}", found)
    return replace(saved, entries=entries, left_out=left_out, git_entries=_git_entries(admin_dir))


def _has_damaged_index(session: Session, admin_dir: Path) -> bool:
    git = heads.git_in(session, admin_dir)
    return (admin_dir / "index").exists() and bool(git.attempt("ls-files", "--unmerged").code)


def save_record(session: Session) -> None:
    """An item with no files, for an adopted session: emptying the trash is what drops its checkpoints."""
    meta = {"alias": session.label, "git_dir": str(session.git_dir), "left_out": []}
    with trash.filling(trash.Item(session.id, KIND, session.name, time.time(), [session.worktree], meta)):
        pass


def discard(item_id: str, git_dir: Path) -> None:
    """Delete a saved session for good. The item goes last, so that after a kill it is there to be deleted again."""
    unpin = functools.partial(Git(git_dir, [f"--git-dir={git_dir}"]).best_effort, "update-ref", "-d", pin(item_id))
    for lock in git_dir.glob("worktrees/*/locked"):
        if lock.read_bytes() == _lock_reason(item_id):
            lock.unlink()
    has_failed = unpin() is None
    trash.discard(item_id)
    if has_failed:  # the disk may have been full
        unpin()


def withdraw(session: Session, reporter: Reporter) -> None:
    """Drop what a close saved of a session that is open.

    If the worktree has lost any of it since, as by a teardown, the copy stays in the trash under a new id.
    """
    item = trash.get(session.id)
    if item and _is_needed(item, session):
        new_id = os.urandom(6).hex()
        heads.git_in(session).best_effort("update-ref", pin(new_id), pin(session.id))
        kept = item.folder.rename(trash.root() / new_id) / FILES
        reporter.note(f"files that have left the worktree since they were saved are in {paths.tilde(kept)}")
    elif item and session.intent is Intent.REOPEN and (item.folder / LATER).is_dir():
        own = trash.Item(f"{item.id}-teardown-{int(item.trashed_at)}", KIND, f"{item.name}-teardown", time.time(), [])
        if not trash.get(own.id):
            with trash.filling(replace(own, meta={"git_dir": str(session.git_dir)})) as folder:
                trees.copy(item.folder / LATER, folder / FILES)
        reporter.note(f"what its teardown wrote is in {paths.tilde(own.folder / FILES)}")
    discard(session.id, session.git_dir)


def _is_needed(item: trash.Item, session: Session) -> bool:
    """A teardown may have reset the index, too."""
    index, admin_dir = item.folder / GIT / "index", session.admin_dir()
    if index.exists() and admin_dir and session.intent is Intent.CLOSE:
        git = heads.git_in(session, admin_dir)
        if git.attempt("ls-files", "--stage") != git.with_env(GIT_INDEX_FILE=str(index)).attempt("ls-files", "--stage"):
            return True
    return _has_more(item.folder / FILES, session.worktree)


def _has_more(copies: Path, worktree: Path) -> bool:
    def is_there(path: str, copy: os.stat_result) -> bool:
        with contextlib.suppress(OSError):  # then the copy is kept
            now = os.lstat(worktree / path)
            return (now.st_size, now.st_mtime_ns) == (copy.st_size, copy.st_mtime_ns)
        return False

    if not copies.is_dir():
        return False
    regular = (entry for entry in trees.walk(copies) if stat.S_ISREG(entry[1].st_mode))
    return not worktree.is_dir() or not all(is_there(*entry) for entry in regular)


def _lock_nested_worktrees(session: Session) -> None:
    """Their indexes and HEADs lie outside, where `git worktree prune` would take them once their files are gone."""
    for admin_dir in session.git_dir.glob("worktrees/*"):
        link = read_pointer(admin_dir / "gitdir")
        if link and session.worktree in link.parent.parents and link.exists() and not (admin_dir / "locked").exists():
            files.write(admin_dir / "locked", _lock_reason(session.id), 0o644)


def _lock_reason(item_id: str) -> bytes:
    return f"its files are in ccmux's trash, in {item_id}\n".encode()


def _survey(
    settings: Config, session: Session, worktree: Path | None, admin_dir: Path | None
) -> tuple[list[trees.Entry], list[str]]:
    """What is to be saved, and what is left out."""
    if not worktree:
        return [], []
    left_out, device, rebuildable = [], worktree.stat().st_dev, admin_dir and Rebuildable(settings.close, session)

    def skip(path: str, found: os.stat_result) -> bool:
        if stat.S_ISDIR(found.st_mode) and found.st_dev != device:
            raise CcmuxError(f"another file system is mounted at {paths.tilde(worktree / path)}", "unmount it first")
        if rebuildable and rebuildable.includes(path, found):
            left_out.append(path)
            return True
        return path == ".git"

    return list(trees.walk(worktree, skip)), left_out


def _git_entries(admin_dir: Path | None) -> list[trees.Entry]:
    """Less the locks of a git that was ended with the agent."""
    return list(trees.walk(admin_dir, lambda path, _: path.endswith(".lock"))) if admin_dir else []


def _marks(entries: list[trees.Entry]) -> list[tuple[object, ...]]:
    # git touches a shared index whenever it reads one.
    return [
        (path, found.st_mode, found.st_ino, found.st_size, found.st_mtime_ns)
        if stat.S_ISREG(found.st_mode) and "sharedindex." not in path
        else (path, found.st_mode, found.st_ino)
        for path, found in entries
        if not stat.S_ISSOCK(found.st_mode)
    ]


def _blobs(git: Git, commit: str) -> dict[str, str]:
    rows = (entry.partition("\t") for entry in git.entries("ls-tree", "-r", "-z", "--full-tree", commit))
    return {path: about.split(" ")[2] for about, _, path in rows if about.startswith("100")}


def _save_files(
    session: Session, entries: list[trees.Entry], committed: dict[str, str], folder: Path, link: bool
) -> list[str]:
    worktree, folders, unchanged, from_main, copied = session.worktree, [], [], [], []
    originals = ignored_copies.among(session, (entry for entry in entries if entry[0] not in committed))
    files.private_folder(folder / FILES)
    for path, found in entries:
        mode = stat.S_IMODE(found.st_mode)
        if stat.S_ISDIR(found.st_mode):
            folders.append((path, mode))
        elif stat.S_ISREG(found.st_mode) and path in committed and _is_blob(f"{worktree}/{path}", committed[path]):
            unchanged.append((path, mode, committed[path], found.st_mtime_ns))
        elif path in originals:
            from_main.append((path, mode, found.st_mtime_ns, originals[path]))
        elif not stat.S_ISSOCK(found.st_mode):
            files.private_folder((folder / FILES / path).parent)
            # A file with another name elsewhere can be written to after the close.
            trees.copy_one(f"{worktree}/{path}", f"{folder / FILES}/{path}", found, link=link and found.st_nlink == 1)
            if not stat.S_ISLNK(found.st_mode):
                copied.append(path)
    files.write(folder / UNCHANGED, json.dumps({"folders": folders, "files": unchanged, "given": from_main}))
    return copied


def _is_blob(path: str, blob: str) -> bool:
    """By its raw bytes. `git status` overlooks what a filter strips, and files that are marked assume-unchanged."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except PermissionError:
        return False
    try:
        digest = (hashlib.sha1 if len(blob) == 40 else hashlib.sha256)(b"blob %d\0" % os.fstat(descriptor).st_size)
        while chunk := os.read(descriptor, 1 << 16):
            digest.update(chunk)
    finally:
        os.close(descriptor)
    return digest.hexdigest() == blob


def _mentioned(admin_dir: Path, git_entries: list[trees.Entry]) -> Iterator[str]:
    """Whatever looks like an object in the state of a merge or rebase, such as its autostash or next commits."""
    for path, found in git_entries:
        if stat.S_ISREG(found.st_mode) and _STATE_FILE.fullmatch(path) and not path.endswith("/patch"):
            yield from (word.decode() for word in _OBJECT_ID.findall((admin_dir / path).read_bytes()))


def _save_objects(git: Git, wanted: list[str], head: str | None, pack: Path) -> None:
    reflog = git.run("rev-list", "--walk-reflogs", "HEAD", "--") if head else ""
    refs = git.run("for-each-ref", "--format=%(objectname)", "refs/worktree", "refs/bisect", "refs/rewritten")
    pinned = [f"^{head}", f"^{head}^{{tree}}"] if head else []
    tips = dict.fromkeys([*wanted, *_PSEUDO_REFS, *reflog.split(), *refs.split(), *pinned])
    objects = git.run(
        *("rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing"),
        *("--single-worktree", "--indexed-objects", "--stdin"),
        stdin="\n".join(tips) + "\n",
    )
    if not objects:
        return
    with files.replacing(pack) as packed:
        packer = git.spawn("pack-objects", "--quiet", "--stdout", stdin=PIPE, stdout=packed, stderr=PIPE)
        complaint = packer.communicate(f"{objects}\n".encode())[1]
        if packer.returncode:
            raise GitError("git pack-objects failed", os.fsdecode(complaint).strip())
