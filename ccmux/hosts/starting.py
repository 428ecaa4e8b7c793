"""Starting sessions on hosts: choose them, send the project, and ask each to start its share."""

import functools
import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

import msgspec

from ccmux import text
from ccmux.agents.rows import Row
from ccmux.config_schema import Config
from ccmux.errors import BadInput, CcmuxError, Taken
from ccmux.hosts import calls, idempotency, ssh, survey, upload
from ccmux.hosts.messages import Start
from ccmux.hosts.ssh import Host
from ccmux.reporter import Reporter
from ccmux.sessions import names, projects
from ccmux.system.git import Git
from ccmux.workflows import create, setup_offers
from ccmux.worktrees import branches, furnishing

AUTO = "auto"


class _Plan(msgspec.Struct):
    stem: str
    shares: list[tuple[str, str]]  # for each session, its host and its token


def attempts(settings: Config, request: create.Request, count: int, wanted: str, reporter: Reporter) -> list[Row]:
    """As `create.attempts`, on the host of that name, or on those with the most room."""
    create.check(request, count)
    if request.adopt or request.with_changes:
        raise BadInput("a host gets commits, not this machine's worktrees", "commit the work, and start from that")
    git, asked = Git(request.project.repo), repr((replace(request, id=""), count, wanted))
    if request.branch:
        origin = branches.existing(git, request.branch)
    else:
        origin = branches.fresh(git, idempotency.token(), request.base)

    @functools.cache
    def kept_on(name: str) -> str:
        return _send_project(settings, ssh.find(settings, name), request, origin, reporter)

    def prepare() -> _Plan:
        """Until a host is asked to start one, a failure binds the next try to nothing."""
        plan = _plan(settings, request, count, wanted)
        for name, _ in plan.shares:
            kept_on(name)
        return plan

    with idempotency.planned(asked, _Plan, prepare) as plan:
        started = []
        for name, (host_name, token) in zip(names.of_attempts(plan.stem, count), plan.shares, strict=True):
            host = ssh.find(settings, host_name)
            attempt = replace(request, name=name, group=plan.stem if count > 1 else None)
            operation = _on_host(attempt, origin, Path(kept_on(host_name)))
            try:
                started.append(survey.add(host, calls.value(host, operation, Row, reporter, token)))
            except CcmuxError:
                if started:
                    reporter.note(f"already started: {', '.join(row.address for row in started)}")
                raise
        return started


def _plan(settings: Config, request: create.Request, count: int, wanted: str) -> _Plan:
    if wanted != AUTO:
        reports = [survey.ask_patiently(ssh.find(settings, wanted), closed=True)]
    elif not (reports := survey.ask(ssh.every(settings), closed=True)):
        raise CcmuxError("there are no hosts", "add one: ccmux config set hosts.NAME.ssh USER@ADDRESS")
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
    theirs = [row for report in reports for row in report.rows] + survey.last_known(ssh.every(settings))
    used = {name for row in theirs for name in (row.name, row.group or "")}
    words = (request.run.goal if request.run else request.prompt).strip() or request.branch or ""
    stem = request.name or create.free_name(settings, request.project, names.suggest(words), count, also=used)
    return _Plan(stem, [(name, idempotency.token()) for name in chosen])


def _room(report: survey.Report, load: Counter[str]) -> int:
    return (report.host.options.max_sessions or report.cores) - load[report.host.name]


def _send_project(
    settings: Config, host: Host, request: create.Request, origin: branches.Start, reporter: Reporter
) -> str:
    project, git = request.project, Git(request.project.repo)
    checkout = projects.main_checkout(project.repo)
    # Nothing that is installed here is of use there, so each lockfile's install is offered.
    bare = [furnishing.Source(checkout, [], [])] if checkout else []
    setup_offers.commands(settings, project, bare, origin.commit, reporter, trusted=not request.sandboxed)
    if not request.sandboxed:
        setup_offers.env_files(project, bare, reporter)
    needs_login = (request.llm or projects.options(settings, project.repo).default_llm) == "claude"
    kept = upload.keep(settings, host, project, reporter, needs_login=needs_login)
    # One at a time: from a shallow clone, git 2.39 fails on two.
    if target := request.target or origin.target:
        upload.push_target(host, project.repo, kept, target)
    if request.branch:
        upload.push(host, project.repo, kept, f"{origin.commit}:refs/heads/{origin.branch}")
    elif not (target and git.is_ancestor(origin.commit, f"refs/heads/{target}")):
        upload.push(host, project.repo, kept, f"+{origin.commit}:refs/ccmux/base")
    return kept


def _on_host(request: create.Request, origin: branches.Start, repo: Path) -> Start:
    """With what the host has been sent in place of this machine's paths and refs. It makes up its own id."""
    target = request.target or origin.target
    base = target if target and Git(request.project.repo).tip(target) == origin.commit else origin.commit
    project = replace(request.project, repo=repo, git_dir=repo / ".git", checkout=None)
    there = replace(request, project=project, target=target, like=None)
    there = replace(there, branch=origin.branch) if request.branch else replace(there, base=base)
    fields = msgspec.to_builtins(there, enc_hook=os.fspath)
    del fields["id"]
    return Start(fields)
