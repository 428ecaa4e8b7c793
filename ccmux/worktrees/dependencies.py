"""A checkout's dependencies: a copy of `node_modules` where that is right, else the command that installs them."""

import filecmp
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ccmux import text
from ccmux.errors import CcmuxError
from ccmux.system import trees

MODULES = "node_modules"
_VIRTUALENVS = (".venv", "venv")
ANSWER = "install "  # before a lockfile's path, the key of the command that the user has accepted for it
# Each lockfile and its command. Of those in one table, a folder's first is the one that counts.
NODE = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "bun.lockb": "bun install --frozen-lockfile",
    "npm-shrinkwrap.json": "npm ci",
    "package-lock.json": "npm ci",
}
_PYTHON = {
    "uv.lock": "uv sync",
    "poetry.lock": "poetry install",
    "pdm.lock": "pdm sync",
    "Pipfile.lock": "pipenv sync --dev",
}
_OTHERS = ({"Gemfile.lock": "bundle install"}, {"composer.lock": "composer install"}, {"mix.lock": "mix deps.get"})
# What package managers keep there. Any other dot folder is a build's cache, which may hold values from `.env`.
_OF_THE_INSTALL = (".bin", ".bun", ".modules.yaml", ".package-lock.json", ".pnpm", ".store", ".yarn")
_COPY = ("cp", "-RPp", "-c" if sys.platform == "darwin" else "--reflink=auto", "--")
_BATCHES = 8


def installs(folder: Path) -> dict[str, str]:
    """The lockfiles in a folder, one for each language, and the commands that they call for."""
    python = dict(_PYTHON)
    if venv := next((name for name in _VIRTUALENVS if (folder / name).is_dir()), None):
        python["requirements.txt"] = f"python3 -m venv {venv} && {venv}/bin/pip install -r requirements.txt"
    found = ([lock for lock in table.items() if (folder / lock[0]).is_file()] for table in (NODE, python, *_OTHERS))
    return dict(locks[0] for locks in found if locks)


def installed(ignored: Iterable[str]) -> list[Path]:
    """Of a checkout's ignored paths, the folders that an install has filled."""
    return [path for path in map(Path, ignored) if path.name in (*_VIRTUALENVS, MODULES)]


def accepted(answers: Mapping[str, object], checkout: Path) -> list[str]:
    """The commands that the user has accepted, as far as this checkout needs them."""
    locks = {
        checkout / key.removeprefix(ANSWER): str(yes) for key, yes in answers.items() if key.startswith(ANSWER) and yes
    }
    has_a_copy = {lock for lock in locks if lock.name in NODE and lock.with_name(MODULES).exists()}
    return [command for lock, command in locks.items() if lock.is_file() and lock not in has_a_copy]


def fits(source: Path, checkout: Path, modules: str) -> bool:
    """Whether the lockfile that rules this `node_modules`, which in a workspace is further up, is the same in both."""
    if (source / modules).is_symlink() or not (checkout / modules).parent.is_dir():
        return False
    for folder in Path(modules).parents:
        locks = [(source / folder / name, checkout / folder / name) for name in NODE]
        if locks := [pair for pair in locks if any(map(os.path.lexists, pair))]:
            return all(map(Path.is_file, locks[0])) and filecmp.cmp(*locks[0], shallow=False)
    return False


def clone(source: Path, checkout: Path, modules: str, *, with_caches: bool) -> None:
    """Copy-on-write where the file system can. Never hard links, through which a patch would reach the user's own."""
    names = sorted(os.listdir(source / modules))
    names = [name for name in names if with_caches or name[0] != "." or name.startswith(_OF_THE_INSTALL)]
    (destination := checkout / modules).mkdir()

    def copy(batch: list[str]) -> None:
        done = subprocess.run([*_COPY, *batch, destination], cwd=source / modules, capture_output=True)
        if done.returncode:
            raise CcmuxError(text.one_line(os.fsdecode(done.stderr), 200) or "cp failed")

    try:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(copy, filter(None, (names[at::_BATCHES] for at in range(_BATCHES)))))
        _repoint(str(source), str(checkout), modules)
    except (CcmuxError, OSError):  # half a copy would pass for an install, and its links may lead to the user's own
        trees.remove(destination)
        raise


def link_target(source: str, name: str) -> str:
    """What the copy of a link must say, to lead to the same place in its own checkout, or to the same one outside."""
    written = os.readlink(f"{source}/{name}")
    target = os.path.normpath(os.path.join(source, os.path.dirname(name), written))
    if not f"{target}/".startswith(f"{source}/"):
        return target
    return os.path.relpath(target, os.path.dirname(f"{source}/{name}"))


def _repoint(source: str, checkout: str, folder: str) -> None:
    """Links, pnpm's scripts in `.bin` and its list of the workspace may name the checkout that they were made in."""
    with os.scandir(f"{checkout}/{folder}") as entries:
        for entry in list(entries):
            if entry.is_symlink():
                if (target := link_target(source, f"{folder}/{entry.name}")) != os.readlink(entry):
                    os.unlink(entry)
                    os.symlink(target, entry)
            elif entry.is_dir():
                _repoint(source, checkout, f"{folder}/{entry.name}")
            elif folder.endswith("/.bin") and entry.is_file():
                script, old = Path(entry).read_bytes(), os.fsencode(f"{source}/")
                if script.startswith(b"#!") and old in script:
                    Path(entry).write_bytes(script.replace(old, os.fsencode(f"{checkout}/")))
            elif entry.name.startswith(".pnpm-workspace-state") and entry.is_file():
                old, new = (os.fsencode(json.dumps(top, ensure_ascii=False)[:-1]) for top in (source, checkout))
                parts = re.split(re.escape(old) + rb'(?=["/])', Path(entry).read_bytes())
                Path(entry).write_bytes(new.join(parts))
