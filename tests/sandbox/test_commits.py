"""Commits cross between the sandbox's private git dir and the session's branch, and none is lost."""

import dataclasses
import shutil
import signal

import psutil
import pytest

from ccmux import config
from ccmux.errors import CcmuxError
from tests.support.lab import is_running, put, wait_for
from tests.support.sandbox import Boxed


def kept(lab, repo):
    lines = lab.git(repo, "for-each-ref", "--format=%(refname:strip=4) %(objectname)", "refs/ccmux").splitlines()
    return {name.rpartition("-")[0]: commit for name, commit in map(str.split, lines)}


def test_commits_cross_both_ways_while_the_agent_lives(lab, boxed):
    agent = lab.spawn(
        *boxed.command(
            "echo 1 > one; git add one; git commit -qm One\n"
            "until git cat-file -e HEAD:users 2> /dev/null; do sleep 0.05; done\n"
            "git status --porcelain; echo 2 > two; git add two; git commit -qm Two"
        )
    )
    wait_for(lambda: boxed.tip() != boxed.session.base)
    lab.commit(boxed.worktree, "users")
    assert agent.communicate(timeout=60) == ("", "")
    assert lab.git(boxed.worktree, "log", "--format=%s").split("\n") == ["Two", "Change users", "One", "Start"]
    assert boxed.status() == ""


def test_a_killed_wrapper_leaves_no_process_and_loses_no_commit(lab, boxed):
    wrapper = lab.spawn(
        *boxed.command(
            "echo ready; until [ -e go ]; do sleep 0.05; done; rm go\n"
            "git commit -q --allow-empty -m Late; git rev-parse HEAD; exec sleep 900"
        )
    )
    wrapper.stdout.readline()
    wrapper.send_signal(signal.SIGSTOP)
    put(boxed.worktree / "go")
    commit = wrapper.stdout.readline().strip()
    inside = psutil.Process(wrapper.pid).children(recursive=True)
    wrapper.kill()
    wrapper.communicate()
    wait_for(lambda: not any(is_running(process.pid) for process in inside))
    assert boxed.tip() == boxed.session.base
    assert boxed.collect() == []
    assert boxed.tip() == commit


def test_commits_arrive_when_the_worktree_is_gone(lab, repo, boxed):
    commit = boxed.commit("one")
    shutil.rmtree(boxed.worktree.parent)
    boxed.collect()
    assert boxed.tip() == commit


def test_an_amended_commit_replaces_the_first_which_stays_in_the_reflog(lab, repo, boxed):
    first = boxed.commit("one")
    boxed.collect()
    amended = boxed.unwatched("git commit -q --amend -m Better; git rev-parse HEAD")
    assert boxed.collect(closing=True) == []
    assert lab.git(repo, "rev-list", "-g", "-2", "ccmux/a").split() == [amended, first]


def test_a_commit_of_the_users_that_the_agent_drops_is_kept(lab, repo, boxed):
    users = lab.commit(boxed.worktree, "users")
    boxed.collect()
    boxed.unwatched("git reset -q --hard HEAD~")
    assert "rewritten" in boxed.collect(closing=True)[0]
    assert boxed.tip() == boxed.session.base
    assert kept(lab, repo) == {"rewritten": users}


def test_commits_made_on_both_sides_at_once_are_merged(lab, repo, boxed):
    agents, users = boxed.commit("agents"), lab.commit(boxed.worktree, "users")
    assert boxed.collect() == []
    assert lab.git(repo, "rev-parse", "ccmux/a^@").split() == [users, agents]
    assert boxed.status() == ""
    assert boxed.unwatched("git status --porcelain; git rev-parse HEAD") == boxed.tip()


