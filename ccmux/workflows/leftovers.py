"""Committing what an agent has left uncommitted, less whatever looks like a secret."""

import os
import re
from typing import NamedTuple

from ccmux import isolation, masking, text
from ccmux.errors import CcmuxError
from ccmux.guard import credentials
from ccmux.history import masked
from ccmux.reporter import Reporter
from ccmux.sessions.record import Session
from ccmux.system import files
from ccmux.system.git import Git
from ccmux.workflows import candidates
from ccmux.workflows.candidates import Options
from ccmux.worktrees import changes, snapshot

_READ_BYTES = 4 << 20
_SUBJECT_WIDTH = 72
_MARKDOWN = re.compile(r"^([*> ]|#(?!\d))+")  # but not the sign of an issue's number


class Leftovers(NamedTuple):
    taken: list[str]
    secret: list[str]
    behind: list[str]  # submodules


def find(session: Session) -> Leftovers:
    git, found = isolation.of(session).git(), Leftovers([], [], [])
    # Without a file that the agent has untracked and ignored: only its removal is committed.
    present = set(git.entries("ls-files", "-z", "--cached", "--others", "--exclude-standard"))
    for name in dict.fromkeys(changes.uncommitted(session)):
        if name in present and _looks_secret(git, name):
            found.secret.append(name)
        else:
            (found.behind if _is_behind(session, git, name) else found.taken).append(name)
    return found


def settle(session: Session, reporter: Reporter, options: Options) -> Leftovers:
    """Commit them if the user has agreed, or does now. Returns what is still uncommitted."""
    found = find(session)
    if found.taken:
        message = options.message or subject(session)
        listing = [*found.taken[:20], *["…"] * (len(found.taken) > 20), *(f"{one} (left out)" for one in found.secret)]
        detail = "\n  ".join([f"{session.name} has uncommitted files:", *listing])
        if not options.commit and not reporter.offer(f'Commit them as "{text.one_line(message)}"?', detail):
            return found
        if options.edit:
            message = options.edit(f"The message for what {session.name} left uncommitted", message)
        _commit(session, found, message, options.verify)
        isolation.of(session).collect(reporter)  # which hands the commit to a sandbox
        found = find(session)
    if found.secret:
        reporter.note(f"not committed, as it looks like a secret: {text.some(found.secret)}")
    if found.behind:
        reporter.note(f"not committed, as it is behind: {text.some(found.behind)}; there, run: git submodule update")
    return found


def as_commit(session: Session, head: str) -> str:
    """The commit that `settle` would make, on no branch. The worktree and its index stay as they are."""
    if not (found := find(session)).taken:
        return head
    with snapshot.spare_index(isolation.of(session).git()) as git:
        _stage(git, found)
        return snapshot.commit(git, git.run("write-tree"), head)


def subject(session: Session) -> str:
    """The task's first sentence. The rest of a prompt is not for the history."""
    first = re.split(r"\n|(?<=\w\w[.!?]) ", masked.whole(candidates.task_of(session)).strip())[0]
    line = masked.cut(_MARKDOWN.sub("", first).rstrip(".: "), _SUBJECT_WIDTH) or session.name.replace("-", " ")
    return line[0].upper() + line[1:] if line.split()[0].isalpha() else line


def _looks_secret(git: Git, name: str) -> bool:
    """By its name, or by a secret that HEAD's copy lacks."""
    path = git.folder / name
    if path.is_symlink() or not path.is_file():
        return False
    if credentials.has_secret_name(f"/{name}"):
        return True
    with files.open_untrusted(path) as file:
        content = file.read(_READ_BYTES)
    found = _secrets(content)
    return bool(found and found - _secrets(os.fsencode(git.attempt("cat-file", "blob", f"HEAD:{name}").out)))


def _is_behind(session: Session, git: Git, name: str) -> bool:
    """A submodule that was not updated after a sync or a merge. To commit it would revert the target's update."""
    inner = (git.folder / name / ".git").exists() and isolation.of(session).nested_git(git.folder / name)
    recorded = inner and git.maybe("rev-parse", "--verify", "--quiet", f":0:{name}")
    return bool(inner and recorded and not inner.is_ancestor(recorded, "HEAD"))


def _secrets(content: bytes) -> set[str]:
    readable = content.replace(b"\0", b"").decode(errors="replace")  # without them, UTF-16 reads too
    return {secret.value for secret in masking.find(readable)}


def _stage(git: Git, found: Leftovers) -> None:
    if found.secret:
        literal = git.with_env(GIT_LITERAL_PATHSPECS="1")
        literal.run("reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", stdin="\0".join(found.secret))
    snapshot.stage(git, set(found.taken))


def _commit(session: Session, found: Leftovers, message: str, verify: bool) -> None:
    git = isolation.of(session).git()
    _stage(git, found)
    if git.maybe("diff-index", "--cached", "--quiet", "HEAD") is not None:
        return
    done = git.attempt("commit", "--quiet", *["--no-verify"] * (not verify), "--file=-", stdin=message)
    if done.code:
        said = masked.whole(f"{done.out}{done.err}").strip().splitlines()[-15:]
        raise CcmuxError(f"git could not commit the files of {session.name}", "\n  ".join(said))
