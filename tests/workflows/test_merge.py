from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ccmux.errors import CcmuxError
from ccmux.workflows import merge_errors
from ccmux.worktrees import fast_forward
from tests.support.finishing import agent_is, bring_back, files_in, land, make, phase, state_of
from tests.support.lab import put, wait_for


def subjects(lab, repo, branch="main"):
    return lab.git(repo, "log", "--first-parent", "--format=%s", branch).split("\n")


@pytest.fixture
def session(lab, repo):
    made = make(repo)
    lab.commit(made.worktree, "one.py")
    lab.commit(made.worktree, "two.py")
    return made


@pytest.mark.parametrize(
    ("how", "has_moved", "added"),
    [
        ("merge", False, ["Change two.py", "Change one.py"]),
        ("merge", True, ["Merge branch 'ccmux/a' into main"]),
        ("no-ff", False, ["Merge branch 'ccmux/a' into main"]),
        ("squash", True, ["Change one.py"]),
        ("rebase", True, ["Change two.py", "Change one.py"]),
    ],
)
def test_each_way_to_merge_closes_the_session_and_can_be_reopened(lab, repo, session, how, has_moved, added):
    if has_moved:
        lab.commit(repo, "other.py")
    before, tip = subjects(lab, repo), lab.git(repo, "rev-parse", "ccmux/a")
    assert land(session, how=how).notes == []
    assert subjects(lab, repo) == added + before
    assert (repo / "one.py").exists() and (repo / "two.py").exists()
    assert (lab.git(repo, "status", "--porcelain"), lab.git(repo, "branch")) == ("", "* main")
    lab.git(repo, "gc", "-q", "--prune=now")
    bring_back()
    assert lab.git(repo, "rev-parse", "ccmux/a") == tip


def test_a_rebase_keeps_authors_dates_and_messages(lab, repo):
    session = make(repo)
    lab.commit(session.worktree, "one.py")
    author = ("--author=Zoë <zoe@example.com>", "--date=2020-02-03T04:05:06+0900")
    lab.git(session.worktree, "commit", "-q", "--amend", *author, "-m", "Subject\n\n# Body, with %s")
    lab.commit(repo, "other.py")
    shown = ("log", "-1", "--format=%an %ae %aI %B")
    written = lab.git(session.worktree, *shown)
    land(session, how="rebase")
    assert lab.git(repo, *shown) == written


def test_a_rebase_does_not_drop_what_a_merge_commit_changed(lab, repo, session):
    lab.commit(repo, "other.py")
    lab.git(session.worktree, "merge", "-q", "--no-commit", "main")
    lab.commit(session.worktree, "fixup.py")
    with pytest.raises(CcmuxError, match="would drop changes"):
        land(session, how="rebase")


@pytest.mark.parametrize("how", ["squash", "rebase"])
def test_a_kept_session_can_be_merged_again(lab, repo, session, how):
    lab.commit(repo, "other.py")
    land(session, how=how, keep=True)
    before = subjects(lab, repo)
    assert land(session, how=how, keep=True).notes == ["main already had all the work of a"]
    lab.commit(session.worktree, "two.py", "second thoughts\n")
    land(session, how=how)
    assert subjects(lab, repo) == ["Change two.py", *before]
    assert ((repo / "two.py").read_text(), lab.git(repo, "branch")) == ("second thoughts\n", "* main")


def test_the_users_checkout_keeps_its_branch_and_its_work(lab, repo, session):
    lab.git(repo, "switch", "-qc", "mine")
    put(repo / "one.py", "mine")
    before = state_of(lab, repo)
    land(session)
    assert state_of(lab, repo) == before
    assert subjects(lab, repo)[0] == "Change two.py"


def test_uncommitted_work_on_the_target_stays_as_it_is(lab, repo, session):
    lab.git(repo, "config", "merge.autoStash", "true")
    lab.git(repo, "config", "branch.main.mergeOptions", "--squash")
    put(repo / "README.md", "staged\n")
    lab.git(repo, "add", "README.md")
    put(repo / "README.md", "unstaged\n")
    put(repo / "notes.md")
    land(session, how="squash")
    assert lab.git(repo, "status", "--porcelain") == "MM README.md\n?? notes.md"
    assert lab.git(repo, "show", ":README.md", "HEAD:README.md") == "staged\n# fixture"


@pytest.mark.parametrize("what", ["edited", "deleted", "untracked", "ignored", "a folder"])
def test_work_that_the_merge_would_overwrite_stops_it(lab, repo, session, what):
    lab.commit(session.worktree, "README.md")
    put(repo / ".git/info/exclude", "two.py")
    name = {"untracked": "one.py", "ignored": "two.py", "a folder": "one.py/mine"}.get(what, "README.md")
    put(repo / name, "mine\n")
    if what == "deleted":
        (repo / name).unlink()
    before = state_of(lab, repo)
    with pytest.raises(CcmuxError, match=name.split("/")[0]):
        land(session)
    assert (state_of(lab, repo), phase(session)) == (before, "open")