def test_commits_that_clash_are_both_kept(lab, repo, boxed):
    agents, users = boxed.commit("same"), lab.commit(boxed.worktree, "same", "the user's\n")
    aside = f"ccmux/a-sandbox-{agents[:7]}"
    assert aside in boxed.collect()[0]
    assert (boxed.tip(), lab.git(repo, "rev-parse", aside)) == (users, agents)
    assert aside in boxed.collect()[0]
    lab.git(repo, "branch", "-D", aside)
    assert boxed.collect() == []
    assert boxed.unwatched("git status --porcelain; git rev-parse HEAD") == users


def test_the_users_rebase_and_the_new_target_reach_the_agent(lab, repo, boxed):
    boxed.commit("one")
    boxed.collect()
    main = lab.commit(repo, "upstream")
    lab.git(boxed.worktree, "rebase", "main")
    rebased = boxed.tip()
    assert boxed.run("git status --porcelain; git rev-parse HEAD main").stdout.split() == [rebased, main]
    assert boxed.tip() == rebased


def test_the_branch_is_left_alone_during_the_users_rebase(lab, repo, boxed):
    users = lab.commit(boxed.worktree, "users")
    boxed.collect()
    lab.git(boxed.worktree, "rebase", "-i", "main", env={"GIT_SEQUENCE_EDITOR": "sed -i s/^pick/edit/"})
    agents = boxed.commit("agents")
    with pytest.raises(CcmuxError, match="could not be brought"):
        boxed.collect()
    assert boxed.tip() == users
    lab.git(boxed.worktree, "rebase", "--continue")
    boxed.collect()
    assert boxed.tip() == agents


def test_a_conflict_that_the_agent_is_resolving_is_left_as_it_is(lab, repo, boxed):
    boxed.commit("same")
    lab.commit(repo, "same")
    boxed.collect()
    boxed.unwatched("git merge main || true")
    users = lab.commit(boxed.worktree, "users")
    boxed.collect()
    assert "AA same" in boxed.unwatched("git status --porcelain")
    resolved = boxed.commit("same", "both")
    boxed.collect()
    assert lab.git(repo, "rev-parse", "ccmux/a^@").split() == [users, resolved]


def test_what_the_user_has_staged_stays_staged(lab, boxed):
    lab.git(boxed.worktree, "add", put(boxed.worktree / "staged"))
    boxed.commit("one")
    boxed.collect()
    assert boxed.status() == "A  staged"


def test_a_lock_left_in_the_sandbox_holds_nothing_up(lab, boxed):
    boxed.unwatched("touch /sandbox/git/index.lock")
    users = lab.commit(boxed.worktree, "users")
    boxed.collect()
    assert boxed.tip() == users
    boxed.unwatched("rm /sandbox/git/index.lock")
    assert boxed.run("git rev-parse HEAD").stdout.strip() == users


def test_other_branches_the_stash_and_a_detached_head_are_kept_at_close(lab, repo, boxed):
    before = lab.git(repo, "for-each-ref")
    made = boxed.unwatched(
        "git branch same; git switch -qc idea; git commit -q --allow-empty -m Idea; git rev-parse HEAD\n"
        "for n in 1 2; do echo $n > README.md; git stash -q; git rev-parse stash; done\n"
        "git switch -q main; git commit -q --allow-empty -m Main; git rev-parse HEAD\n"
        "git switch -q --detach; git commit -q --allow-empty -m Loose; git rev-parse HEAD"
    ).split()
    assert "detached HEAD" in boxed.collect()[0]
    assert lab.git(repo, "for-each-ref") == before
    assert f"refs/ccmux/sandbox/{boxed.session.id}" in boxed.collect(closing=True)[0]
    assert kept(lab, repo) == dict(
        zip(["heads/idea", "stash/1", "stash/0", "heads/main", "detached"], made, strict=True)
    )
    assert lab.git(repo, "for-each-ref", "refs/heads") == before


