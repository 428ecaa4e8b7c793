"""Keeping the session's branch and the sandbox's copy of it in step, whichever side commits.

Both sides share the files, so only the branch and the index ever move. Every step can be repeated after a crash.
"""

import contextlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ccmux import text
from ccmux.errors import CcmuxError
from ccmux.reporter import Reporter
from ccmux.sandbox import hardening, private_git
from ccmux.sandbox.box import Box
from ccmux.system import files, locks, log
from ccmux.system.git import Git, GitError
from ccmux.system.loose_json import parse_object, record_of

_FETCHING = ("-c", "fetch.fsckObjects=true", "-c", "protocol.version=2", "-c", "protocol.file.allow=always")
_MAX_KEPT = 1000
_PRIVATE_STAMPS = 4  # the last of the stamps


@dataclass
class Ledger:
    branch: str  # its name in the sandbox
    agreed: str  # the sandbox's tip when it last held nothing that the project lacked
    users: str  # the last tip that was made outside the sandbox
    target: str  # the target's tip, as the sandbox was given it
    seen: list[int] = field(default_factory=list)  # the ref files' stamps when all was last in step
    set_aside: list[str] = field(default_factory=list)  # branches with commits that clashed with the user's


def prepare(box: Box, reporter: Reporter) -> None:
    """Make the private git dir, or bring the one of an earlier start up to date."""
    tie = Path(box.registration, "ccmux-sandbox")  # missing if the worktree has been made anew
    own = _host(box)
    if box.private_git.exists():
        with log.suppress(CcmuxError):  # the agent may be the one to mend it; close, merge and the rest say so
            carry(box, reporter)
            if not tie.exists():
                private = private_git.of(box)
                private.run("symbolic-ref", "HEAD", f"refs/heads/{box.branch}")
                private.run("read-tree", "--reset", "-i", "HEAD")
    else:
        stamps = _stamps(box)
        with private_git.creating(box, own) as refs:
            tip = refs.get(f"refs/heads/{box.branch}", "")
            ledger = Ledger(box.branch, tip, tip, refs.get(f"refs/heads/{box.target}", ""))
            _save(box, ledger)
        ledger.seen = stamps[:-_PRIVATE_STAMPS] + _stamps(box)[-_PRIVATE_STAMPS:]
        _save(box, ledger)
    hardening.overlook_nested_repositories(own)
    tie.touch()


def have_moved(box: Box) -> bool:
    """A look at the ref files, cheap enough to poll."""
    return _load(box).seen != _stamps(box)


def carry(box: Box, reporter: Reporter) -> None:
    """Bring the sandbox's commits to the branch, and the branch's to the sandbox."""
    with _exclusive(box):
        ledger, stamps, host, private = _load(box), _stamps(box), _host(box), private_git.of(box)
        hardening.protect(box)  # the project may have gained hooks or filters since the start
        if ledger.branch != box.branch:  # the session was reopened under another name
            if private.tip(ledger.branch):
                private.run("branch", "-M", "--", ledger.branch, box.branch)
            ledger.branch = box.branch
        inside = _refs(private, "refs/heads").get(f"refs/heads/{box.branch}", "")
        tips = host.branches()
        tip = tips.get(box.branch, "")
        if tip not in ("", ledger.agreed, inside):
            ledger.users = tip
        if inside not in ("", ledger.agreed, tip):
            private.send(host, [inside])
            tip = _take(box, ledger, host, inside, tip)
        ledger.agreed = inside or ledger.agreed
        _save(box, ledger)
        with log.suppress(GitError):  # the agent is in a rebase, or holds its index; nothing is lost by waiting
            if os.path.isdir(box.registration):
                hardening.overlook_nested_repositories(host)
            target = tips.get(box.target or "", ledger.target)
            if (
                target != ledger.target
                and private.maybe("symbolic-ref", "--quiet", "HEAD") != f"refs/heads/{box.target}"
            ):
                private.best_effort("update-ref", f"refs/heads/{box.target}", target, ledger.target)
                ledger.target = target
            if tip and inside and tip != inside:
                _move(private, box.branch, inside, tip)
                ledger.agreed = tip
            ledger.seen = stamps
        _save(box, ledger)
        for name in filter(host.tip, ledger.set_aside):
            reporter.note(f"commits of the sandbox clashed with yours, and are on the branch {name}")


def check_head(box: Box, reporter: Reporter) -> None:
    head = private_git.of(box).maybe("symbolic-ref", "--quiet", "--short", "HEAD")
    place = f"its own branch {text.one_line(head, 80)}" if head else "a detached HEAD"
    if head != box.branch:
        reporter.note(f"the agent is on {place}: what it commits there shows here as uncommitted")


