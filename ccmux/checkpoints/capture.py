"""Taking a checkpoint. It only reads the agent's index and the project's objects."""

import contextlib
import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ccmux import masking, text
from ccmux.checkpoints.scan import Scan
from ccmux.checkpoints.store import (
    Checkpoint,
    Details,
    Kind,
    Source,
    Store,
    joined,
    last_turn,
    pin,
    plain_git,
    run,
    split,
)
from ccmux.errors import CcmuxError
from ccmux.system import files, log
from ccmux.system.loose_json import parse_object, record_of

OPERATION_FILES = ("MERGE_HEAD", "MERGE_MODE", "MERGE_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD")
OPERATION_FOLDERS = ("rebase-merge", "rebase-apply", "sequencer")
MAX_LABEL = 2000

_MAX_OPERATION_FILE = 4 << 20
_OBJECT_ID = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
_CONFIG = """[core]
\tfileMode = true
\tsymlinks = true
\tprotectNTFS = false
\tlooseCompression = 1
\tfsync = none
[index]
\tversion = 4
[pack]
\tthreads = 1
\twindowMemory = 128m
"""


def take(store: Store, source: Source, kind: Kind, *, branches: Sequence[str] = (), **fields: Any) -> Checkpoint:
    """One that fails is in the log too, with its `problem`. `branches` are refs whose tips it should also hold."""
    label = as_label(fields.pop("label", ""))
    with store.locked():
        before = store.read()
        made = Checkpoint(before[-1].id + 1 if before else 1, kind, round(time.time(), 3), last_turn(before))
        for _ in range(2):  # a file that is written or removed as git reads it fails the first try
            try:
                made = made._replace(problem="", **_capture(store, source, kind, branches))
                break
            except (CcmuxError, OSError) as error:
                log.failure(error)
                made = made._replace(problem=text.one_line(str(error), 300))
        made = made._replace(label=label, **fields if made.tree or kind is Kind.START else {})
        store.append(made)
    return made


def as_label(words: str) -> str:
    return masking.mask(text.plain(words[: MAX_LABEL * 10]))[:MAX_LABEL]


def staged_blobs(staged: Sequence[str]) -> list[str]:
    rows = (entry.split(" ", 2) for entry in staged)
    return [blob for mode, blob, _ in rows if mode.startswith("1") and mode != "160000" and _OBJECT_ID.fullmatch(blob)]


def _capture(store: Store, source: Source, kind: Kind, branches: Sequence[str]) -> dict[str, Any]:
    known = parse_object(store.cache.read_bytes()) if store.cache.exists() else {}
    store.cache.unlink(missing_ok=True)  # the index is about to leave it behind
    if not known:
        _prepare(store, source)
    now = _repository(store, source, known, branches)
    has_moved = any(now[key] != known.get(key) for key in ("head", "staged"))
    now |= Scan(store, source, known).run(thorough=has_moved or kind not in (Kind.START, Kind.CALL))
    now["tree"] = known["tree"] if now["is_same"] else store.git("write-tree", "--missing-ok", borrowing=False).strip()
    details = record_of(Details, now)
    if known and details == record_of(Details, known):
        now["details"] = known["details"]
    else:
        written = store.git("hash-object", "-w", "--stdin", stdin=json.dumps(details._asdict()), borrowing=False)
        now["details"] = written.strip()
    store.cache.write_text(json.dumps(now))  # one that is cut short is no JSON, and so counts as missing
    return {key: now[key] for key in ("tree", "head", "details")}


def _prepare(store: Store, source: Source) -> None:
    """Start the index from the base commit, so that a file that is still as that has it is not stored."""
    if not store.borrowed.exists():
        shutil.rmtree(store.git_dir, ignore_errors=True)
        kind = "sha1" if len(source.base) == 40 else "sha256"
        store.git("init", "--quiet", "--bare", "--template=", f"--object-format={kind}", borrowing=False)
        files.write(store.git_dir / "config", (store.git_dir / "config").read_text() + _CONFIG)
        files.write(store.git_dir / "info/attributes", "* -text -filter -ident -working-tree-encoding\n")
    run(plain_git(source.git_dir), "update-ref", pin(store.folder.parent.name), source.base)
    with contextlib.suppress(FileNotFoundError):
        shutil.copy(Path(source.git_dir, "shallow"), store.git_dir)
    files.write(store.base, source.base)
    files.write(store.borrowed, os.fsencode(f"{source.git_dir}/objects"))
    for name in ("index", "index.lock"):
        (store.git_dir / name).unlink(missing_ok=True)
    # A submodule's files are kept like any others.
    entries = [entry for entry in split(store.git("ls-tree", "-r", "-z", source.base)) if entry[:6] != "160000"]
    store.git("update-index", "-z", "--index-info", stdin=joined(entries), worktree=source.worktree)


