"""GitHub, through `gh`, and the remotes that lead to it."""

import contextlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from ccmux import paths
from ccmux.errors import CcmuxError
from ccmux.system.git import REPOSITORY_VARIABLES, Git

_PREFERRED = ("upstream", "github", "origin")  # gh's order of remotes


def require_gh() -> None:
    if not shutil.which("gh"):
        raise CcmuxError("gh is not installed, or not on PATH", "install it from https://cli.github.com, and log in")


def is_usable(repo: Path) -> bool:
    return bool(shutil.which("gh") and repo.is_dir() and Git(repo).run("remote"))


def remotes_of(git: Git) -> dict[str, str]:
    listed = git.attempt("config", "-z", "--get-regexp", r"^remote\..*\.url$").out.split("\0")[:-1]
    found = {key[len("remote.") : -len(".url")]: url for key, _, url in (entry.partition("\n") for entry in listed)}
    if not found:
        raise CcmuxError(f"{paths.tilde(git.folder)} has no remote", "add one: git remote add origin URL")
    return found


def push_remote(git: Git, remotes: dict[str, str], branch: str | None, target: str | None) -> str:
    keys = [f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote"] if branch else []
    choices = [*(git.maybe("config", key) for key in keys), "origin", git.maybe("config", f"branch.{target}.remote")]
    if remote := next((name for name in choices if name in remotes), None):
        return remote
    if len(remotes) > 1:
        raise CcmuxError("there are several remotes, and none is origin", "choose: git config remote.pushDefault NAME")
    return next(iter(remotes))


def repository_at(url: str) -> str:
    """`owner/name`, or nothing for a remote that is a folder."""
    found = re.fullmatch(r"(?:(?!file:)\w+://[^/]+/|[^/]+:)([\w.-]+/[\w.-]+?)(?:\.git)?/?", url)
    return found[1].lower() if found else ""


def owner_at(url: str) -> str:
    return repository_at(url).partition("/")[0]


def base_owner(git: Git, remotes: dict[str, str], pushed_to: str) -> str:
    """The owner of the repository in which gh opens pull requests, found as gh finds it. Empty if unknown."""
    if chosen := os.environ.get("GH_REPO"):
        return owner_at(chosen) or "".join(chosen.lower().split("/")[-2:-1])
    host = _host(remotes[pushed_to])
    alike = [name for name, url in remotes.items() if (_host(url) == host if owner_at(url) else name in _PREFERRED)]
    alike.sort(key=lambda name: (*_PREFERRED, name).index(name))
    for name in alike:
        if default := git.maybe("config", f"remote.{name}.gh-resolved"):  # by `gh repo set-default`
            return owner_at(remotes[name]) if default == "base" else "".join(default.lower().split("/")[-2:-1])
    return owner_at(remotes[alike[0]]) if alike else ""


def _host(url: str) -> str:
    """Less what is added to it for SSH, as in ssh.github.com or the alias github.com-work."""
    host = re.split("[:/]", url.rpartition("://")[2].rpartition("@")[2])[0].lower()
    return "github.com" if "." not in host or re.search(r"(^|\.)github\.com\b", host) else host


def existing_pull(repo: Path, branch: str, owner: str) -> str | None:
    for pull in gh_json(repo, list, "pr", "list", f"--head={branch}", "--json=url,headRepositoryOwner"):
        if not owner or (pull["headRepositoryOwner"] or {}).get("login", "").lower() == owner:
            return str(pull["url"])
    return None


def gh_json(repo: Path, kind: type, *arguments: str) -> Any:
    said = gh(repo, *arguments, seconds=120)
    with contextlib.suppress(ValueError):
        if isinstance(value := json.loads(said), kind):
            return value
    raise CcmuxError(f"gh {' '.join(arguments[:2])} did not print the JSON that was asked for", "upgrade gh")


def gh(repo: Path, *arguments: str, stdin: str = "", seconds: int | None = None) -> str:
    dropped = (*REPOSITORY_VARIABLES, "CLICOLOR_FORCE", "GH_FORCE_TTY")
    env = {name: value for name, value in os.environ.items() if name not in dropped}
    try:
        done = subprocess.run(
            ["gh", *arguments],
            cwd=repo,
            env=env,
            timeout=seconds,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    except subprocess.TimeoutExpired:
        raise CcmuxError(f"gh {' '.join(arguments[:2])} gave no answer in {seconds} s", "try again later") from None
    if done.returncode:
        raise CcmuxError(f"gh {' '.join(arguments[:2])} failed", done.stderr.strip().replace("\n", "\n  "))
    return done.stdout
