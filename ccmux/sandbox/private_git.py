"""The git dir that the agent commits to. It borrows the project's objects, and is never opened outside a sandbox."""

import codecs
import contextlib
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ccmux import paths
from ccmux.sandbox import bubblewrap, hardening
from ccmux.sandbox.box import GIT, Box
from ccmux.system import files
from ccmux.system.git import Git, Result

IDENTITY = {"user.name": "ccmux", "user.email": "ccmux@localhost"}  # for a user who has set none

# What decides whose the commits are, and whether a file counts as changed. Other keys can hold tokens.
_COPIED_KEYS = (
    *IDENTITY,
    *("core.autocrlf", "core.eol", "core.filemode", "core.ignorecase", "core.symlinks"),
    *("core.sparsecheckout", "core.sparsecheckoutcone"),
)
_AUTHOR = {"user.name": "GIT_AUTHOR_NAME", "user.email": "GIT_AUTHOR_EMAIL"}
# The agent can leave a pipe where git expects a file, or refs without end.
_BOUNDED = 'timeout -s KILL 120 git -c core.hooksPath=/dev/null -c core.fsmonitor=false "$@"'
_MAX_OUTPUT = 1 << 20


@dataclass(frozen=True)
class PrivateGit(Git):
    """Runs each command in a sandbox of its own. What it prints is untrusted."""

    sandbox: tuple[str, ...] = ()

    def attempt(self, *args: str | Path, stdin: str | None = None) -> Result:
        command = [*self.sandbox, *map(str, args)]
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            code = subprocess.run(command, input=os.fsencode(stdin or ""), stdout=out, stderr=err, cwd="/").returncode
            said = [os.fsdecode(os.pread(file.fileno(), _MAX_OUTPUT, 0)) for file in (out, err)]
        return Result(code, *said)

    def send(self, host: Git, commits: list[str]) -> None:
        """Copy commits into the project as from any untrusted remote, with every object checked. No ref changes."""
        host.run(
            *("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-maintenance", "--stdin"),
            *(f"--upload-pack={shlex.join([*self.sandbox, 'upload-pack'])}", GIT),
            stdin="".join(f"{commit}\n" for commit in commits),
        )


def of(box: Box) -> PrivateGit:
    return PrivateGit(box.private_git, sandbox=(*bubblewrap.for_git(box), "/bin/sh", "-c", _BOUNDED, "git"))


def is_object_id(value: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", value))


def object_stores(store: Path, depth: int = 5) -> list[str]:
    """An object store, and those that it borrows from."""
    borrowed = store / "info/alternates"
    lines = os.fsdecode(borrowed.read_bytes()).split("\n") if depth and borrowed.exists() else []
    others = (store / line for line in lines if line and not line.startswith("#"))
    return [str(store), *(path for other in others for path in object_stores(other, depth - 1))]


@contextlib.contextmanager
def creating(box: Box, own: Git) -> Iterator[dict[str, str]]:
    """Make it, with the session's branch, its target and the tags. Yields those refs; it exists once the block ends."""
    known = hardening.configuration(own)
    wanted = [f"refs/heads/{branch}" for branch in (box.branch, box.target) if branch]
    listed = own.run("for-each-ref", "--format=%(refname) %(objectname)", *wanted, "refs/tags")
    refs = dict(line.split(" ") for line in listed.split("\n") if line)
    draft = box.private_git.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    for folder in ("refs/heads", "objects/info", "info"):
        files.private_folder(draft / folder)
    written = {
        "HEAD": f"ref: {wanted[0]}\n",
        "config": _config(known),
        "packed-refs": "".join(f"{commit} {ref}\n" for ref, commit in refs.items()),
        "objects/info/alternates": f"{box.objects[0]}\n",
    }
    for name, content in written.items():
        (draft / name).write_bytes(os.fsencode(content))
    rules = (file.read_bytes().removeprefix(codecs.BOM_UTF8) for file in _ignore_files(box, known))
    (draft / "info/exclude").write_bytes(b"\n".join(rules))
    registration, git_dir = Path(box.registration), Path(box.git_dir)
    copied = ["index", "info/sparse-checkout", *(file.name for file in registration.glob("sharedindex.*"))]
    for source, name in [*((registration, name) for name in copied), (git_dir, "shallow")]:
        if (source / name).exists():
            shutil.copy2(source / name, draft / name)  # git compares the index's time with those of the files
    yield refs
    draft.rename(box.private_git)


def _config(known: dict[str, str]) -> str:
    settings = {"core.bare": "false", "gc.auto": "0", "maintenance.auto": "false", **IDENTITY}
    settings |= {key: known[key] for key in _COPIED_KEYS if key in known}
    settings |= {key: os.environ[name] for key, name in _AUTHOR.items() if os.environ.get(name)}
    if "extensions.objectformat" in known:
        settings |= {"core.repositoryformatversion": "1", "extensions.objectformat": known["extensions.objectformat"]}
    lines = []
    for key, value in settings.items():
        section, name = key.split(".")
        quoted = value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        lines.append(f'[{section}]\n\t{name} = "{quoted}"\n')
    return "".join(lines)


def _ignore_files(box: Box, known: dict[str, str]) -> list[Path]:
    usual = f"{os.environ.get('XDG_CONFIG_HOME') or '~/.config'}/git/ignore"
    candidates = (paths.expand(known.get("core.excludesfile", usual)), Path(box.git_dir, "info/exclude"))
    return [file for file in candidates if file.is_file()]
