"""Sending a project to the repository that a host keeps for it."""

import hashlib
import os
from pathlib import Path

import msgspec

from ccmux import config_schema, paths, text
from ccmux.config_schema import Config
from ccmux.errors import BadInput
from ccmux.hosts import calls, idempotency, ssh
from ccmux.hosts.messages import File, Keep
from ccmux.hosts.ssh import Host, Unreachable
from ccmux.reporter import Reporter
from ccmux.sessions import project_file, projects
from ccmux.sessions.projects import Project
from ccmux.system import files
from ccmux.system.git import Git, GitError
from ccmux.system.loose_json import parse_object
from ccmux.worktrees import dependencies

MAX_INCLUDED_BYTES = 20_000_000


def keep(settings: Config, host: Host, project: Project, reporter: Reporter, *, needs_login: bool = False) -> str:
    """Send all but the commits. Returns the repository's path there."""
    git, checkout = Git(project.repo), projects.main_checkout(project.repo)
    effective = msgspec.to_builtins(project_file.effective(settings, project.repo))
    operation = Keep(
        key=_key_of(project),
        project=project.name,
        git_config={key: value for key in ("user.name", "user.email") if (value := git.maybe("config", key))},
        object_format=git.run("rev-parse", "--show-object-format"),
        commands=msgspec.convert(effective, config_schema.ProjectFile),
        answers={key: it for key, it in projects.answers(project.repo).items() if key.startswith(dependencies.ANSWER)},
        files=_included(host, checkout) if checkout else {},
        needs_login=needs_login,
    )
    return calls.value(host, operation, str, reporter)


def push(host: Host, repo: Path, kept: str, refspec: str) -> None:
    """The user's pre-push hook is for their forge."""
    ssh.connect(host)
    options = ("--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
    try:
        ssh.git(host, repo).run("push", *options, ssh.url(host, kept), refspec)
    except GitError as error:
        raise Unreachable(f"the commits could not be sent to {host.name}", text.plain(error.fix)) from None


def push_target(host: Host, repo: Path, kept: str, target: str) -> None:
    push(host, repo, kept, f"+refs/heads/{target}:refs/heads/{target}")
    _mark_of(host, repo, target).touch()


def has_target(host: Host, repo: Path, target: str) -> bool:
    """Whether it was ever sent that branch. A host must not get another just by naming it as a session's target."""
    return _mark_of(host, repo, target).exists()


def _mark_of(host: Host, repo: Path, target: str) -> Path:
    digest = hashlib.sha256(os.fsencode(f"{repo}\0{target}")).hexdigest()[:16]
    return files.private_folder(host.folder / "targets") / digest


def project_at(key: str | None) -> Path | None:
    """The repository here from which a host's was made."""
    found = _keys().get(key or "")
    return Path(found) if found else None


def _keys() -> dict[str, str]:
    file = paths.ccmux_dir() / "hosts/.projects.json"
    return parse_object(file.read_bytes()) if file.exists() else {}


def _key_of(project: Project) -> str:
    """Random, so that two machines with the same folders don't share a repository on a host."""
    with projects.locked(paths.ccmux_dir() / "hosts"):
        keys = _keys()
        key = next((key for key, repo in keys.items() if repo == str(project.repo)), None) or idempotency.token()
        files.write(paths.ccmux_dir() / "hosts/.projects.json", msgspec.json.encode(keys | {key: str(project.repo)}))
    return key


def _included(host: Host, checkout: Path) -> dict[str, File]:
    """The ignored files that the user has listed for this host. A link could lead anywhere, so none is followed."""
    if not host.options.include:
        return {}
    git, listing = Git(checkout), ("ls-files", "-z", "--others", "--ignored")
    listed = git.entries(*listing, *(f"--exclude={pattern}" for pattern in host.options.include))
    ignored = git.attempt("check-ignore", "-z", "--stdin", stdin="\0".join(listed)).out.split("\0")[:-1]
    found = {
        name: checkout / name for name in ignored if (checkout / name).is_file() and not (checkout / name).is_symlink()
    }
    if sum(file.stat().st_size for file in found.values()) > MAX_INCLUDED_BYTES:
        raise BadInput(
            f"hosts.{host.name}.include matches more than {text.size(MAX_INCLUDED_BYTES)}",
            "narrow it, and let the project's setup make the rest",
        )
    return {name: File(file.read_bytes(), os.access(file, os.X_OK)) for name, file in found.items()}