def _repository(store: Store, source: Source, known: dict[str, Any], branches: Sequence[str]) -> dict[str, Any]:
    """HEAD and the index, with the objects that only they lead to."""
    git, stamp = source.agent_git, [0]
    with contextlib.suppress(FileNotFoundError):
        found = os.lstat(f"{source.agent_git_dir}/index")
        stamp = [found.st_ino, found.st_size, found.st_ctime_ns]
    head, _, branch = run(git, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD", ok=(0, 128)).partition("\n")
    if not _OBJECT_ID.fullmatch(head):  # a branch without a commit
        head, branch = "", run(git, "symbolic-ref", "HEAD")
    tips = {ref: run(git, "rev-parse", "--verify", "--quiet", ref, ok=(0, 1)).strip() for ref in branches}
    now: dict[str, Any] = {
        "head": head,
        "branch": branch.strip() if branch.startswith("refs/heads/") else "",
        "stamp": stamp,
        "tips": {ref: tip for ref, tip in tips.items() if _OBJECT_ID.fullmatch(tip)},
        "operation": _operation(source.agent_git_dir),
    }
    if (head, stamp) == (known.get("head"), known.get("stamp")):
        now |= {key: known[key] for key in ("staged", "intended")}
    else:
        now["staged"], now["intended"] = _staged(git, head)
    have = {"", source.base, known.get("head", ""), *staged_blobs(known.get("staged", []))}
    if wanted := {head, *now["tips"].values(), *staged_blobs(now["staged"])} - have:
        with tempfile.TemporaryFile(dir=store.folder) as pack:
            # The last HEAD may be gone from the project.
            last = known.get("head") and run(git, "rev-parse", "-q", "--verify", f"{known['head']}^0", ok=(0, 1))
            revisions = [*wanted, *(f"^{commit.strip()}" for commit in (source.base, last) if commit)]
            run(git, "pack-objects", "--revs", "-q", "--stdout", stdin=joined(revisions, "\n"), stdout=pack)
            pack.seek(0)
            store.git("unpack-objects", "-q", stdin=pack, borrowing=False)
    return now


def _staged(git: Sequence[str], head: str) -> tuple[list[str], dict[str, str]]:
    if not head:
        return split(run(git, "ls-files", "-z", "--stage")), {}
    compare = ["diff-index", "--cached", "-z", "--no-renames", "--ignore-submodules=none"]
    entries = split(run(git, *compare, head, "--"))
    rows = {path: about.split(" ") for about, path in zip(entries[::2], entries[1::2], strict=False)}
    if any(len(row) != 5 for row in rows.values()):
        raise CcmuxError("git diff-index gave an answer that makes no sense")
    intended = {}
    if rows:  # without the entries that are only intended, those look deleted, or are not listed
        really = split(run(git, *compare, "--name-status", "--ita-invisible-in-index", head, "--"))
        letters = dict(zip(really[1::2], really[::2], strict=False))
        intended = {path: row[1] for path, row in rows.items() if letters.get(path) != row[4]}
    staged = [f"{row[1]} {row[3]} 0\t{path}" for path, row in rows.items() if path not in intended]
    if any(row[4] == "U" for row in rows.values()):
        staged += [entry for entry in split(run(git, "ls-files", "-z", "--unmerged")) if entry.count(" ") > 1]
    return staged, intended


def _operation(git_dir: str) -> dict[str, str]:
    """A sandbox may have put links there."""
    there, found = set(os.listdir(git_dir)), {}
    for steps in [[], *([name] for name in OPERATION_FOLDERS if name in there)]:
        with log.suppress(OSError), files.folder_below(git_dir, steps) as folder:
            for name in sorted(os.listdir(folder) if steps else there.intersection(OPERATION_FILES)):
                with log.suppress(OSError), files.open_untrusted(name, folder) as file:
                    found["/".join([*steps, name])] = os.fsdecode(file.read(_MAX_OPERATION_FILE))
    return found
