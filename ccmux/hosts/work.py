"""Work that is to land here, wherever its session is. From a host its commits are fetched, and the target sent back."""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path

from ccmux import text
from ccmux.agents.landing import Facts, Purpose
from ccmux.agents.rows import Row
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError, NotFound
from ccmux.hosts import calls, lookup, repository, ssh, survey, upload, verbs
from ccmux.hosts.messages import OFFERS, Test
from ccmux.reporter import Reporter
from ccmux.sessions import lookup as here
from ccmux.sessions import projects, store
from ccmux.sessions.record import Session
from ccmux.system.git import Git, GitError
from ccmux.workflows.candidates import Candidate, Options, Work
from ccmux.workflows.pre_merge import Failure


class RemoteSession:
    """A `candidates.Remote`."""

    def __init__(self, settings: Config, row: Row) -> None:
        if not (repo := upload.project_at(row.origin)):
            raise CcmuxError(f"{row.address} was not started from this machine", "land it where it was started")
        self._settings, self._row, self._host = settings, row, ssh.find(settings, row.host or "")
        self._project, self._kept = projects.find(settings, str(repo)), ""
        self.id, self.name, self.group, self.git_dir = row.key, row.address, row.group, self._project.git_dir
        self.interactive, self.facts = row.interactive, Facts()

    @property
    def record(self) -> Session:
        row = self._row
        known = Candidate(self._project, self.name, "", row.branch, "", row.target or "", sandboxed=row.sandboxed)
        return dataclasses.replace(known.record, id=self.id, created_at=row.created)

    def offer(self, purpose: Purpose, options: Options, reporter: Reporter) -> Candidate:
        git, row = ssh.git(survey.host_of(self._row), self._project.repo), self._row
        is_asked, target = bool(options.target), options.target or row.target or ""
        if not (is_asked or upload.has_target(self._host, self._project.repo, target)):
            raise NotFound(f"{self.name} has no target that came from here", "name the one to merge into with --target")
        if not git.tip(target):
            raise NotFound(f"there is no branch {target} for {self.name}", "name the one to merge into with --target")
        self.send_target(target, reporter)
        asked = (purpose, target, options.commit, options.verify, options.message)
        given = verbs.run(row, reporter, repository.offer_work, *asked)
        flags = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-maintenance")
        try:
            git.run("fetch", *flags, "--", ssh.url(self._host, self._kept), OFFERS + row.id)
        except GitError as error:
            raise ssh.Unreachable(f"{self.name} could not be fetched", text.plain(error.fix)) from None
        is_named_well = not git.attempt("check-ref-format", f"refs/heads/{given.branch}").code
        if given.branch == target or not (is_named_well and git.commit_of(given.commit) and git.commit_of(given.base)):
            raise CcmuxError(f"{self._host.name} did not send what it offered of {row.name}", "try again")
        self.facts = given.facts
        work = (given.commit, given.branch, given.base, target, text.one_line(given.task))
        return Candidate(self._project, self.name, *work, sandboxed=row.sandboxed, remote=self)

    def send_target(self, target: str, reporter: Reporter) -> None:
        self._kept = self._kept or upload.keep(self._settings, self._host, self._project, reporter)
        upload.push_target(self._host, self._project.repo, self._kept, target)

    def test(self, commit: str, reporter: Reporter) -> Failure | None:
        upload.push(self._host, self._project.repo, self._kept, f"+{commit}:refs/ccmux/trial")
        failure: Failure | None = calls.value(self._host, Test(self._kept, commit), Failure | None, reporter)
        return failure and failure._replace(log=Path(f"{self._host.name}:{failure.log}"))

    def landed(self, candidate: Candidate, commit: str, reporter: Reporter, *, close: bool) -> bool:
        self.send_target(candidate.target, reporter)
        landing = (candidate.commit, candidate.target, commit)
        return verbs.run(self._row, reporter, repository.record_landing, *landing, close=close)

    def send(self, prompt: str, reporter: Reporter) -> None:
        verbs.run(self._row, reporter, verbs.send_prompt, prompt)

    def close(self, reporter: Reporter) -> None:
        verbs.run(self._row, reporter, verbs.close_session, force=True)


def find(settings: Config, typed: str | None, local: Callable[[str | None], Session], *, hurried: bool = False) -> Work:
    host, name = lookup.place(settings, typed) if typed else (None, typed)
    return RemoteSession(settings, lookup.row(host, name or "", hurried=hurried)) if host else local(name)


def attempts(settings: Config, names: Sequence[str]) -> list[Work]:
    """Each name is a group's or a session's. One attempt alone, or the one that we are in, stands for its group."""
    rows, found = _rows(settings), list[Work]()
    for name in names:
        theirs = [row for row in rows if row.group and name in (row.group, f"{row.project}:{row.group}")]
        group: list[Work] = [*here.group(name), *(RemoteSession(settings, row) for row in theirs)]
        found += group or [find(settings, name, here.find, hurried=len(names) > 1)]
    found = found or [here.find(None)]
    found += [] if found[1:] else other_attempts(settings, found[0], rows)
    return list({one.id: one for one in found}.values())


def other_attempts(settings: Config, work: Work, rows: list[Row] | None = None) -> list[Work]:
    """The rest of its group, on all machines, as far as they are not closed."""
    if not work.group:
        return []
    rows = _rows(settings) if rows is None else rows
    theirs = [RemoteSession(settings, row) for row in rows if row.group == work.group]
    everyone: list[Work] = [*store.sessions(), *theirs]
    return [one for one in everyone if (one.group, one.git_dir) == (work.group, work.git_dir) and one.id != work.id]


def records(settings: Config) -> list[Session]:
    """Of the sessions that hosts were last known to have, for following their pull requests."""
    return [RemoteSession(settings, row).record for row in survey.last_known(ssh.every(settings)) if _repo_of(row)]


def send_targets(settings: Config, host: ssh.Host, reporter: Reporter) -> None:
    """So that the sessions there can be brought up to date."""
    for row in {(row.origin, row.target): row for row in survey.ask_patiently(host).rows}.values():
        repo, target = _repo_of(row), row.target
        if repo and target and upload.has_target(host, repo, target) and Git(repo).tip(target):
            RemoteSession(settings, row).send_target(target, reporter)


def _rows(settings: Config) -> list[Row]:
    return [row for report in survey.ask(ssh.every(settings)) for row in report.rows if _repo_of(row)]


def _repo_of(row: Row) -> Path | None:
    """The repository here that it was started from, if that is still there."""
    repo = upload.project_at(row.origin)
    return repo if repo and repo.is_dir() else None