def test_a_target_that_is_being_rebased_is_not_moved(lab, repo, session):
    old = lab.commit(repo, "other.py")
    lab.git(repo, "rebase", "--exec", "false", "HEAD~", check=False)
    with pytest.raises(CcmuxError, match="middle of a rebase"):
        land(session)
    assert lab.git(repo, "rev-parse", "main") == old


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_a_conflict_changes_nothing_and_names_the_files(lab, repo, session, how):
    lab.commit(repo, "two.py", "theirs\n")
    before = state_of(lab, repo), state_of(lab, session.worktree), lab.git(repo, "for-each-ref")
    with pytest.raises(merge_errors.Conflict, match=r"a conflicts with main in two\.py") as caught:
        land(session, how=how)
    assert f"git {'rebase' if how == 'rebase' else 'merge'} main" in caught.value.prompt
    assert (state_of(lab, repo), state_of(lab, session.worktree), lab.git(repo, "for-each-ref")) == before


def test_what_is_not_ready_is_refused(lab, repo, session):
    for state, complaint in (("working", "still working"), ("waiting", "waiting for an answer")):
        with agent_is(session, state), pytest.raises(CcmuxError, match=complaint):
            land(session)
    with pytest.raises(CcmuxError, match=r"did you mean main\? .* ccmux merge a --target"):
        land(session, target="mian")
    with pytest.raises(CcmuxError, match="no commits to merge"):
        land(make(repo, "empty"))
    lab.git(session.worktree, "switch", "-q", "--detach")
    with pytest.raises(CcmuxError, match="not on a branch"):
        land(session)
    lab.git(session.worktree, "switch", "-q", "-")
    put(session.worktree / "draft.py")
    with pytest.raises(CcmuxError, match=r"1 uncommitted file \(draft.py\)"):
        land(session)
    assert subjects(lab, repo) == ["Start"]
    assert "don't go together" in lab.refused("merge", "a", "--squash", "--rebase", code=2)


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("test ! -e one.py", "exited with status 1"),
        ("git -C ~/worktrees/app/a commit -q --allow-empty -m Late", "got new commits"),
    ],
)
def test_pre_merge_must_pass_on_what_is_merged(lab, repo, session, command, complaint):
    lab.configure(projects={"app": {"path": str(repo), "preMerge": command}})
    with pytest.raises(CcmuxError, match=complaint):
        land(session)
    assert subjects(lab, repo) == ["Start"]
    lab.configure(projects={"app": {"path": str(repo), "preMerge": ["test -e one.py", 'test "$CCMUX_SESSION" = a']}})
    land(session)
    assert (repo / "one.py").exists()


def test_an_agent_whose_first_prompt_is_pending_is_busy_and_one_without_hooks_is_not(lab, repo):
    lab.git(repo, "switch", "-qc", "feature")
    lab.commit(repo, "earlier.py")
    lab.git(repo, "switch", "-q", "main")
    session = make(repo, branch="feature", prompt="Finish it")
    with agent_is(session, "starting"):
        with pytest.raises(CcmuxError, match="still starting"):
            land(session)
        lab.commit(session.worktree, "work.py")
        land(session, keep=True)
    assert (repo / "work.py").exists()


def hook(repo, name, script):
    put(repo / ".hooks" / name, f"#!/bin/sh -e\n{script}\n").chmod(0o755)


def test_gits_hooks_see_the_merge_and_can_refuse_it(lab, repo, session):
    lab.git(repo, "config", "core.hooksPath", ".hooks")
    old = lab.commit(repo, "other.py")
    hook(
        repo, "pre-merge-commit", "git branch --show-current; git diff --cached --name-only; ls other.py; test -e ~/ok"
    )
    hook(repo, "commit-msg", 'test -e ~/fine; printf "\\nChange-Id: I1\\n" >> "$1"')
    before = state_of(lab, repo)
    with pytest.raises(CcmuxError, match="pre-merge-commit hook refused") as caught:
        land(session)
    assert caught.value.fix.split()[:4] == ["main", "one.py", "two.py", "other.py"]
    put(lab.home / "ok")
    for how in ("merge", "squash"):
        with pytest.raises(CcmuxError, match="commit-msg hook refused"):
            land(session, how=how)
    assert state_of(lab, repo) == before
    lab.ccmux("merge", "a", "--no-verify", "--keep")
    lab.git(repo, "reset", "-q", "--hard", old)
    put(lab.home / "fine")
    land(session)
    assert lab.git(repo, "log", "-1", "--format=%B") == "Merge branch 'ccmux/a' into main\n\nChange-Id: I1"


def test_a_merge_hook_finds_the_installed_tools_and_readable_files(lab, repo):
    lab.run("git-crypt", "init", cwd=repo)
    lab.commit(repo, ".gitattributes", "*.private filter=git-crypt\n")
    lab.commit(repo, "a.private", "plain\n")
    lab.commit((session := make(repo)).worktree, "work.py")
    put(repo / ".git/info/exclude", "node_modules/\n")
    tool = put(repo / "node_modules/.bin/lint", "cat a.private > ~/seen")
    lab.git(repo, "config", "core.hooksPath", ".hooks")
    hook(repo, "pre-merge-commit", "sh node_modules/.bin/lint")
    land(session, how="no-ff", keep=True)
    assert (lab.home / "seen").read_text() == "plain\n" and tool.exists()


