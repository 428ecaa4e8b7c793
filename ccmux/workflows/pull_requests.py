"""Pull requests, through `gh`: opening one for a session, and starting a session from one."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ccmux import config, isolation, text
from ccmux.agents import status, stop
from ccmux.agents.landing import Purpose
from ccmux.errors import BadInput, CcmuxError
from ccmux.history import masked
from ccmux.integrations import github
from ccmux.reporter import Reporter
from ccmux.sessions import project_file, projects
from ccmux.sessions.record import Session
from ccmux.system.git import Git
from ccmux.workflows import candidates, leftovers
from ccmux.workflows.candidates import Candidate, Options, Work
from ccmux.workflows.create import Request
from ccmux.worktrees import changes, combine, dependencies, filters, heads, lineage, stacks

_CLAUDES = re.compile(r"(?i)(^|/)(\.claude(/|$)|\.mcp\.json$)")
_MAX_BODY = 60_000  # GitHub takes 65,536 characters


@dataclass(frozen=True)
class Proposal:
    """What a new pull request gets, apart from its commits."""

    title: str | None = None
    draft: bool = False
    reviewers: Sequence[str] = ()


@dataclass(frozen=True)
class Opened:
    url: str
    is_new: bool
    branch: str
    remote: str

    def as_json(self) -> dict[str, object]:
        return {"url": self.url, "new": self.is_new, "branch": self.branch, "remote": self.remote}


def open_for(session: Work, reporter: Reporter, options: Options, proposal: Proposal) -> Opened:
    github.require_gh()
    github.remotes_of(Git(candidates.record_of(session).repo))
    if isinstance(session, Session):
        candidate = ready(session, reporter, options)
    else:
        candidate = session.offer(Purpose.PULL_REQUEST, options, reporter)
    return propose(candidate, reporter, proposal)


def ready(session: Session, reporter: Reporter, options: Options) -> Candidate:
    branch, tip = candidates.head_of(session, reporter)
    if branch == (target := options.target or stacks.current_target(session)):
        raise BadInput(f"{session.name} is on {target} itself", "put its work on another branch: git switch -c NAME")
    if changes.uncommitted(session):
        if options.commit:
            candidates.require_rest(session, tip)
        asking = Reporter() if stop.busy(session, status.read(session)) else reporter  # they are half written
        if left := leftovers.settle(session, asking, options).taken:
            reporter.note(f"not pushed, as they are not committed: {text.some(left)}")
        branch, tip = candidates.head_of(session, reporter)
    filters.require_encrypted(session, tip, target)
    return candidates.of(session, (branch, tip), target or "")


def propose(candidate: Candidate, reporter: Reporter, proposal: Proposal) -> Opened:
    """Push the commit to its branch, and open a pull request unless it has one. Nothing is pushed until gh answers."""
    github.require_gh()
    repo, branch, target, record = candidate.project.repo, candidate.branch, candidate.target, candidate.record
    remotes = github.remotes_of(project := Git(repo))
    remote = github.push_remote(project, remotes, branch, target)
    owner = github.owner_at(remotes[remote])
    url = github.existing_pull(repo, branch, owner)
    since = lineage.fork_point(record, candidate.commit, target)
    commits = combine.messages(project, f"{since}..{candidate.commit}")
    if not commits and not url:
        raise CcmuxError(f"{candidate.name} has no commits for a pull request", "commit its work first, with --commit")
    _push(candidate, remote)
    if url:
        if proposal != Proposal():
            reporter.note("the pull request keeps its title, state and reviewers; change them with `gh pr edit`")
        return Opened(url, False, branch, remote)
    is_fork = owner and owner != github.base_owner(project, remotes, remote)
    title = proposal.title or commits[0].partition("\n")[0] or candidate.task or candidate.name
    arguments = [
        f"--head={f'{owner}:' if is_fork else ''}{branch}",
        *([f"--base={target}"] if target else []),
        f"--title={masked.line(title, 250)}",
        "--body-file=-",
        *(["--draft"] if proposal.draft else []),
        *(f"--reviewer={reviewer}" for reviewer in proposal.reviewers),
    ]
    try:
        said = github.gh(repo, "pr", "create", *arguments, stdin=_body(record, commits, since, candidate.commit))
    except CcmuxError as error:
        raise CcmuxError(f"{branch} is pushed, but {error.problem}", error.fix) from None
    return Opened(said.strip().rpartition("\n")[2], True, branch, remote)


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
            _trust_fork(request, number, pull["headRefOid"], reporter)
        return dataclasses.replace(request, base=pull["headRefOid"])
    tracking = f"refs/remotes/{remote}/{branch}"
    git.run("fetch", "--quiet", "--no-tags", "--", remote, f"+refs/heads/{branch}:{tracking}")
    with projects.locked(request.project.git_dir):
        # This only ever moves forward, and never a branch that is checked out.
        if git.tip(branch) and git.attempt("fetch", "--quiet", ".", f"{tracking}:refs/heads/{branch}").code:
            reporter.progress(f"your branch {branch} is used as it is, and may differ from #{number}")
    return dataclasses.replace(request, branch=f"{remote}/{branch}")


def _trust_fork(request: Request, number: int, commit: str, reporter: Reporter) -> None:
    """It asks if the start itself would run a stranger's code."""
    git, repo = Git(request.project.repo), request.project.repo
    installs = any(key.startswith(dependencies.ANSWER) and yes for key, yes in projects.answers(repo).items())
    project, hooks = project_file.effective(config.load(), repo), git.maybe("config", "core.hooksPath") or "/"
    claudes = any(_CLAUDES.search(name) for name in git.entries("ls-tree", "-r", "-z", "--name-only", commit))
    if not (project.setup or project.teardown or project.panes or installs or claudes or hooks[0] not in "/~"):
        reporter.progress(f"#{number} is from a fork: what its agent runs of it runs as you, unless --sandbox")
        return
    detail = f"#{number} is from a fork: its scripts and Claude Code hooks would run as you, unless you add --sandbox"
    if not reporter.confirm(f"Run the code of #{number} as you?", detail):
        raise CcmuxError("nothing was started", "add --sandbox")


def _push(candidate: Candidate, remote: str) -> None:
    isolated, branch = isolation.of(candidate.record), candidate.branch
    git = isolated.git_at(isolated.safe_folder)  # the worktree, where a pre-push hook may test the session's files
    source = f"refs/heads/{branch}" if candidate.session else candidate.commit
    done = git.attempt("push", "--quiet", "--set-upstream", "--", remote, f"{source}:refs/heads/{branch}")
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
