"""Running git on the host among files that a sandbox has written, without running any of them."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from subprocess import PIPE, TimeoutExpired

from ccmux import paths, text
from ccmux.reporter import Reporter
from ccmux.system import files
from ccmux.system.git import Git, Result

_ALWAYS = {
    "core.hookspath": os.devnull,
    "core.fsmonitor": "false",
    "submodule.recurse": "false",
    "fetch.recursesubmodules": "no",
    "push.recursesubmodules": "no",
    "status.submodulesummary": "false",
    "diff.submodule": "short",
}
# Of those, the ones by which `git status` or `git diff` can start what is in the worktree, and their harmless values.
_STARTERS = {
    "core.hookspath": "[/~].*",
    "core.fsmonitor": "(?i)|true|false|yes|no|on|off|0|1",
    "status.submodulesummary": "(?i)|false|no|off|0",
    "diff.submodule": "short",
}
# These are in the global config of all who have Git LFS, and are made for repositories that strangers wrote.
_OF_GIT_LFS = ("git-lfs clean -- %f", "git-lfs smudge -- %f", "git-lfs filter-process")
# A planted .gitattributes can choose any of the user's drivers, and a driver may be a script of the project's, or load
# code from the folder that it runs in. git can't unset a key, so each is given a harmless value.
_DRIVERS = {
    r"(filter\..+)\.(clean|smudge|process)": {"clean": "", "smudge": "", "process": "", "required": "false"},
    r"(diff\..+)\.textconv": {"textconv": "cat"},
    r"(diff\..+)\.command": {"command": 'f() { diff -u --label "a/$1" --label "b/$1" -- "$2" "$5"; true; }; f'},
    r"(merge\..+)\.driver": {"driver": "git merge-file %A %O %B"},
    r"(hook\..+)\.command": {"enabled": "false"},
}
# git looks into a nested repository by starting another git there with GIT_DIR=.git, which obeys that repository's
# config. No option stops every command from doing so (`git add` has none), but all of them find git by GIT_EXEC_PATH.
_GATE = """#!/bin/sh
if [ "$GIT_DIR" = .git ]; then
    [ "$1" = status ] && exit 0
    echo "ccmux runs no git in a repository that a sandbox may have made" >&2
    exit 1
