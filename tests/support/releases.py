"""Earlier releases: their code, from git, and what they stored."""

import os
import shutil
import sys
import sysconfig
import tarfile
from pathlib import Path

from tests.support.lab import CHECKOUT, put

# Where each fixture was made. The first is as long as any lab's root, which replaces it, inside a database too. Later
# formats name some files by the hash of a path, so they are opened where they were made.
ROOT_OF_FORMAT_1 = b"/var/tmp/lab________"
ROOT = Path("/var/tmp/m/stored")


def install(lab, commit=None):
    """Make the lab's ccmux that of a commit, or else this checkout's. A second call upgrades it in place."""
    venv, source = lab.root / "venv", lab.root / "source"
    shutil.rmtree(source, ignore_errors=True)
    if commit:
        lab.git(CHECKOUT, "-c", "safe.directory=*", "archive", "-o", lab.root / "release.tar", commit, "ccmux", "hooks")
        lab.run("sh", "-c", 'mkdir "$0" && tar -xf "$0/../release.tar" -C "$0"', source)
    else:
        for folder in ("ccmux", "hooks"):
            shutil.copytree(CHECKOUT / folder, source / folder)
    lab.run(sys.executable, "-m", "venv", "--without-pip", venv)
    put(next(venv.glob("lib/*/site-packages")) / "ccmux.pth", f"{source}\n{sysconfig.get_path('purelib')}\n")
    lab.program("python", f'#!/bin/sh\nexec {venv}/bin/python -P "$@"\n')
    lab.program("ccmux", f'#!/bin/sh\nexec {venv}/bin/python -P -m ccmux "$@"\n')


def unpack(lab, version):
    """Give the lab the home that tests/formats/make_fixture.py stored."""
    assert version > 1 or len(bytes(lab.root)) == len(ROOT_OF_FORMAT_1)
    with tarfile.open(CHECKOUT / f"tests/formats/format-{version}.tar.gz") as archive:
        for entry in archive:
            if entry.isdir():
                (lab.home / entry.name).mkdir(exist_ok=True)
            else:
                content = archive.extractfile(entry).read()
                (lab.home / entry.name).write_bytes(content.replace(ROOT_OF_FORMAT_1, bytes(lab.root)))
            (lab.home / entry.name).chmod(entry.mode)
            os.utime(lab.home / entry.name, (1e9, 1e9))  # a file and its copy in the trash had the same time
