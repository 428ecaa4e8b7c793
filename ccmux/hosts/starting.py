"""Starting sessions on hosts: choose them, send the project, and ask each to start its share."""

import dataclasses
import os
from collections import Counter
from pathlib import Path

import msgspec

from ccmux import config_schema, paths, text
from ccmux.agents.rows import Row
from ccmux.config_schema import Config
from ccmux.errors import BadInput, CcmuxError, Taken
from ccmux.hosts import calls, once, ssh, survey
from ccmux.hosts.messages import File, Keep, Start
from ccmux.hosts.ssh import Host, Unreachable
from ccmux.reporter import Reporter
from ccmux.sessions import names, project_file, projects
from ccmux.sessions.projects import Project
from ccmux.system import files
from ccmux.system.git import Git, GitError
from ccmux.system.loose_json import parse_object
from ccmux.workflows import create, offers
from ccmux.worktrees import branches, dependencies, furnishing

AUTO = "auto"
MAX_INCLUDED_BYTES = 20_000_000


class _Plan(msgspec.Struct):
    stem: str
    shares: list[tuple[str, str]]  # for each session, its host and its token


def attempts(settings: Config, request: create.Request, count: int, wanted: str, reporter: Reporter) -> list[Row]:
    """As `create.attempts`, on the host of that name, or on those with the most room."""
    create.check(request, count)
    if request.adopt or request.with_changes:
        raise BadInput("a host gets commits, not this machine's worktrees", "commit the work, and start from that")
    git, asked = Git(request.project.repo), repr((dataclasses.replace(request, id=""), count, wanted))
    origin = (
        branches.existing(git, request.branch) if request.branch else branches.fresh(git, once.token(), request.base)
    )
    with once.planned(asked, _Plan, lambda: _plan(settings, request, count, wanted)) as plan:
        hosts = {name: ssh.find(settings, name) for name, _ in plan.shares}
        repos = {name: _send_project(settings, host, request, origin, reporter) for name, host in hosts.items()}
        started = []
        for name, (host_name, token) in zip(names.of_attempts(plan.stem, count), plan.shares, strict=True):
            wish = _start(git, request, origin, repos[host_name], name, plan.stem if count > 1 else None)
            try:
                started.append(survey.add(hosts[host_name], calls.value(hosts[host_name], wish, Row, reporter, token)))
            except CcmuxError:
                if started:
                    reporter.note(f"already started: {', '.join(row.address for row in started)}")
                raise
        return started


def push(host: Host, repo: Path, kept: str, refspec: str) -> None:
    """The user's pre-push hook is for their forge."""
    ssh.connect(host)
    options = ("--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
    try:
        ssh.git(host, repo).run("push", *options, ssh.url(host, kept), refspec)
    except GitError as error:
        raise Unreachable(f"the commits could not be sent to {host.name}", text.plain(error.fix)) from None


def project_at(key: str) -> Path | None:
    """The repository here from which a host's was made."""
    found = _keys().get(key)
    return Path(found) if found else None


def _keys() -> dict[str, str]:
    file = paths.ccmux_dir() / "hosts/.projects.json"
    return parse_object(file.read_bytes()) if file.exists() else {}


def _key_of(project: Project) -> str:
    """Random, so that two machines with the same folders don't share a repository on a host."""
    with projects.locked(paths.ccmux_dir() / "hosts"):
        keys = _keys()
        key = next((key for key, repo in keys.items() if repo == str(project.repo)), None) or once.token()
        files.write(paths.ccmux_dir() / "hosts/.projects.json", msgspec.json.encode(keys | {key: str(project.repo)}))
    return key


def _plan(settings: Config, request: create.Request, count: int, wanted: str) -> _Plan:
    hosts = ssh.every(settings) if wanted == AUTO else [ssh.find(settings, wanted)]
    if not hosts:
        raise CcmuxError("there are no hosts", "add one: ccmux config set hosts.NAME.ssh USER@ADDRESS")
    reports = survey.ask(hosts, closed=True, seconds=survey.SECONDS if wanted == AUTO else ssh.PATIENCE)
    if not (up := [report for report in reports if not report.error]):
        raise reports[0].error or AssertionError
    load = Counter(report.host.name for report in up for row in report.rows if row.window)
    chosen: list[str] = []
    for _ in range(count):
        free = [each for each in up if load[each.host.name] < (each.host.options.max_sessions or float("inf"))]
        if not free:
            full = text.some([each.host.name for each in up])
            raise Taken(f"there is no room on {full}", "close a session there, or raise hosts.NAME.maxSessions")
        best = min(free, key=lambda each: (chosen.count(each.host.name), -_room(each, load)))
        chosen.append(best.host.name)
        load[best.host.name] += 1
    theirs = [row for report in reports for row in report.rows] + survey.last_known(settings)
    used = {name for row in theirs for name in (row.name, row.group or "")}
    words = (request.run.goal if request.run else request.prompt).strip() or request.branch or ""
    stem = request.name or create.free_name(settings, request.project, names.suggest(words), count, also=used)
    return _Plan(stem, [(name, once.token()) for name in chosen])


def _room(report: survey.Report, load: Counter[str]) -> int:
    return (report.host.options.max_sessions or report.cores) - load[report.host.name]


def _send_project(
    settings: Config, host: Host, request: create.Request, origin: branches.Start, reporter: Reporter
) -> str:
    project, git = request.project, Git(request.project.repo)
    checkout = projects.main_checkout(project.repo)
    # Nothing that is installed here is of use there, so each lockfile's install is offered.
    bare = [furnishing.Source(checkout, [], [])] if checkout else []
    offers.make(settings, project, bare, origin.commit, reporter, trusted=not request.sandboxed)
    effective = msgspec.to_builtins(project_file.effective(settings, project.repo))
    wish = Keep(
        key=_key_of(project),
        project=project.name,
        git_config={key: value for key in ("user.name", "user.email") if (value := git.maybe("config", key))},
        object_format=git.run("rev-parse", "--show-object-format"),
        commands=msgspec.convert(effective, config_schema.ProjectFile),
        answers={key: it for key, it in projects.answers(project.repo).items() if key.startswith(dependencies.ANSWER)},
        files=_included(host, checkout) if checkout else {},
        needs_login=(request.llm or effective["defaultLlm"]) == "claude",
    )
    kept = calls.value(host, wish, str, reporter)
    # One at a time: from a shallow clone, git 2.39 fails on two.
    if target := request.target or origin.target:
        push(host, project.repo, kept, f"+refs/heads/{target}:refs/heads/{target}")
    if request.branch:
        push(host, project.repo, kept, f"{origin.commit}:refs/heads/{origin.branch}")
    elif not (target and git.is_ancestor(origin.commit, f"refs/heads/{target}")):
        push(host, project.repo, kept, f"+{origin.commit}:refs/ccmux/base")
    return kept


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


def _start(git: Git, request: create.Request, origin: branches.Start, repo: str, name: str, group: str | None) -> Start:
    target = request.target or origin.target
    base = target if target and git.tip(target) == origin.commit else origin.commit
    return Start(
        repo=repo,
        name=name,
        prompt=request.prompt,
        base=None if request.branch else base,
        branch=origin.branch if request.branch else None,
        target=target,
        subfolder=request.project.subfolder,
        claude_args=list(request.claude_args),
        llm=request.llm,
        sandboxed=request.sandboxed,
        run=request.run,
        group=group,
    )
