"""git, as a command runner. GitPython's object API fails on reftable and SHA-256 repositories."""

import functools
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from ccmux.errors import CcmuxError
from ccmux.system import log

# Set by git for its hooks and aliases. Inherited, they would aim every command at the caller's repository.
REPOSITORY_VARIABLES = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
)


class GitError(CcmuxError):
    pass


class Result(NamedTuple):
    code: int
    out: str
    err: str


def require_git() -> None:
    """It raises no GitError, which callers take for the fault of one repository, and pass over."""
    if not shutil.which("git"):
        raise CcmuxError("git is not installed, or not on PATH", "install git 2.38 or later")


@functools.cache
def _runner() -> Any:
    for name in REPOSITORY_VARIABLES:  # GitPython can add to the environment, but not take from it
        os.environ.pop(name, None)
    require_git()
    import git  # slow to load, and it raises if git is missing

    return git.Git("/")


@dataclass(frozen=True)
class Git:
    """Runs git in one folder. `options` go before the subcommand. Output is decoded as file names are."""

    folder: Path
    options: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    keep_open: Sequence[int] = ()

    @classmethod
    def confined_to(cls, folder: Path) -> Self:
        """One that never falls through to a repository above the folder."""
        return cls(folder, env={"GIT_CEILING_DIRECTORIES": str(folder.parent)})

    def with_options(self, *options: str) -> Self:
        return replace(self, options=[*self.options, *options])

    def with_env(self, **variables: str) -> Self:
        return replace(self, env={**self.env, **variables})

    def attempt(self, *args: str | Path, stdin: str | None = None) -> Result:
        """Run a command, and return its exact output whatever its exit status."""
        started = _runner().execute(
            command := self._command(args),
            istream=None if stdin is None else subprocess.PIPE,
            # Without optional locks, looking at a worktree never makes its agent's commit fail.
            env={"GIT_OPTIONAL_LOCKS": "0", **self.env},
            pass_fds=self.keep_open,
            as_process=True,
        )
        try:
            with log.timed(command):
                out, err = started.proc.communicate(os.fsencode(stdin or ""))
        except BaseException:  # else git and its hooks would work on under our rollback
            from ccmux.system import processes  # psutil is slow to load

            processes.end(processes.family(started.proc.pid), grace=5)
            raise
        return Result(started.proc.returncode, os.fsdecode(out), os.fsdecode(err).removesuffix("\n"))

    def run(self, *args: str | Path, stdin: str | None = None) -> str:
        """The output of a command that must succeed, less its last newline."""
        return self._output(args[0], self.attempt(*args, stdin=stdin))

    def maybe(self, *args: str | Path) -> str | None:
        """As `run`, but None if git answers no, which is status 1 without a complaint. A failure still raises."""
        result = self.attempt(*args)
        is_no = result.code == 1 and not re.search("^(error|fatal):", result.err, re.MULTILINE)
        return None if is_no else self._output(args[0], result)

    def best_effort(self, *args: str | Path, stdin: str | None = None) -> str | None:
        """As `run`, but a failure is logged, and gives None."""
        with log.suppress(GitError):
            return self.run(*args, stdin=stdin)
        return None

    def entries(self, *args: str | Path, stdin: str | None = None) -> list[str]:
        """The output of a command that was given `-z`."""
        return self.run(*args, stdin=stdin).split("\0")[:-1]

    def changes(self, command: str, *args: str) -> dict[str, str]:
        """The paths that one of git's diff commands lists, each with its letter. A rename is a D and an A."""
        listed = self.entries(command, "-r", "-z", "--name-status", "--no-renames", *args)
        return dict(zip(listed[1::2], listed[::2], strict=True))

    def spawn(self, *args: str | Path, **streams: Any) -> "subprocess.Popen[bytes]":
        """Start a command whose input or output is too big for memory, or is the terminal. `streams` are Popen's."""
        _runner()
        env = {**os.environ, "GIT_OPTIONAL_LOCKS": "0", **self.env}
        with log.timed(command := self._command(args)):
            return subprocess.Popen(command, env=env, pass_fds=self.keep_open, **streams)

    def commit_of(self, ref: str) -> str | None:
        return self.maybe("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")

    def tip(self, branch: str) -> str | None:
        return self.commit_of(f"refs/heads/{branch}")

    def is_ancestor(self, older: str, newer: str) -> bool:
        try:
            return older == newer or self.maybe("merge-base", "--is-ancestor", older, newer) is not None
        except GitError:
            if self.commit_of(older) and self.commit_of(newer):
                raise
            return False  # `git gc` has taken one

    def branches(self) -> dict[str, str]:
        """Each local branch, and its commit."""
        lines = self.run("for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads").split("\n")
        return dict(line.split(" ") for line in lines if line)

    def current_branch(self) -> str | None:
        ref = self.maybe("symbolic-ref", "--quiet", "HEAD")
        return ref and ref.removeprefix("refs/heads/")

    def _command(self, args: Sequence[str | Path]) -> list[str]:
        return ["git", "-C", str(self.folder), *self.options, *map(str, args)]

    def _output(self, name: str | Path, result: Result) -> str:
        if result.code:
            said = (result.err or result.out).strip().replace("\n", "\n  ")
            raise GitError(f"git {name} failed in {self.folder}", said)
        return result.out.removesuffix("\n")
