"""Which repository a command means, and what ccmux calls it."""

import contextlib
import hashlib
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ccmux import config, config_schema, paths, text
from ccmux.config_schema import Config
from ccmux.errors import BadInput, NotFound, Taken
from ccmux.sessions import lookup, store
from ccmux.sessions.record import Session
from ccmux.system import files, locks
from ccmux.system.git import Git, GitError
from ccmux.system.loose_json import parse_object


@dataclass(frozen=True)
class Project:
    name: str
    repo: Path  # the main checkout, or the git dir of a bare repository
    git_dir: Path
    # Where it was looked up from.
    checkout: Path | None = field(default=None, compare=False)
    subfolder: str = field(default="", compare=False)


def find(settings: Config, wanted: str | None = None) -> Project:
    """The project with this name or at this path; else the one we are in; else the default."""
    if wanted is None:
        if found := _at(settings, here := _here()):
            return found
        if not settings.default_project:
            raise NotFound(f"{paths.tilde(here)} is not in a git repository", "go into one, or name one with -p")
        wanted = settings.default_project
    known = {session.project: session.repo for session in store.sessions(closed=True)}
    known |= {name: paths.expand(project.path) for name, project in settings.projects.items()}
    folder = known.get(wanted) or paths.expand(wanted if wanted.startswith(("/", "~")) else _here() / wanted)
    if found := _at(settings, folder):
        return found
    if folder.exists() or wanted in known:
        raise NotFound(f"{paths.tilde(folder)} is not a git repository", "give the name or the path of one")
    raise NotFound(f"there is no project {wanted}", text.did_you_mean(wanted, known) or "register it there: ccmux init")


def of(session: Session) -> Project:
    return Project(session.project, session.repo, session.git_dir)


def register(name: str | None = None) -> Project:
    """Add the project that we are in to the config. The first one becomes the default."""
    if name is not None and name != folder_name(name):
        raise BadInput("a project's name may hold only letters, digits and . _ -", f"try: {folder_name(name)}")
    with config.editing() as document:
        settings = config.check(document)
        project = _at(settings, _here())
        if not project:
            raise NotFound(f"{paths.tilde(Path.cwd())} is not in a git repository", "run ccmux init inside one")
        if key_of(settings, project.repo):
            if name not in (None, project.name):
                raise Taken(f"this is already the project {project.name}", "rename it with: ccmux config edit")
            return project
        name = name or project.name
        if name in settings.projects:
            raise Taken(f"the project {name} is {settings.projects[name].path}", "choose a name: ccmux init NAME")
        document["projects"] = (document.get("projects") or {}) | {name: {"path": str(project.repo)}}
        document["defaultProject"] = settings.default_project or name
        document["version"] = settings.version
    return Project(name, project.repo, project.git_dir)


def options(settings: Config, repo: Path) -> config_schema.Project:
    """The user's config for a repository, or the defaults. For its commands, see `project_file.effective`."""
    key = key_of(settings, repo)
    return settings.projects[key] if key else config_schema.Project(path=str(repo))


def main_checkout(repo: Path) -> Path | None:
    """For a bare repository, the user's worktree that has its default branch, or else their first."""
    if (repo / ".git").exists() or not repo.is_dir():
        return repo if repo.is_dir() else None
    git, ours = Git(repo), {session.worktree for session in store.claimed()}
    entries = [entry.split("\0") for entry in git.run("worktree", "list", "--porcelain", "-z").split("\0\0")[1:-1]]
    branches = {
        Path(entry[0].removeprefix("worktree ")).resolve(): entry[2].partition("refs/heads/")[2] for entry in entries
    }
    theirs = [folder for folder, branch in branches.items() if branch and folder not in ours and folder.is_dir()]
    default = git.current_branch()
    return min(theirs, key=lambda folder: branches[folder] != default, default=None)


def answers(repo: Path) -> dict[str, Any]:
    """What the user has approved or declined for a project."""
    with contextlib.suppress(FileNotFoundError):
        return parse_object(_answers_file(repo).read_bytes())
    return {}


def remember(repo: Path, given: dict[str, Any]) -> None:
    """None forgets an answer."""
    with locks.held(paths.lock("answers")):
        kept = {key: answer for key, answer in (answers(repo) | given).items() if answer is not None}
        files.write(_answers_file(repo), json.dumps(kept, indent=2))


def lock(git_dir: Path) -> Path:
    return paths.lock(_digest(git_dir))


def locked(git_dir: Path) -> contextlib.AbstractContextManager[int]:
    """Held while a project's worktrees or branches change, since git's own locks fail rather than wait."""
    return locks.held(lock(git_dir))


def folder_name(project: str) -> str:
    return re.sub(r"[^\w.-]+", "-", project).lstrip(".-") or "project"


def _answers_file(repo: Path) -> Path:
    return paths.ccmux_dir() / "projects" / f"{_digest(repo)}.json"


def _here() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        raise NotFound(
            "the folder that you are in no longer exists", "go into a repository, or name a project with -p"
        ) from None


def _at(settings: Config, folder: Path) -> Project | None:
    # Any folder in a sandboxed worktree may be a repository of the agent's, with hooks of its own.
    git = Git(sandboxed.repo if (sandboxed := lookup.sandbox_at(folder)) else folder, env={"LC_ALL": "C"})
    answer = git.attempt("rev-parse", "--path-format=absolute", "--git-common-dir", "--git-dir", "--show-toplevel")
    if "dubious ownership" in answer.err:
        raise NotFound(f"git does not trust {folder}", answer.err.strip().split("\n")[-1].strip())
    if not answer.out:
        if re.search(r"not a git repository \(or any|cannot change to", answer.err):
            return None
        raise GitError(f"git can't read the repository at {paths.tilde(folder)}", answer.err.strip())
    git_dir, own_git_dir, *top = (Path(line).resolve() for line in answer.out.splitlines())
    if top and git_dir == own_git_dir:
        repo = top[0]
    else:
        # The main checkout of a submodule is known only from core.worktree; a bare repository has none.
        main = Git(git_dir)
        if checkout := main.attempt("rev-parse", "--show-toplevel").out.removesuffix("\n"):
            repo = Path(checkout).resolve()
        else:
            repo = git_dir.parent if git_dir.name == ".git" and main.maybe("config", "core.bare") != "true" else git_dir
    name, place = key_of(settings, repo) or _default_name(settings, repo, git_dir), folder.resolve()
    if sandboxed or not top:
        return Project(name, repo, git_dir, sandboxed.worktree if sandboxed else None)
    return Project(name, repo, git_dir, top[0], str(place.relative_to(top[0])) if top[0] in place.parents else "")


def key_of(settings: Config, repo: Path) -> str | None:
    """A bare repository may be registered by the folder that holds it, as in `app/.bare`."""
    places = (repo, repo.parent) if repo.name in (".bare", ".git") else (repo,)
    return next((key for key, entry in settings.projects.items() if paths.expand(entry.path).resolve() in places), None)


def _default_name(settings: Config, repo: Path, git_dir: Path) -> str:
    used = {session.git_dir: session.project for session in store.claimed()}
    if git_dir in used:
        return used[git_dir]
    name = folder_name(repo.parent.name if repo.name in (".bare", ".git") else repo.name.removesuffix(".git"))
    return f"{name}-{_digest(git_dir)[:4]}" if name in {*settings.projects, *used.values()} else name


def _digest(git_dir: Path) -> str:
    return hashlib.sha256(bytes(git_dir)).hexdigest()[:16]