def keep_the_rest(box: Box, reporter: Reporter) -> None:
    """Save what only the sandbox has: its other branches and tags, its stash and a detached HEAD."""
    with _exclusive(box):
        host, private = _host(box), private_git.of(box)
        found = {ref.removeprefix("refs/"): tip for ref, tip in _refs(private, "refs/heads", "refs/tags").items()}
        stash = (
            private.run("rev-list", "--walk-reflogs", "refs/stash").split() if private.commit_of("refs/stash") else []
        )
        found |= {f"stash/{number}": commit for number, commit in enumerate(stash)}
        if private.maybe("symbolic-ref", "--quiet", "HEAD") is None:
            found["detached"] = private.commit_of("HEAD") or ""
        ledger = _load(box)
        known = {ledger.agreed, ledger.target, *host.run("for-each-ref", "--format=%(objectname)").split()}
        found = {name: tip for name, tip in found.items() if private_git.is_object_id(tip) and tip not in known}
        if len(found) > _MAX_KEPT:
            raise GitError(f"it has more than {_MAX_KEPT} branches, tags and stashes")
        if found:
            private.send(host, list(found.values()))
        for name, tip in found.items():
            if host.run("rev-list", "-1", tip, "--not", "--branches", "--tags", "--remotes", "--"):
                _keep(box, host, name, tip)
        kept = host.run("for-each-ref", "--format=%(refname:strip=4)", _shelf(box)).split()
    if kept:
        where = f"git for-each-ref {_shelf(box)}"
        reporter.note(f"the sandbox also had {text.some(kept)}; to see where that is kept: {where}")


def _take(box: Box, ledger: Ledger, host: Git, inside: str, tip: str) -> str:
    """Put the sandbox's tip on the branch, without dropping what the user has put there. Returns the branch's tip."""
    if host.commit_of(inside) != inside:
        raise GitError(f"its branch points at {inside}, which is not a commit")
    if tip in ("", ledger.agreed) or host.is_ancestor(tip, inside):
        if ledger.users and host.commit_of(ledger.users) and not host.is_ancestor(ledger.users, inside):
            _keep(box, host, "rewritten", ledger.users)
            ledger.users = ""
        new = inside
    elif host.is_ancestor(inside, tip):
        return tip
    elif tree := host.best_effort("merge-tree", "--write-tree", "--no-messages", tip, inside):
        identity = private_git.IDENTITY | hardening.configuration(host)
        author = [word for key in private_git.IDENTITY for word in ("-c", f"{key}={identity[key]}")]
        new = host.with_options(*author).run(
            "commit-tree", "-p", tip, "-p", inside, "-m", "Merge the sandbox's commits", tree
        )
    else:
        aside = f"{box.branch}-sandbox-{inside[:7]}"
        if host.tip(aside) != inside:
            host.run("update-ref", f"refs/heads/{aside}", inside, "")
        ledger.set_aside.append(aside)
        return tip
    _move(host, box.branch, tip, new)
    return new


def _move(git: Git, branch: str, old: str, new: str) -> None:
    ref = f"refs/heads/{branch}"
    if git.maybe("symbolic-ref", "--quiet", "HEAD") != ref:
        git.run("branch", "--force", "--", branch, new)  # refused while the branch is being rebased, or checked out
        return
    # The first form keeps what is staged, unless the new commits change the same files.
    if git.attempt("read-tree", "-i", "-m", old, new).code:
        if git.run("ls-files", "--unmerged"):
            raise GitError("a conflict is being resolved")
        git.run("read-tree", "-i", "--reset", new)
    try:
        git.run("update-ref", "--create-reflog", "-m", "ccmux: sandbox", ref, new, old)
    except GitError:  # a commit came between
        git.best_effort("read-tree", "-i", "--reset", "HEAD")
        raise


def _keep(box: Box, host: Git, name: str, tip: str) -> None:
    host.run("update-ref", f"{_shelf(box)}/{name}-{tip[:7]}", tip)


def _shelf(box: Box) -> str:
    return f"refs/ccmux/sandbox/{Path(box.folder).name}"


def _refs(private: Git, *patterns: str) -> dict[str, str]:
    lines = private.run("for-each-ref", "--format=%(objectname) %(refname)", *patterns).split("\n")
    pairs = (line.partition(" ") for line in lines if "\0" not in line)
    return {ref: tip for tip, _, ref in pairs if private_git.is_object_id(tip)}


def _host(box: Box) -> Git:
    """git on the worktree's HEAD and index while they exist, but never on its files."""
    own = box.registration if os.path.isdir(box.registration) else box.git_dir
    return hardening.git(box.fixtures, box.files, f"--git-dir={own}", *_FETCHING)


@contextlib.contextmanager
def _exclusive(box: Box) -> Iterator[None]:
    with locks.held(box.lock):
        try:
            yield
        except GitError as error:
            said = text.one_line(error.fix or error.problem, 400)
            raise CcmuxError(
                f"the sandbox's commits could not be brought to {box.branch}: {said}",
                "they are safe in the sandbox; finish any rebase or merge in the worktree, or have the agent mend them",
            ) from None


def _stamps(box: Box) -> list[int]:
    names = ("packed-refs", "reftable/tables.list", f"refs/heads/{box.branch}", f"refs/heads/{box.target}")
    stamps = []
    of_the_project = (Path(box.git_dir, name) for name in ("config", *names))
    for file in (*of_the_project, box.private_git / names[0], box.private_git / names[2]):
        try:
            status = file.lstat()
            stamps += [status.st_ino, status.st_mtime_ns]
        except OSError:
            stamps += [0, 0]
    return stamps


def _load(box: Box) -> Ledger:
    try:
        return record_of(Ledger, parse_object((box.files.sandbox / "ledger.json").read_bytes()))
    except (FileNotFoundError, TypeError):  # with nothing agreed, the commits of both sides are kept
        return Ledger(box.branch, "", "", "")


def _save(box: Box, ledger: Ledger) -> None:
    files.write(box.files.sandbox / "ledger.json", json.dumps(vars(ledger)))
