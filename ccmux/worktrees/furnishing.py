"""What git leaves out of a new checkout and work needs: dependencies, submodules, hooks and the user's own files."""

import os
import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ccmux import isolation, text
from ccmux.claude import folders
from ccmux.errors import CcmuxError
from ccmux.reporter import Reporter
from ccmux.sessions import projects
from ccmux.sessions.record import Session
from ccmux.system import files
from ccmux.system.git import Git
from ccmux.worktrees import changes, dependencies, submodules

ENV_FILES = ".env"  # the key of the user's answer on whether to copy them

_CLAUDES = re.compile(r"(^|/)(CLAUDE(\.local)?\.md$|\.mcp\.json$|\.claude(/|$))")
_CLAUDES_STATE = re.compile(r"(^|/)\.claude/(worktrees(/|$)|scheduled_tasks\.|[^/]*\.lock$)")
_ENV = re.compile(r"(^|/)\.env(\.[^/]+)?$")


@dataclass(frozen=True)
class Source:
    """A checkout that others are furnished from."""

    folder: Path
    ignored: list[str]  # a folder that is ignored whole is one entry, which ends in a slash
    included: list[str]  # by .worktreeinclude

    @classmethod
    def at(cls, folder: Path) -> "Source":
        git, listing, patterns = Git(folder), ("ls-files", "-z", "--others", "--ignored"), folder / ".worktreeinclude"
        included = []
        if patterns.is_file():
            files.read_users_text(patterns, "replace")  # git would find no pattern in UTF-16, and not say so
            included = git.entries(*listing, f"--exclude-from={patterns}")
        return cls(folder, git.entries(*listing, "--exclude-standard", "--directory"), included)

    @property
    def env_files(self) -> list[str]:
        return [name for name in self.ignored if _ENV.search(name) and name not in self.included]

    @property
    def modules(self) -> list[str]:
        return [name[:-1] for name in self.ignored if f"/{name}".endswith(f"/{dependencies.MODULES}/")]


def sources(repo: Path, nearer: Path | None = None) -> list[Source]:
    """The main checkout, after one that is more like the new one."""
    return [Source.at(folder) for folder in dict.fromkeys([nearer, projects.main_checkout(repo)]) if folder]


def furnish(session: Session, git: Git, origins: Sequence[Source], reporter: Reporter) -> None:
    """Fill the checkout that `git` runs in. It runs no project code and replaces no file.

    It copies only what the new checkout ignores, whose branch may differ in that: nothing may show in `git status`.
    A sandboxed session gets only dependencies, since any file of the user's may hold a secret.
    """
    add_dependencies(session, git, origins, reporter)
    if not isolation.of(session).trusted:
        return
    for source in origins:
        env_files = source.env_files if projects.answers(session.repo).get(ENV_FILES) else []
        _copy_own(source, git, [*_claude_files(source), *_generated_hooks(source), *env_files], reporter)
        _copy_included(source, git, reporter)
    submodules.fill(git, [source.folder for source in origins], reporter)


def add_dependencies(session: Session, git: Git, origins: Sequence[Source], reporter: Reporter) -> None:
    """Those that the checkout lacks, each from the first of the origins that has the same lockfile."""
    for source in origins:
        fitting = [
            name for name in _free(git.folder, source.modules) if dependencies.fits(source.folder, git.folder, name)
        ]
        for name in changes.ignored(git, (f"{name}/" for name in fitting)):
            try:
                dependencies.clone(source.folder, git.folder, name[:-1], with_caches=isolation.of(session).trusted)
            except (CcmuxError, OSError) as error:
                reporter.note(f"{name} could not be copied: {error}")


def _claude_files(source: Source) -> list[str]:
    # In a repository of dotfiles, .claude is Claude Code's own folder, with its credentials and transcripts.
    tops = [name for name in source.ignored if _CLAUDES.search(name)]
    tops = [name for name in tops if not (source.folder / name).is_relative_to(folders.config_dir().resolve())]
    return [name for top in tops for name in _files(source.folder, top.rstrip("/"))]


def _generated_hooks(source: Source) -> list[str]:
    """A relative core.hooksPath means a folder in each checkout, and husky's is made by an install."""
    written = source.ignored and Git(source.folder).maybe("config", "--type=path", "core.hooksPath")
    folder = os.path.normpath(written or ".")
    if folder.partition("/")[0] in ("", ".", "..", ".git"):
        return []
    # husky 8 keeps its helper in a folder below the hooks.
    tops = [name for name in source.ignored if name.startswith(f"{folder}/") or f"{folder}/".startswith(name)]
    return [name for top in tops for name in _files(source.folder, max(top.rstrip("/"), folder, key=len))]


def _files(top: Path, name: str) -> list[str]:
    if _CLAUDES_STATE.search(name) or name.endswith("/.git"):
        return []
    if (top / name).is_symlink() or (top / name).is_file():
        return [name]
    below = os.listdir(top / name) if (top / name).is_dir() else []
    return [file for entry in below for file in _files(top, f"{name}/{entry}")]


def _copy_own(source: Source, git: Git, names: list[str], reporter: Reporter) -> None:
    # A generated folder may bring the .gitignore that hides it.
    for name in _free(git.folder, (name for name in names if name.endswith("/.gitignore"))):
        _copy(source.folder, git.folder, name)
        if not changes.ignored(git, [name]):
            (git.folder / name).unlink()
    copied = changes.ignored(git, _free(git.folder, names))
    for name in sorted(copied, key=lambda name: (source.folder / name).is_symlink()):
        try:
            _copy(source.folder, git.folder, name)
            if not (git.folder / name).exists():  # a link to another ignored file, which stayed behind
                (git.folder / name).unlink()
                (git.folder / name).symlink_to(os.path.realpath(source.folder / name))
        except OSError as error:
            reporter.note(f"{name} could not be copied: {error.strerror}")


def _copy_included(source: Source, git: Git, reporter: Reporter) -> None:
    names = _free(git.folder, source.included)
    ignored = set(changes.ignored(git, names))
    outside = {
        name for name in ignored if not Path(os.path.realpath(source.folder / name)).is_relative_to(source.folder)
    }
    for name in ignored - outside:
        _copy(source.folder, git.folder, name)
    left_out = {
        "git does not ignore": [name for name in names if name not in ignored],
        "links to somewhere outside the project": sorted(outside),
    }
    for why in filter(left_out.get, left_out):
        reporter.note(f".worktreeinclude: left out what {why}: {text.some(left_out[why])}")


def _free(checkout: Path, names: Iterable[str]) -> list[str]:
    """git lists a nested repository with a trailing slash. And the branch may have a file or a link in the way."""

    def is_free(place: Path) -> bool:
        nearest = next(filter(os.path.lexists, (place, *place.parents)))
        return nearest != place and nearest.is_dir() and nearest.resolve() == nearest

    return [name for name in dict.fromkeys(names) if not name.endswith("/") and is_free(checkout / name)]


def _copy(source: Path, checkout: Path, name: str) -> None:
    (checkout / name).parent.mkdir(parents=True, exist_ok=True)
    if not (source / name).is_symlink():
        shutil.copy2(source / name, checkout / name)
    else:
        (checkout / name).symlink_to(dependencies.link_target(str(source), name))
