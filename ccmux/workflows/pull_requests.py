"""Pull requests, through `gh`: opening one for a session, and starting a session from one."""

import contextlib
import dataclasses
import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ccmux import paths, text
from ccmux.errors import BadInput, CcmuxError
from ccmux.history import masked
from ccmux.sessions import projects
from ccmux.sessions.store import Session
from ccmux.system.git import REPOSITORY_VARIABLES, Git
from ccmux.workflows.create import Request
from ccmux.worktrees import changes, combine, heads, lineage, linked

_MAX_BODY = 60_000  # GitHub takes 65,536 characters


@dataclass(frozen=True)
class Opened:
    url: str
    is_new: bool
    branch: str
    remote: str
    notes: list[str]


def open_for(
    session: Session,
    say: Callable[[str], None],
    *,
    draft: bool = False,
    reviewers: Sequence[str] = (),
    title: str | None = None,
    target: str | None = None,
) -> Opened:
    """Push the session's branch, and open a pull request unless it has one. Nothing is pushed until gh has answered."""
    if session.phase != "open":
        raise CcmuxError(f"{session.name} is {session.phase}, so it has nothing to push", "see: ccmux list -a")
    own = linked.validate(session)
    _require_gh()
    for note in linked.collect(session):
        say(note)
    head, target = heads.read(session, own), target or session.target
    if head.operation or not head.branch or not head.commit:
        state = f"in the middle of {head.operation}" if head.operation else "not on a branch with commits"
        raise CcmuxError(f"{session.name} is {state}", "put its work on a branch first")
    if head.branch == target:
        raise BadInput(f"{session.name} is on {target} itself", "put its work on another branch: git switch -c NAME")
    project = Git(session.repo)
    remotes = _remotes(project)
    remote = _push_remote(project, remotes, head.branch, target)
    owner = _repository(remotes[remote]).partition("/")[0]
    url = _existing(session.repo, head.branch, owner)
    since = _shared_with(project, target, head.commit) or session.base  # the commits that it came with count too
    commits = combine.messages(project, f"{since}..{head.commit}")
    if not commits and not url:
        raise CcmuxError(f"{session.name} has no commits for a pull request", "commit its work first")
    _push(session, remote, head.branch)
    dirty = changes.uncommitted(session)
    notes = [f"not pushed, as they are not committed: {text.some(dirty)}"] if dirty else []
    if url:
        if draft or reviewers or title:
            notes.append("the pull request keeps its title, state and reviewers; change them with `gh pr edit`")
        return Opened(url, False, head.branch, remote, notes)
    arguments = [
        f"--head={f'{owner}:' if owner and len(remotes) > 1 else ''}{head.branch}",
        *([f"--base={target}"] if target else []),
        f"--title={masked.line(title or commits[0].partition(chr(10))[0] or session.name, 250)}",
        "--body-file=-",
        *(["--draft"] if draft else []),
        *(f"--reviewer={reviewer}" for reviewer in reviewers),
    ]
    try:
        said = _gh(session.repo, "pr", "create", *arguments, stdin=_body(session, commits, since, head.commit))
    except CcmuxError as error:
        raise CcmuxError(f"{head.branch} is pushed, but {error.problem}", error.fix) from None
    return Opened(said.strip().rpartition("\n")[2], True, head.branch, remote, notes)


def starting_from(request: Request, number: int, say: Callable[[str], None]) -> Request:
    """Fetch a pull request, and make the request one for a session that works on it."""
    if request.base or request.branch:
        raise BadInput("--pr does not go with --base or --branch", "give one of the three")
    _require_gh()
    git = Git(request.project.repo)
    remotes = _remotes(git)
    fields = "url,baseRefName,headRefName,headRefOid,isCrossRepository,state"
    pull = _answer(request.project.repo, dict, "pr", "view", str(number), f"--json={fields}")
    home = _repository(pull["url"].rpartition("/pull/")[0])
    remote = next((name for name, url in remotes.items() if _repository(url) == home), None)
    remote = remote or _push_remote(git, remotes, None, pull["baseRefName"])
    branch = pull["headRefName"]
    request = dataclasses.replace(request, target=pull["baseRefName"])
    if pull["isCrossRepository"] or pull["state"] != "OPEN":
        # A stranger chooses the name of a fork's branch, and it is often `main`.
        git.run("fetch", "--quiet", "--no-tags", "--", remote, f"refs/pull/{number}/head")
        if pull["isCrossRepository"] and not request.sandboxed:
            say(f"#{number} is from a fork: its setup scripts and Claude Code hooks run as you, unless --sandbox")
        return dataclasses.replace(request, base=pull["headRefOid"])
    tracking = f"refs/remotes/{remote}/{branch}"
    git.run("fetch", "--quiet", "--no-tags", "--", remote, f"+refs/heads/{branch}:{tracking}")
    with projects.locked(request.project.git_dir):
        # This only ever moves forward, and never a branch that is checked out.
        if git.tip(branch) and git.attempt("fetch", "--quiet", ".", f"{tracking}:refs/heads/{branch}").code:
            say(f"your branch {branch} is used as it is, and may differ from #{number}")
    return dataclasses.replace(request, branch=f"{remote}/{branch}")