def test_a_conflict_of_a_file_with_a_folder_names_the_file(lab, repo, session):
    lab.commit(repo, "one.py/inner")
    with pytest.raises(merge_errors.Conflict) as caught:
        land(session)
    assert caught.value.files == ["one.py"]


def test_new_commits_are_signed_if_git_would_sign_them(lab, repo, session):
    old = lab.commit(repo, "other.py")
    lab.program("signer", "#!/bin/sh\ncat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo a-signature\n")
    lab.git(repo, "config", "gpg.program", "signer")
    lab.git(repo, "config", "commit.gpgSign", "yes")
    for how in ("merge", "squash", "rebase"):
        lab.git(repo, "reset", "-q", "--hard", old)
        land(session, how=how, keep=True)
        assert "gpgsig a-signature" in lab.git(repo, "cat-file", "commit", "main")


@pytest.mark.parametrize("fault", ["filter", "locked branch"])
def test_a_fast_forward_that_fails_half_way_leaves_the_checkout_as_it_was(lab, repo, session, fault):
    lab.git(session.worktree, "rm", "-q", ".gitignore")
    for name in ("README.md", "new/deep/file.py", "z.bin"):
        lab.commit(session.worktree, name)
    if fault == "filter":
        put(repo / ".git/info/attributes", "*.bin filter=lfs\n")
        for key, value in (("smudge", "false"), ("clean", "cat"), ("required", "true")):
            lab.git(repo, "config", f"filter.lfs.{key}", value)
    else:
        put(repo / ".git/refs/heads/main.lock")
    put(repo / "mine.txt")
    lab.git(repo, "add", "mine.txt")
    before = state_of(lab, repo)
    with pytest.raises(CcmuxError, match="could not move main forward"):
        land(session)
    assert state_of(lab, repo) == before


def test_a_file_that_the_user_saves_during_the_merge_is_kept(lab, repo, session, monkeypatch):
    forward = fast_forward._fast_forward
    monkeypatch.setattr(fast_forward, "_fast_forward", lambda *given: put(repo / "one.py", "mine") and forward(*given))
    with pytest.raises(CcmuxError, match="could not move main forward"):
        land(session)
    assert (repo / "one.py").read_text() == "mine"


def test_merges_at_once_all_arrive(lab, repo):
    sessions = [make(repo, f"s{number}") for number in range(4)]
    for session in sessions:
        lab.commit(session.worktree, f"{session.name}.py")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda one, how: land(one, how=how), sessions, ["merge", "squash", "rebase", "no-ff"]))
    assert sorted(path.name for path in repo.glob("*.py")) == ["s0.py", "s1.py", "s2.py", "s3.py"]
    assert (lab.git(repo, "status", "--porcelain"), lab.git(repo, "branch")) == ("", "* main")


def test_only_develop_exists_and_target_names_another(lab):
    repo = lab.make_repo(branch="develop")
    first, second = make(repo, "a"), make(repo, "b")
    lab.git(repo, "branch", "release")
    commits = [lab.commit(first.worktree, "one.py"), lab.commit(second.worktree, "two.py")]
    assert land(first).target == "develop"
    land(second, target="release")
    assert lab.git(repo, "for-each-ref", "--format=%(objectname)", "refs/heads").split() == commits


def test_merging_from_inside_a_session_of_a_bare_repository(lab, repo):
    bare, checkout = lab.home / "bare/.bare", lab.home / "bare/main"
    lab.git(lab.home, "clone", "-q", "--bare", repo, bare)
    lab.git(bare, "worktree", "add", "-q", checkout, "main")
    session = lab.new("a", checkout)
    lab.launch_of(session)
    commit = lab.commit(session["worktree"], "work.py")
    lab.tmux("split-window", "-t", session["window"], "-c", session["worktree"], "--", lab.bin / "ccmux", "merge")
    wait_for(lambda: not lab.processes(), lambda: lab.screen(session))
    assert lab.git(bare, "for-each-ref", "--format=%(refname:short) %(objectname)", "refs/heads") == f"main {commit}"
    assert (checkout / "work.py").exists() and not Path(session["worktree"]).exists()


def test_the_target_never_points_at_a_submodule_commit_that_only_the_trash_has(lab, repo):
    local = ("-c", "protocol.file.allow=always")
    lab.git(repo, *local, "submodule", "add", "-q", lab.make_repo("lib"), "lib")
    lab.git(repo, "commit", "-qm", "Add lib")
    session = make(repo)
    lab.git(session.worktree, *local, "submodule", "update", "-q", "--init")
    lab.commit(session.worktree / "lib", "unpushed.c")
    lab.git(session.worktree, "commit", "-qam", "Bump lib")
    assert "never pushed" in land(session).notes[0]
    lab.git(repo, "submodule", "update", "-q", "--no-fetch")
    assert "unpushed.c" in files_in(repo / "lib")
