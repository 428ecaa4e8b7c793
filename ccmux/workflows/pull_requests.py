"""Pull requests, through `gh`: opening one for a session, and starting a session from one."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ccmux import isolation, text
from ccmux.errors import BadInput, CcmuxError
from ccmux.history import masked
from ccmux.integrations import github
from ccmux.reporter import Reporter
from ccmux.sessions import projects
from ccmux.sessions.lifecycle import Phase
from ccmux.sessions.record import Session
from ccmux.system.git import Git
from ccmux.workflows.create import Request
from ccmux.worktrees import changes, combine, heads, lineage, linked

_MAX_BODY = 60_000  # GitHub takes 65,536 characters


@dataclass(frozen=True)
class Opened:
    url: str
    is_new: bool
    branch: str
    remote: str


def open_for(
    session: Session,
    reporter: Reporter,
    *,
    draft: bool = False,
    reviewers: Sequence[str] = (),
    title: str | None = None,
    target: str | None = None,
) -> Opened:
    """Push the session's branch, and open a pull request unless it has one. Nothing is pushed until gh has answered."""
    if session.phase is not Phase.OPEN:
        raise CcmuxError(f"{session.name} is {session.phase}, so it has nothing to push", "see: ccmux list -a")
    admin_dir = linked.validate(session)
    github.require_gh()
    isolation.of(session).collect(reporter)
    head, target = heads.read(session, admin_dir), target or session.target
    if head.operation or not head.branch or not head.commit:
        state = f"in the middle of {head.operation}" if head.operation else "not on a branch with commits"
        raise CcmuxError(f"{session.name} is {state}", "put its work on a branch first")
    if head.branch == target:
        raise BadInput(f"{session.name} is on {target} itself", "put its work on another branch: git switch -c NAME")
    project = Git(session.repo)
    remotes = github.remotes_of(project)
    remote = github.push_remote(project, remotes, head.branch, target)
    owner = github.repository_at(remotes[remote]).partition("/")[0]
    url = github.existing_pull(session.repo, head.branch, owner)
    since = _shared_with(project, target, head.commit) or session.base  # the commits that it came with count too
    commits = combine.messages(project, f"{since}..{head.commit}")
    if not commits and not url:
        raise CcmuxError(f"{session.name} has no commits for a pull request", "commit its work first")
    _push(session, remote, head.branch)
    if dirty := changes.uncommitted(session):
        reporter.note(f"not pushed, as they are not committed: {text.some(dirty)}")
    if url:
        if draft or reviewers or title:
            reporter.note("the pull request keeps its title, state and reviewers; change them with `gh pr edit`")
        return Opened(url, False, head.branch, remote)
    arguments = [
        f"--head={f'{owner}:' if owner and len(remotes) > 1 else ''}{head.branch}",
        *([f"--base={target}"] if target else []),
        f"--title={masked.line(title or commits[0].partition(chr(10))[0] or session.name, 250)}",
        "--body-file=-",
        *(["--draft"] if draft else []),
        *(f"--reviewer={reviewer}" for reviewer in reviewers),
    ]
    try:
        said = github.gh(session.repo, "pr", "create", *arguments, stdin=_body(session, commits, since, head.commit))
    except CcmuxError as error:
        raise CcmuxError(f"{head.branch} is pushed, but {error.problem}", error.fix) from None
    return Opened(said.strip().rpartition("\n")[2], True, head.branch, remote)


def starting_from(request: Request, number: int, reporter: Reporter) -> Request:
    """Fetch a pull request, and make the request one for a session that works on it."""
    if request.base or request.branch:
        raise BadInput("--pr does not go with --base or --branch", "give one of the three")
    github.require_gh()
    git = Git(request.project.repo)
    remotes = github.remotes_of(git)
    fields = "url,baseRefName,headRefName,headRefOid,isCrossRepository,state"
    pull = github.gh_json(request.project.repo, dict, "pr", "view", str(number), f"--json={fields}")
    home = github.repository_at(pull["url"].rpartition("/pull/")[0])
    remote = next((name for name, url in remotes.items() if github.repository_at(url) == home), None)
    remote = remote or github.push_remote(git, remotes, None, pull["baseRefName"])
    branch = pull["headRefName"]
    request = dataclasses.replace(request, target=pull["baseRefName"])
    if pull["isCrossRepository"] or pull["state"] != "OPEN":
        # A stranger chooses the name of a fork's branch, and it is often `main`.
        git.run("fetch", "--quiet", "--no-tags", "--", remote, f"refs/pull/{number}/head")
        if pull["isCrossRepository"] and not request.sandboxed:
            reporter.progress(
                f"#{number} is from a fork: its setup scripts and Claude Code hooks run as you, unless --sandbox"
            )
        return dataclasses.replace(request, base=pull["headRefOid"])
    tracking = f"refs/remotes/{remote}/{branch}"
    git.run("fetch", "--quiet", "--no-tags", "--", remote, f"+refs/heads/{branch}:{tracking}")
    with projects.locked(request.project.git_dir):
        # This only ever moves forward, and never a branch that is checked out.
        if git.tip(branch) and git.attempt("fetch", "--quiet", ".", f"{tracking}:refs/heads/{branch}").code:
            reporter.progress(f"your branch {branch} is used as it is, and may differ from #{number}")
    return dataclasses.replace(request, branch=f"{remote}/{branch}")


def _shared_with(git: Git, target: str | None, commit: str) -> str | None:
    tips = lineage.target_tips(git, target)
    return git.maybe("merge-base", commit, *tips.values()) if tips else None


def _push(session: Session, remote: str, branch: str) -> None:
    isolated = isolation.of(session)
    git = isolated.git_at(isolated.safe_folder)  # the worktree, where a pre-push hook may test the session's files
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