def _require_gh() -> None:
    if not shutil.which("gh"):
        raise CcmuxError("gh is not installed, or not on PATH", "install it from https://cli.github.com, and log in")


def _remotes(git: Git) -> dict[str, str]:
    listed = git.attempt("config", "-z", "--get-regexp", r"^remote\..*\.url$").out.split("\0")[:-1]
    found = {key[len("remote.") : -len(".url")]: url for key, _, url in (entry.partition("\n") for entry in listed)}
    if not found:
        raise CcmuxError(f"{paths.tilde(git.folder)} has no remote", "add one: git remote add origin URL")
    return found


def _push_remote(git: Git, remotes: dict[str, str], branch: str | None, target: str | None) -> str:
    keys = [f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote"] if branch else []
    choices = [*(git.maybe("config", key) for key in keys), "origin", git.maybe("config", f"branch.{target}.remote")]
    if remote := next((name for name in choices if name in remotes), None):
        return remote
    if len(remotes) > 1:
        raise CcmuxError("there are several remotes, and none is origin", "choose: git config remote.pushDefault NAME")
    return next(iter(remotes))


def _repository(url: str) -> str:
    """`owner/name`, or nothing for a remote that is a folder."""
    found = re.fullmatch(r"(?:(?!file:)\w+://[^/]+/|[^/]+:)([\w.-]+/[\w.-]+?)(?:\.git)?/?", url)
    return found[1].lower() if found else ""


def _existing(repo: Path, branch: str, owner: str) -> str | None:
    for pull in _answer(repo, list, "pr", "list", f"--head={branch}", "--json=url,headRepositoryOwner"):
        if not owner or (pull["headRepositoryOwner"] or {}).get("login", "").lower() == owner:
            return str(pull["url"])
    return None


def _shared_with(git: Git, target: str | None, commit: str) -> str | None:
    tips = lineage.target_tips(git, target)
    return git.maybe("merge-base", commit, *tips.values()) if tips else None


def _push(session: Session, remote: str, branch: str) -> None:
    # From the worktree, so that a pre-push hook tests the session's files.
    git = linked.git_at(session, session.repo) if session.sandboxed else linked.git_of(session)
    done = git.attempt("push", "--quiet", "--set-upstream", "--", remote, f"refs/heads/{branch}:refs/heads/{branch}")
    if done.code:
        said = masked.whole(f"{done.out}{done.err}").strip().replace("\n", "\n  ")
        raise CcmuxError(f"{branch} could not be pushed to {remote}", said)


def _body(session: Session, commits: list[str], since: str, head: str) -> str:
    if len(commits) == 1:
        summary = commits[0].partition("\n")[2].strip() or commits[0]
    else:
        summary = "\n".join("- " + re.sub(r"\n(?=.)", "\n  ", message) for message in commits)
    stat = heads.git_in(session).run("diff-tree", "-r", "--find-renames", "--stat=80", "--stat-count=50", since, head)
    return f"{masked.whole(summary)[:_MAX_BODY]}\n\n{text.fenced(masked.whole(stat))}\n"


def _answer(repo: Path, kind: type, *arguments: str) -> Any:
    said = _gh(repo, *arguments)
    with contextlib.suppress(ValueError):
        if isinstance(value := json.loads(said), kind):
            return value
    raise CcmuxError(f"gh {' '.join(arguments[:2])} did not print the JSON that was asked for", "upgrade gh")


def _gh(repo: Path, *arguments: str, stdin: str = "") -> str:
    dropped = (*REPOSITORY_VARIABLES, "CLICOLOR_FORCE", "GH_FORCE_TTY")
    env = {name: value for name, value in os.environ.items() if name not in dropped}
    done = subprocess.run(
        ["gh", *arguments], cwd=repo, env=env, input=stdin, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode:
        raise CcmuxError(f"gh {' '.join(arguments[:2])} failed", done.stderr.strip().replace("\n", "\n  "))
    return done.stdout
