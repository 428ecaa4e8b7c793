"""Filling a new checkout's submodules from those that the user has checked out, without the network."""

from collections.abc import Sequence
from pathlib import Path

from ccmux import isolation, paths, text
from ccmux.reporter import Reporter
from ccmux.sessions.record import Session
from ccmux.system.git import Git, GitError

_GITLINK = "160000"


def fill(git: Git, sources: Sequence[Path], reporter: Reporter) -> None:
    """Each gets a repository of its own, in the checkout's git dir, so that work in it leaves the user's alone."""
    if not (git.folder / ".gitmodules").is_file():
        return
    listing = git.attempt("config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$").out
    for key, _, path in (entry.partition("\n") for entry in listing.split("\0")[:-1]):
        place = git.folder / path
        theirs = [source / path for source in sources if (source / path / ".git").exists()]
        if not theirs or not place.is_dir() or any(place.iterdir()) or not place.resolve().is_relative_to(git.folder):
            continue
        try:
            _clone(git, key.removesuffix(".path"), path, theirs)
            fill(Git.confined_to(place), theirs, reporter)
        except GitError as error:
            cause = text.one_line(error.fix or error.problem, 200)
            reporter.note(f"the submodule {path} is not filled ({cause}); there, run: git submodule update --init")


def _clone(git: Git, section: str, path: str, theirs: list[Path]) -> None:
    commit = git.run("rev-parse", f":0:{path}")
    if not (source := next((each for each in theirs if Git.confined_to(each).commit_of(commit)), None)):
        raise GitError("your checkout of it lacks that commit")
    local = git.with_env(GIT_ALLOW_PROTOCOL="file")
    local = local.with_options("-c", f"{section}.url={source}", "-c", f"{section}.active=true")
    local.run("submodule", "--quiet", "update", "--checkout", "--no-recommend-shallow", "--", f":(literal){path}")
    # From here on it is a clone of the real remote, as far as the user's has fetched it.
    ours = Git.confined_to(git.folder / path).with_env(GIT_ALLOW_PROTOCOL="file")
    if url := Git.confined_to(source).maybe("config", "remote.origin.url"):
        ours.run("config", "remote.origin.url", url)
        refs = "+refs/remotes/origin/*:refs/remotes/origin/*"
        ours.best_effort("fetch", "--quiet", "--prune", "--no-recurse-submodules", source, refs)


def share_commits(session: Session, git: Git, old: str, new: str, reporter: Reporter) -> None:
    """A worktree has its own clone of each submodule, and the target must not point at commits that only it has."""
    listed = git.entries("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new)
    for about, path in zip(listed[::2], listed[1::2], strict=True):
        _, mode, _, commit, _ = about.split(" ")
        source, destination = session.worktree / path, session.repo / path
        inner = mode == _GITLINK and (source / ".git").exists() and isolation.of(session).nested_git(source)
        if not inner or not inner.best_effort("rev-list", "-1", commit, "--not", "--remotes"):
            continue
        fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", str(source)]
        fetch.append(f"+{commit}:refs/ccmux/merged/{commit}")
        is_shared = (destination / ".git").exists() and Git(destination).best_effort(*fetch) is not None
        where = f"it is now in {paths.tilde(destination)}" if is_shared else "only this session has it"
        reporter.note(f"the submodule {path} is at a commit that was never pushed; {where}")
