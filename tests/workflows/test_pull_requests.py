"""Against a bare remote, and a `gh` that answers from files. Each call is checked against the real gh's help."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from ccmux.errors import CcmuxError
from ccmux.reporter import Reporter
from ccmux.sessions import projects
from ccmux.workflows import pull_requests
from ccmux.workflows.candidates import Candidate, Options
from ccmux.workflows.pull_requests import Proposal
from tests.support.finishing import make, phase
from tests.support.lab import put

REAL_GH = shutil.which("gh")
URL = "https://github.com/acme/app/pull/7"
TOKEN = "ghp_" + "Zq3vK8mR2xT6bN9cW4yH7jL1pD5sF0gA8eUi"
STAND_IN = """#!{python} -IS
import json, os, sys
with open("{root}/gh-calls", "a") as log:
    log.write(json.dumps(dict(argv=sys.argv[1:], stdin=sys.stdin.read())) + "\\n")
if not os.path.exists(answer := "{root}/gh-" + sys.argv[2]):
    sys.exit("To get started with GitHub CLI, please run:  gh auth login")
print(open(answer).read())
"""


class Gh:
    def __init__(self, lab):
        self.lab = lab
        lab.program("gh", STAND_IN.format(python=Path(sys.executable).resolve(), root=lab.root))
        self.answer("list", "[]")
        self.answer("create", URL)

    def answer(self, command, said):
        put(self.lab.root / f"gh-{command}", said if isinstance(said, str) else json.dumps(said))

    def calls(self):
        log = self.lab.root / "gh-calls"
        return list(map(json.loads, log.read_text().splitlines())) if log.exists() else []

    def check_against_help(self):
        assert REAL_GH, "gh is missing: tests/run installs it"
        for argv in {tuple(call["argv"]) for call in self.calls()}:
            usage = self.lab.run(REAL_GH, *argv[:2], "--help").stdout
            takes_value = {flag: bool(value) for flag, value in re.findall(r"(?m)^ +(?:-\w, )?(--[\w-]+)( \S)?", usage)}
            for flag, equals, value in (word.partition("=") for word in argv if word.startswith("-")):
                assert takes_value[flag] == bool(equals)
                if flag == "--json":
                    fields = self.lab.run(REAL_GH, *argv[:2], "--json", check=False, env={"GH_TOKEN": "made-up"})
                    assert set(value.split(",")) <= set(fields.stderr.split())


def opened(session):
    return pull_requests.open_for(session, Reporter(), Options(), Proposal())


@pytest.fixture
def gh(lab):
    stand_in = Gh(lab)
    yield stand_in
    stand_in.check_against_help()


@pytest.fixture
def remote(lab, repo):
    bare = lab.home / "remote.git"
    lab.git(lab.home, "init", "-q", "--bare", bare)
    lab.git(repo, "remote", "add", "origin", bare)
    lab.git(repo, "push", "-qu", "origin", "main")
    return bare


@pytest.fixture
def session(lab, repo):
    made = make(repo)
    lab.commit(made.worktree, "login.py")
    lab.git(made.worktree, "commit", "-q", "--amend", "-m", f"--Fix the login\n\nIt failed with {TOKEN}.")
    return made


def test_pr_pushes_and_opens_one_with_a_title_and_a_body(lab, repo, remote, gh, session):
    commit = lab.commit(session.worktree, "tests.py")
    put(session.worktree / "draft.py")
    done = lab.ccmux("pr", "a", "--draft", "--reviewer", "ann", "--reviewer", "acme/web")
    assert done.stdout == URL + "\n" and "not committed: draft.py" in done.stderr
    assert (lab.git(remote, "rev-parse", "ccmux/a"), phase(session)) == (commit, "open")
    created = gh.calls()[-1]
    assert created["argv"] == [
        *("pr", "create", "--head=ccmux/a", "--base=main", "--title=--Fix the login", "--body-file=-"),
        *("--draft", "--reviewer=ann", "--reviewer=acme/web"),
    ]
    for part in ("It failed with ghp_", "- Change tests.py", "2 files changed"):
        assert part in created["stdin"]
    assert TOKEN not in created["stdin"]

    gh.answer("list", [{"url": URL, "headRepositoryOwner": {"login": "acme"}}])
    commit = lab.commit(session.worktree, "more.py")
    assert (opened(session).is_new, gh.calls()[-1]["argv"][1]) == (False, "list")
    assert lab.git(remote, "rev-parse", "ccmux/a") == commit

    lab.git(session.worktree, "commit", "-q", "--amend", "-m", "Rewritten")
    with pytest.raises(CcmuxError, match="could not be pushed"):
        opened(session)
    assert lab.git(remote, "rev-parse", "ccmux/a") == commit


def test_a_branch_that_is_pushed_to_a_fork_is_named_with_its_owner(lab, repo, remote, gh, session):
    lab.git(repo, "remote", "add", "mine", "git@github.invalid:Dev/app.git")
    lab.git(repo, "config", "remote.mine.pushurl", remote)
    lab.git(repo, "config", "remote.pushDefault", "mine")
    gh.answer("list", [{"url": "a stranger's, from a branch of that name", "headRepositoryOwner": {"login": "ann"}}])
    assert opened(session).url == URL
    assert "--head=dev:ccmux/a" in gh.calls()[-1]["argv"]


@pytest.mark.parametrize(
    ("other", "url", "head"),
    [
        ("heroku", "https://git.heroku.invalid/app.git", "ccmux/a"),
        ("colleague", "git@github.invalid:ann/app.git", "ccmux/a"),
        ("upstream", "git@gitlab.invalid:mirror/app.git", "ccmux/a"),
        ("upstream", "https://github.invalid/parent/app", "acme:ccmux/a"),
        ("default", "https://github.invalid/parent/app", "acme:ccmux/a"),
    ],
)
def test_the_owner_is_named_only_for_a_fork(lab, repo, remote, gh, session, other, url, head):
    lab.git(repo, "remote", "set-url", "origin", "git@github.invalid:acme/app.git")
    lab.git(repo, "config", "remote.origin.pushurl", remote)
    lab.git(repo, "remote", "add", other, url)
    if other == "default":
        lab.git(repo, "config", "remote.default.gh-resolved", "base")
    opened(session)
    assert f"--head={head}" in gh.calls()[-1]["argv"]


def test_leftovers_are_committed_and_a_commit_needs_no_session(lab, repo, remote, gh, session):
    put(session.worktree / "draft.py")
    lab.ccmux("pr", "a", "--commit", "-m", "Add a draft")
    assert lab.git(remote, "log", "-1", "--format=%s", "ccmux/a") == "Add a draft"
    commit = lab.git(repo, "rev-parse", "ccmux/a~")
    fetched = Candidate(projects.of(session), "b@host", commit, "ccmux/b", session.base, "main")
    assert (
        pull_requests.propose(fetched, Reporter(), Proposal()).is_new
        and lab.git(remote, "rev-parse", "ccmux/b") == commit
    )


def test_a_forks_code_is_not_run_unasked(lab, repo, remote, gh):
    lab.git(lab.home, "clone", "-qb", "main", remote, author := lab.home / "author")
    commit = lab.commit(author, ".claude/settings.json", "{}")
    lab.git(author, "push", "-q", "origin", "HEAD:refs/pull/7/head")
    about = {"url": URL, "baseRefName": "main", "headRefOid": commit, "state": "OPEN"}
    gh.answer("view", about | {"headRefName": "main", "isCrossRepository": True})
    assert "--sandbox" in lab.refused("new", "review", "--pr", "7", cwd=repo) and not (lab.home / "worktrees").exists()
    assert lab.new("review", repo, "--pr", "7", "-y")["branch"] == "ccmux/review"


@pytest.mark.parametrize("missing", ["gh", "remote", "login", "commits"])
def test_what_is_missing_is_said_before_anything_is_pushed(lab, repo, remote, gh, session, missing, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(CcmuxError, match=missing):
        if missing == "gh":
            (lab.bin / "gh").unlink()
            (lab.bin / "git").symlink_to(shutil.which("git"))
            patch.setenv("PATH", str(lab.bin))
        elif missing == "remote":
            lab.git(repo, "remote", "remove", "origin")
        elif missing == "login":
            (lab.root / "gh-list").unlink()
        opened(make(repo, "b") if missing == "commits" else session)
    assert lab.git(remote, "branch") == "main"


@pytest.mark.parametrize("origin", ["its own branch", "a stale local branch", "a fork"])
def test_new_starts_from_a_pull_request(lab, repo, remote, gh, origin):
    author, is_fork = lab.home / "author", origin == "a fork"
    lab.git(lab.home, "clone", "-qb", "main", remote, author)
    commit = lab.commit(author, "feature.py")
    lab.git(author, "push", "-q", "origin", "HEAD:refs/pull/7/head", *([] if is_fork else ["HEAD:refs/heads/feature"]))
    lab.git(repo, "branch", "release")
    if origin == "a stale local branch":
        lab.git(repo, "branch", "feature")
    about = {"url": URL, "baseRefName": "release", "headRefOid": commit, "state": "OPEN"}
    gh.answer("view", about | {"headRefName": "main" if is_fork else "feature", "isCrossRepository": is_fork})
    session = lab.new("review", repo, "--pr", "7")
    assert (session["branch"], session["target"]) == ("ccmux/review" if is_fork else "feature", "release")
    assert lab.git(session["worktree"], "rev-parse", "HEAD") == commit
    assert lab.git(repo, "log", "--format=%s", "main") == "Start"
    assert gh.calls()[0]["argv"][:3] == ["pr", "view", "7"]
    if is_fork:
        run = ("auto", "unattended", "--pr", "7", "--prompt", "Review it", "-d")
        assert "without a sandbox?" in lab.refused(*run, cwd=repo) and len(lab.json("list")) == 1
        assert lab.json(*run, "-y", cwd=repo)["name"] == "unattended"


def test_new_from_a_pull_request_that_gh_cant_find_makes_nothing(lab, repo, remote, gh):
    assert "gh pr view failed" in lab.refused("new", "review", "--pr", "7", cwd=repo)
    assert not (lab.home / "worktrees").exists()
