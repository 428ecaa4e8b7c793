"""Running git on the host among files that a sandbox has written, without running any of them."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from subprocess import PIPE, TimeoutExpired

from ccmux import paths, text
from ccmux.sandbox.box import Box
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
_READING_THE_FILES = ("add", "check-attr", "diff", "diff-files", "diff-index", "ls-files", "merge-tree", "update-index")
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


def protect(box: Box) -> str:
    """Make the user's own git safe in the worktree too, by harmless values in the worktree's own config.

    Where git does not read that file, it is kept out of the worktree instead. Returns the settings that call for that.
    The caller holds the box's lock.
    """
    if not os.path.isdir(box.registration):
        return ""
    own = Git(Path(box.git_dir), [f"--git-dir={box.registration}"])
    known = configuration(own)
    needed = _harmless_drivers({key: value for key, value in known.items() if value not in _OF_GIT_LFS})
    needed |= {
        key: _ALWAYS[key] for key, safe in _STARTERS.items() if key in known and not re.fullmatch(safe, known[key])
    }
    needed = {key: value for key, value in needed.items() if known.get(key) != value}
    for key, value in needed.items():
        own.run("config", "--file", f"{box.registration}/config.worktree", key, value)
    if needed and f"{_section(box)}.path".replace("includeIf", "includeif", 1) in known:
        include(box)  # again, since a later line of the project's config beats it
    is_safe = not needed or needed.items() <= configuration(own).items()
    _let_git_in(box, is_safe)
    risks = {key.rpartition(".")[0] if key.count(".") > 1 else key for key in needed}  # a driver has several keys
    return "" if is_safe else text.some(sorted(risks))


def include(box: Box) -> None:
    """Have git read the worktree's own config. extensions.worktreeConfig would change how every tool reads the rest."""
    remove_include(box)
    path = f"worktrees/{Path(box.registration).name}/config.worktree"
    Git(Path(box.git_dir)).run("config", "--file", f"{box.git_dir}/config", f"{_section(box)}.path", path)


def remove_include(box: Box) -> None:
    Git(Path(box.git_dir)).attempt("config", "--file", f"{box.git_dir}/config", "--remove-section", _section(box))


def _let_git_in(box: Box, is_safe: bool) -> None:
    """git refuses a worktree whose .git file lacks its first word. Ours is told the git dir, and never reads it."""
    link = Path(box.worktree, ".git")
    if files.read_pointer(link, "gitdir: ") != Path(box.registration):
        return
    old = link.read_bytes()
    new = (b"gitdir: " if is_safe else b"") + old.removeprefix(b"gitdir: ").rstrip(b"\n")
    if new != old.rstrip(b"\n"):
        with link.open("r+b") as file:  # in place: a rename would lift the sandbox's mount from it
            file.write(new.ljust(len(old), b"\n"))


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


def _section(box: Box) -> str:
    return f"includeIf.gitdir:**/worktrees/{Path(box.registration).name}"
