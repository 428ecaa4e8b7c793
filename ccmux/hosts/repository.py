"""On a host: the repository that ccmux keeps for a project of another machine's.

It has an empty checkout, which stands for the user's own: sessions get their commands and ignored files from it.
"""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import msgspec

from ccmux import config, paths
from ccmux.agents.landing import Facts, Purpose
from ccmux.claude import program
from ccmux.config_schema import Config
from ccmux.errors import BadInput, CcmuxError
from ccmux.hosts import messages
from ccmux.hosts.messages import OFFERS, Keep, Offered, Start, Test
from ccmux.reporter import Reporter
from ccmux.sessions import project_file, projects
from ccmux.sessions.record import Landing, Session
from ccmux.system import files
from ccmux.system.git import Git
from ccmux.workflows import candidates, compare, create, leftovers, merge, pre_merge, pull_requests
from ccmux.workflows.merge_queue import Outcome
from ccmux.worktrees import lineage

_UNBORN = "ccmux-host"  # git takes no push to the branch that is checked out
_OURS = (".worktreeinclude", project_file.NAME)


def keep(operation: Keep) -> Path:
    if operation.needs_login and not program.is_logged_in():
        raise CcmuxError("Claude Code is not logged in", "your own login is never sent; run there: claude auth login")
    repo = files.private_folder(
        paths.kept_repos() / projects.folder_name(operation.key) / projects.folder_name(operation.project)
    ).resolve()
    with projects.locked(repo / ".git"):
        git = Git(repo)
        git.run("init", "--quiet", f"--initial-branch={_UNBORN}", f"--object-format={operation.object_format}")
        for key, value in (operation.git_config | {"receive.shallowUpdate": "true", "receive.autoGc": "false"}).items():
            git.run("config", "--", key, value)
        _fill(repo, operation)
    projects.remember(repo, dict.fromkeys(projects.answers(repo)) | operation.answers)
    if proposal := project_file.read(repo):
        project_file.approve(repo, proposal)
    return repo


def start(settings: Config, operation: Start, reporter: Reporter) -> Session:
    request = msgspec.convert(operation.request, create.Request, dec_hook=messages.as_path)
    project = replace(projects.find(settings, str(request.project.repo)), subfolder=request.project.subfolder)
    return create.create(settings, replace(request, project=project), reporter)


def offer_work(
    session: Session, reporter: Reporter, purpose: str, target: str, commit: bool, verify: bool, message: str | None
) -> Offered:
    """A verb. Make it ready for the machine that lands it to fetch."""
    if purpose == Purpose.TRIAL:
        ready, facts = compare.as_it_stands(session, reporter), compare.facts(config.load(), session)
    else:
        make_ready = merge.ready if purpose == Purpose.MERGE else pull_requests.ready
        options = candidates.Options(target=target, commit=commit, verify=verify, message=message)
        ready, facts = make_ready(session, reporter, options), Facts()
    Git(session.repo).run("update-ref", OFFERS + session.id, ready.commit)
    return Offered(ready.commit, ready.branch, ready.base, leftovers.subject(session), facts)


def record_landing(session: Session, reporter: Reporter, tip: str, target: str, commit: str, *, close: bool) -> bool:
    """A verb. Its work up to `tip` is in the target's `commit`. Returns whether it is closed."""
    lineage.record(session, Landing(lineage.began_at(session, tip), tip, target, commit))
    Git(session.repo).run("update-ref", "-d", OFFERS + session.id)
    candidate = candidates.of(session, (session.branch, tip), target)
    outcome = Outcome(session.name, "merged", commit, target, None, session, candidate)
    return close and merge.close_after(config.load(), outcome, reporter)


def test(settings: Config, operation: Test, reporter: Reporter) -> pre_merge.Failure | None:
    with pre_merge.turn(settings, projects.find(settings, operation.repo), reporter) as tester:
        if not tester.commands:
            raise CcmuxError("this machine's config has an empty preMerge for the project", "remove that")
        return tester.test(operation.commit, [], sandboxed=True)


def _fill(repo: Path, operation: Keep) -> None:
    for old in repo.iterdir():
        if old.name != ".git":
            shutil.rmtree(old) if old.is_dir() and not old.is_symlink() else old.unlink()
    for name, file in operation.files.items():
        if re.search(r"(?i)^/|(^|/)(\.\.|\.git)(/|$)", name):
            raise BadInput(f"{name} is no file of a project's")
        files.write(repo / name, file.content, 0o700 if file.executable else 0o600)
    files.write(repo / _OURS[0], "".join(["*\n", *(f"!/{name}\n" for name in _OURS)]))
    files.write(repo / _OURS[1], msgspec.json.encode(operation.commands))