fi
case $1 in remote-* | credential-*) unset GIT_EXEC_PATH ;; esac
exec {git} "$@"
"""
# Seconds. git waits for ever on a pipe named .gitignore, and one session must not hang the list of them all.
_READING_THE_FILES = ("add", "diff", "diff-files", "diff-index", "ls-files", "merge-tree", "update-index")
_PATIENCE = {"status": 20, **dict.fromkeys(_READING_THE_FILES, 120)}


class _Impatient(Git):
    def attempt(self, *args: str | Path, stdin: str | None = None) -> Result:
        if not (seconds := _PATIENCE.get(str(args[0]))):
            return super().attempt(*args, stdin=stdin)
        with self.spawn(*args, stdin=PIPE, stdout=PIPE, stderr=PIPE, cwd="/") as process:
            try:
                out, err = process.communicate(os.fsencode(stdin or ""), seconds)
            except TimeoutExpired:
                process.terminate()
                return Result(1, "", f"it gave no answer in {seconds} s; look for a pipe: find {self.folder} -type p")
        return Result(process.returncode, os.fsdecode(out), err.decode(errors="replace"))


def git(folder: Path, where: paths.SessionFiles, *options: str) -> Git:
    """git with no hooks, no drivers and no interest in nested repositories."""
    if not options and (folder / ".git").is_dir():
        options = (f"--git-dir={folder}/.git",)  # so that the gate can tell it from a nested one
    gate = where.sandbox / "gate/git"
    env = search_paths(os.environ)
    script = os.fsencode(_GATE.format(git=shlex.quote(shutil.which("git", path=env.get("PATH")) or "/usr/bin/git")))
    if not gate.exists() or gate.read_bytes() != script:
        files.write(gate, script, 0o700)
    overrides = _ALWAYS | _harmless_drivers(configuration(Git(folder, options)))
    settings = [word for key, value in overrides.items() for word in ("-c", f"{key}={value}")]
    env |= {"GIT_EXEC_PATH": str(gate.parent), "GIT_CEILING_DIRECTORIES": str(folder.parent)}
    return _Impatient(folder, [*options, *settings], env)


def search_paths(env: Mapping[str, str]) -> dict[str, str]:
    """Those of the environment, less the relative entries, by which a program would be found in the worktree."""
    return {
        name: os.pathsep.join(filter(os.path.isabs, env[name].split(os.pathsep)))
        for name in ("PATH", "LD_LIBRARY_PATH")
        if name in env
    }


def configuration(plain: Git) -> dict[str, str]:
    entries = plain.attempt("config", "--list", "-z").out.split("\0")[:-1]
    return {key: value if has_value else "true" for key, has_value, value in (e.partition("\n") for e in entries)}


def switch_off(git_dir: Path, registration: Path) -> str:
    """Give the worktree's own config a harmless value for each setting by which git would run something from there.

    Returns the names of those that still hold, because git does not read that file.
    """
    own = Git(git_dir, [f"--git-dir={registration}"])
    known = configuration(own)
    needed = _harmless_drivers({key: value for key, value in known.items() if value not in _OF_GIT_LFS})
    for key, is_harmless in _STARTERS.items():
        if key in known and not re.fullmatch(is_harmless, known[key]):
            needed[key] = _ALWAYS[key]
    if not (needed := {key: value for key, value in needed.items() if known.get(key) != value}):
        return ""
    for key, value in needed.items():
        own.run("config", "--file", registration / "config.worktree", key, value)
    is_read = needed.items() <= configuration(own).items()  # by extensions.worktreeConfig, or by our includeIf
    return "" if is_read else text.some(sorted(set(map(_what, needed))))


def protect(git_dir: Path, registration: Path, reporter: Reporter) -> None:
    """Make the user's own git safe in the worktree too."""
    if not (risks := switch_off(git_dir, registration)):
        return
    # git reads no other file for one worktree alone. That extension would change how every tool reads the repository.
    unprotect(git_dir, registration)  # so that it comes last, and wins
    include = (f"{_section(registration)}.path", f"worktrees/{registration.name}/config.worktree")
    Git(git_dir).run("config", "--file", git_dir / "config", *include)
    reporter.note(
        f"added an includeIf to {paths.tilde(git_dir / 'config')} until this session is closed, so that your git runs "
        f"nothing of the agent's through {risks}"
    )


def unprotect(git_dir: Path, registration: Path) -> None:
    Git(git_dir).attempt("config", "--file", git_dir / "config", "--remove-section", _section(registration))


def overlook_nested_repositories(own: Git) -> None:
    """Keep a plain `git status` out of them. The agent's .gitmodules could overrule a setting, but not the index."""
    entries = (entry.partition("\t") for entry in own.entries("ls-files", "-z", "--stage", "-v"))
    # S is outside a sparse checkout, which git looks at after all once the folder exists.
    if watched := [path for about, _, path in entries if about.startswith(("H 160000", "S 160000"))]:
        own.run("update-index", "--assume-unchanged", "-z", "--stdin", stdin="".join(f"{path}\0" for path in watched))


def _harmless_drivers(known: Mapping[str, str]) -> dict[str, str]:
    return {
        f"{driver[1]}.{name}": value
        for pattern, harmless in _DRIVERS.items()
        for key in known
        if (driver := re.fullmatch(pattern, key))
        for name, value in harmless.items()
    }


def _section(registration: Path) -> str:
    return f"includeIf.gitdir:**/worktrees/{registration.name}"


def _what(key: str) -> str:
    """A driver has several keys."""
    return key.rpartition(".")[0] if key.count(".") > 1 else key
