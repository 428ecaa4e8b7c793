"""Bringing a saved worktree and its objects out of the trash: the reverse of archive.py."""

import json
import os
import stat
import subprocess
import tempfile
from pathlib import Path
from typing import IO, Any

from ccmux import paths, trash
from ccmux.errors import CcmuxError
from ccmux.reporter import Reporter
from ccmux.sessions.record import Session
from ccmux.system import trees
from ccmux.system.git import Git, GitError
from ccmux.worktrees import archive, heads, ignored_copies


def objects(git: Git, item: trash.Item) -> None:
    if not (item.folder / archive.PACK).exists():
        return
    with (item.folder / archive.PACK).open("rb") as pack:
        unpacker = git.spawn("unpack-objects", "-q", stdin=pack, stderr=subprocess.PIPE)
        complaint = unpacker.communicate()[1]
    if unpacker.returncode:
        raise GitError("git unpack-objects failed", os.fsdecode(complaint).strip())


def worktree(session: Session, item: trash.Item, top: Path, reporter: Reporter) -> None:
    """Make the folder anew. No filter or hook runs, so each file comes back byte for byte."""
    listed = json.loads((item.folder / archive.UNCHANGED).read_bytes())
    top.mkdir(parents=True)
    for path, _ in listed["folders"]:
        os.mkdir(f"{top}/{path}", 0o700)
    _write_blobs(heads.git_in(session), item, listed["files"], top)
    ignored_copies.restore(session, listed.get("given", []), top, reporter)
    copies = item.folder / archive.FILES
    for path, found in trees.walk(copies):
        if not (stat.S_ISDIR(found.st_mode) and (top / path).is_dir()):
            trees.copy_one(f"{copies}/{path}", f"{top}/{path}", found)
    for path, mode in reversed(listed["folders"]):
        os.chmod(f"{top}/{path}", mode)


def _write_blobs(git: Git, item: trash.Item, unchanged: list[list[Any]], top: Path) -> None:
    with tempfile.TemporaryFile(dir=top) as names:
        names.writelines(f"{row[2]}\n".encode() for row in unchanged)
        names.seek(0)
        streams = {"stdin": names, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with git.spawn("cat-file", "--batch", "--buffer", **streams) as reader:
            assert reader.stdout
            for path, mode, _, modified, *_ in unchanged:
                with open(f"{top}/{path}", "xb") as file:
                    if not _copy_blob(reader.stdout, file):
                        raise CcmuxError(
                            f"the repository no longer has {path} as it was committed",
                            f"the files that differed from it are in {paths.tilde(item.folder / archive.FILES)}",
                        )
                    os.fchmod(file.fileno(), mode)
                os.utime(file.name, ns=(modified, modified))


def _copy_blob(batch: IO[bytes], file: IO[bytes]) -> bool:
    header = batch.readline().split()
    if len(header) != 3:
        return False
    left = int(header[2])
    while left and (chunk := batch.read(min(left, 1 << 20))):
        left -= file.write(chunk)
    return batch.read(1) == b"\n"