@pytest.mark.parametrize(
    "script",
    [
        "t=$(printf '100644 blob %s\\t.git\\n' $(git rev-parse HEAD:README.md) | git mktree)\n"
        "git update-ref HEAD $(git commit-tree -p HEAD -m Bad $t)",
        "b=$(git rev-parse HEAD:README.md); echo $b > /sandbox/git/refs/heads/ccmux/a",
        "git commit -q --allow-empty -m Fine; echo [ > /sandbox/git/config",
    ],
    ids=["a file named .git", "not a commit", "broken config"],
)
def test_what_git_would_not_accept_never_reaches_the_branch(lab, repo, boxed, script):
    boxed.unwatched(f"mkdir -p /sandbox/git/refs/heads/ccmux; {script}")
    with pytest.raises(CcmuxError, match="could not be brought"):
        boxed.collect()
    assert boxed.tip() == boxed.session.base
    lab.git(repo, "fsck", "--strict")


def test_a_session_that_comes_back_under_another_name_goes_on(lab, repo, boxed):
    boxed.commit("one")
    boxed.collect()
    boxed.unwatched("git switch -q --detach HEAD~")
    lab.git(repo, "worktree", "remove", "--force", boxed.worktree)
    lab.git(repo, "branch", "-m", "ccmux/a", "ccmux/b")
    boxed.worktree = boxed.worktree.with_name("b")
    lab.git(repo, "worktree", "add", boxed.worktree, "ccmux/b")
    boxed.session = dataclasses.replace(boxed.session, branch="ccmux/b", worktree=boxed.worktree)
    Boxed.prepare(config.load(), boxed.session)
    assert boxed.unwatched("git status --porcelain --branch") == "## ccmux/b"
    commit = boxed.commit("two")
    boxed.collect()
    assert boxed.tip() == commit


@pytest.mark.parametrize("kind", ["shallow", "borrowed", "bare", "sha256", "sparse"])
def test_other_kinds_of_repository(lab, repo, kind):
    lab.commit(repo, "deep/file")
    other = lab.home / "code/other"
    if kind == "sha256":
        lab.git(lab.home, "init", "-q", "--object-format=sha256", other)
        lab.commit(other, "file")
    else:
        flag = {"shallow": "--depth=1", "borrowed": f"--reference={repo}", "bare": "--bare", "sparse": "--sparse"}[kind]
        lab.git(lab.home, "clone", "-q", flag, f"file://{repo}", other)
    lab.git(other, "config", "core.hooksPath", ".husky")
    boxed = Boxed(lab, other)
    assert (
        boxed.run("git status --porcelain; git log > /dev/null; touch one; git add -A; git commit -qm One").stdout == ""
    )
    assert lab.git(boxed.worktree, "show", "--format=%s", "--name-only").split() == ["One", "one"]
    assert boxed.status() == ""
    assert lab.git(other, "rev-parse", "--is-bare-repository") == str(kind == "bare").lower()
    assert lab.git(other, "config", "core.hooksPath") == ".husky"


def test_the_agent_has_the_users_name_ignore_rules_and_tags_but_no_other_config(lab, repo):
    lab.git(repo, "config", "user.name", 'Zoë "Z" \\ O#Neil')
    lab.git(repo, "remote", "add", "origin", "https://marker-token@example.invalid/app")
    lab.git(repo, "tag", "-am", "One", "v1")
    put(lab.home / ".config/git/ignore", "*.swp")
    put(repo / ".git/info/exclude", "*.tmp\n")
    said = Boxed(lab, repo).unwatched("touch a.swp a.tmp; git status --porcelain; git describe; git config -l")
    assert said.startswith("v1\n") and 'user.name=Zoë "Z" \\ O#Neil' in said and "marker-token" not in said


def test_the_users_ignore_rules_hold_inside_however_they_were_saved(lab, repo):
    put(lab.home / ".config/git/ignore", "\ufeffone")
    put(repo / ".git/info/exclude", "\ufefftwo\r\n")
    assert Boxed(lab, repo).unwatched("touch one two three; git status --porcelain") == "?? three"
