"""On a host: the repository that ccmux keeps for a project of another machine's.

It has an empty checkout, which stands for the user's own: sessions get their commands and ignored files from it.
"""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import msgspec

from ccmux import paths
from ccmux.agents.landing import Facts, Purpose
from ccmux.claude import program
from ccmux.config_schema import Config
from ccmux.errors import BadInput, CcmuxError
from ccmux.hosts.messages import OFFERS, Keep, Landed, Offer, Offered, Start, Test
from ccmux.hosts.verbs import session_of
from ccmux.reporter import Reporter
from ccmux.sessions import project_file, projects
from ccmux.sessions.record import Landing, Session
from ccmux.system import files
from ccmux.system.git import Git
from ccmux.workflows import candidates, compare, create, leftovers, merge, pre_merge, pull_requests
from ccmux.workflows.candidates import Options
from ccmux.workflows.merge_queue import Outcome
from ccmux.worktrees import lineage

_UNBORN = "ccmux-host"  # git takes no push to the branch that is checked out
_OURS = (".worktreeinclude", project_file.NAME)


def keep(wish: Keep) -> Path:
    if wish.needs_login and not program.is_logged_in():
        raise CcmuxError("Claude Code is not logged in", "your own login is never sent; run there: claude auth login")
    repo = files.private_folder(
        paths.kept_repos() / projects.folder_name(wish.key) / projects.folder_name(wish.project)
    ).resolve()
    with projects.locked(repo / ".git"):
        git = Git(repo)
        git.run("init", "--quiet", f"--initial-branch={_UNBORN}", f"--object-format={wish.object_format}")
        for key, value in (wish.git_config | {"receive.shallowUpdate": "true", "receive.autoGc": "false"}).items():
            git.run("config", "--", key, value)
        _fill(repo, wish)
    projects.remember(repo, dict.fromkeys(projects.answers(repo)) | wish.answers)
    if proposal := project_file.read(repo):
        project_file.approve(repo, proposal)
    return repo


def start(settings: Config, wish: Start, reporter: Reporter) -> Session:
    request = msgspec.convert(wish.request, create.Request, dec_hook=lambda kind, path: kind(path))
    project = replace(projects.find(settings, str(request.project.repo)), subfolder=request.project.subfolder)
    return create.create(settings, replace(request, project=project), reporter)


def offer(settings: Config, wish: Offer, reporter: Reporter) -> Offered:
    session, facts = session_of(wish.id), Facts()
    if wish.purpose is Purpose.TRIAL:
        ready, facts = compare.as_it_stands(session, reporter), compare.facts(settings, session)
    else:
        make_ready = merge.ready if wish.purpose is Purpose.MERGE else pull_requests.ready
        options = Options(target=wish.target, commit=wish.commit, verify=wish.verify, message=wish.message)
        ready = make_ready(session, reporter, options)
    Git(session.repo).run("update-ref", OFFERS + session.id, ready.commit)
    task = leftovers.subject(session)
    return Offered(ready.commit, ready.branch, ready.base, task, facts)


def note_landing(settings: Config, wish: Landed, reporter: Reporter) -> bool:
    """Whether the session is closed."""
    session = session_of(wish.id)
    lineage.record(session, Landing(lineage.began_at(session, wish.tip), wish.tip, wish.target, wish.commit))
    Git(session.repo).run("update-ref", "-d", OFFERS + session.id)
    candidate = candidates.of(session, (session.branch, wish.tip), wish.target)
    outcome = Outcome(session.name, "merged", wish.commit, wish.target, None, session, candidate)
    return wish.close and merge.close_after(settings, outcome, reporter)


def test(settings: Config, wish: Test, reporter: Reporter) -> pre_merge.Failure | None:
    with pre_merge.turn(settings, projects.find(settings, wish.repo), reporter) as tester:
        if not tester.commands:
            raise CcmuxError("this machine's config has an empty preMerge for the project", "remove that")
        return tester.test(wish.commit, [], sandboxed=True)


def _fill(repo: Path, wish: Keep) -> None:
    for old in repo.iterdir():
        if old.name != ".git":
            shutil.rmtree(old) if old.is_dir() and not old.is_symlink() else old.unlink()
    for name, file in wish.files.items():
        if re.search(r"(?i)^/|(^|/)(\.\.|\.git)(/|$)", name):
            raise BadInput(f"{name} is no file of a project's")
        files.write(repo / name, file.content, 0o700 if file.executable else 0o600)
    files.write(repo / _OURS[0], "".join(["*\n", *(f"!/{name}\n" for name in _OURS)]))
    files.write(repo / _OURS[1], msgspec.json.encode(wish.commands))
