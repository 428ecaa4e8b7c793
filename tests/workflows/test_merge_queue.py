import random
from pathlib import Path

import pytest

from ccmux import config
from ccmux.reporter import Reporter
from ccmux.sessions import projects, store
from ccmux.workflows import merge_queue, recover
from ccmux.workflows.candidates import Candidate
from tests.support.finishing import bring_back, killed_at, land, land_all, make, phase, quiet, shut
from tests.support.lab import is_running, put
from tests.support.sandbox import STAND_IN, Boxed

# It fails on a file called bad*, and on a pair of files left-N and right-N.
CHECK = """git rev-parse HEAD >> ~/runs
for file in bad*; do test ! -e $file || { echo "found $file"; exit 1; }; done
for file in left-*; do test ! -e right-${file#left-} || exit 1; done
git rev-parse HEAD >> ~/passed"""


def configure(lab, repo, command=CHECK, **more):
    lab.configure(projects={"app": {"path": str(repo), "preMerge": command, **more}})


def lines(lab, name):
    return (lab.home / name).read_text().splitlines() if (lab.home / name).exists() else []


def working_on(lab, repo, name, file=None, **asked):
    session = make(repo, name, **asked)
    lab.commit(session.worktree, file or name, f"{name}\n")
    return session


def results(outcomes):
    return {one.name: one.result for one in outcomes}


def files_of(lab, repo, revision="main"):
    return set(lab.git(repo, "ls-tree", "-r", "--name-only", revision).split()) - {"README.md", ".gitignore"}


@pytest.mark.parametrize(("bad", "runs"), [(None, 1), (0, 6), (7, 4)])
def test_eight_take_one_run_and_at_most_six_with_a_bad_one(lab, repo, bad, runs):
    configure(lab, repo)
    names = ["bad" if at == bad else f"s{at}" for at in range(8)]
    outcomes = land_all([working_on(lab, repo, name) for name in names], keep=True, how="squash")
    assert results(outcomes) == {name: "failed" if name == "bad" else "merged" for name in names}
    assert len(lines(lab, "runs")) == runs
    landed = [f"Change {name}" for name in names if name != "bad"]
    assert lab.git(repo, "log", "--reverse", "--format=%s").split("\n") == ["Start", *landed]


def test_the_shell_says_little_of_a_success_and_shows_the_end_of_a_failure(lab, repo):
    configure(lab, repo, f"seq 500; {CHECK}")
    for name in ("left-1", "right-1", "bad", "fine"):
        working_on(lab, repo, name)
    assert len(lab.ccmux("merge", "fine").stderr.splitlines()) == 3  # the first also sets the checkout up
    said = lab.refused("merge", "left-1", "right-1", "bad", "fine")
    assert "right-1 would break main" in said and "│ 500\n  │ found bad" in said and "│ 400" not in said
    assert files_of(lab, repo) == {"fine", "left-1"} and {one.name for one in store.opened()} == {"right-1", "bad"}


def test_a_target_that_already_fails_is_blamed_and_a_session_can_mend_it(lab, repo):
    configure(lab, repo)
    start = lab.commit(repo, "bad")
    innocent, mender = working_on(lab, repo, "a"), make(repo, "mender")
    [outcome] = land_all([innocent])
    assert "main was already failing" in outcome.error.problem and lab.git(repo, "rev-parse", "main") == start
    lab.git(mender.worktree, "rm", "-q", "bad")
    assert results(land_all([innocent, mender], commit=True)) == {"a": "merged", "mender": "merged"}


def test_a_conflict_with_a_session_that_fails_is_none(lab, repo):
    configure(lab, repo)
    sessions = [working_on(lab, repo, name, "shared") for name in "abc"] + [working_on(lab, repo, "d")]
    lab.commit(sessions[0].worktree, "bad")
    assert results(land_all(sessions)) == {"a": "failed", "b": "merged", "c": "conflict", "d": "merged"}


def test_a_file_of_the_users_in_the_way_holds_up_no_other_session(lab, repo):
    mine = {"untracked": "untracked", "ignored": "ignored", "above": "above/file", "below/file": "below"}
    theirs = [*mine.values(), "beside/theirs"]
    sessions = [working_on(lab, repo, f"s{at}", file) for at, file in enumerate(theirs)]
    put(repo / ".git/info/exclude", "/ignored\n/above\n/below\n/beside\n")
    kept = [put(repo / name, "mine") for name in (*mine, "beside/mine")]
    assert [one.result for one in land_all(sessions, keep=True)] == [*["failed"] * 4, "merged"]
    assert {path.read_text() for path in kept} == {"mine"}


def test_a_closed_session_counts_as_merged_only_if_all_its_commits_were(lab, repo):
    whole, part = working_on(lab, repo, "whole"), working_on(lab, repo, "part")
    land_all([whole, part], keep=True)
    lab.commit(part.worktree, "more")
    for session in (whole, part):
        shut(session)
    assert results(land_all([store.fresh(whole), store.fresh(part)])) == {"whole": "merged", "part": "failed"}


def test_a_target_that_moves_during_the_test_is_tested_again(lab, repo):
    move = f"test -e ~/runs || (cd {repo} && touch right-1 && git add . && git commit -qm Meanwhile)"
    configure(lab, repo, f"{move}\n{CHECK}")
    assert results(land_all([working_on(lab, repo, "left-1")])) == {"left-1": "failed"}
    assert files_of(lab, repo) == {"right-1"}


def test_the_checkout_is_set_up_once_has_its_own_ports_and_forgets_what_tests_left(lab, repo):
    test = 'test -e installed -a ! -e .env -a ! -e output && touch .env output && echo "$PWD $CCMUX_PORT" >> ~/runs'
    stray = "sleep 900 & echo $! >> ~/strays"
    configure(
        lab, repo, [test, stray], setup="touch installed; echo up >> ~/log", teardown="echo $CCMUX_SESSION >> ~/log"
    )
    for name in ("a", "b"):
        land(working_on(lab, repo, name), keep=True)
    assert lines(lab, "log") == ["up"]
    land(working_on(lab, repo, "c", "web/package-lock.json"), keep=True)
    assert lines(lab, "log") == ["up", "_landing", "up"]
    [(folder, port)] = {tuple(line.split()) for line in lines(lab, "runs")}
    make(repo, "later")
    assert int(port) not in {one.port for one in store.opened()} and folder not in lab.git(repo, "worktree", "list")
    assert not any(is_running(int(pid)) for pid in lines(lab, "strays"))
    lab.run("rm", "-r", folder)
    land(working_on(lab, repo, "d"))
    assert Path(folder, "d").exists()


def test_a_sandboxs_code_is_tested_only_in_a_sandbox_whatever_is_queued_with_it(lab, repo):
    lab.program("claude", STAND_IN)
    boxed, marker = Boxed(lab, repo, "boxed"), lab.home / "escaped"
    boxed.commit("script", f"'touch {marker}'")
    configure(lab, repo, "sh script; git diff --quiet HEAD && test ! -e bad", setup="sh script; true")
    sessions = [boxed.session, working_on(lab, repo, "bad"), working_on(lab, repo, "plain")]
    assert results(land_all(sessions)) == {"boxed": "merged", "bad": "failed", "plain": "merged"}
    assert not marker.exists()


@pytest.mark.parametrize("how", ["squash", "rebase"])
def test_teammates_commits_are_never_rewritten(lab, repo, how):
    lab.git(lab.home, "clone", "-q", repo, theirs := lab.home / "theirs")
    lab.git(repo, "remote", "add", "origin", theirs)
    shared = lab.commit(theirs, "one")
    lab.git(repo, "fetch", "-q")
    old, new = working_on(lab, repo, "old"), working_on(lab, repo, "new", base="origin/main")
    lab.commit(theirs, "two")
    lab.git(repo, "fetch", "-q")
    stranded = working_on(lab, repo, "stranded", base="origin/main")
    land_all([old, new], how=how, reporter=(reporter := Reporter()))
    assert lab.git(repo, "rev-parse", "main~2") == shared
    assert reporter.take_notes() == ["main is 1 commit behind origin/main"]
    assert "would rewrite them" in land_all([stranded], how=how)[0].error.problem


@pytest.mark.parametrize("how", ["squash", "rebase"])
def test_a_rewrite_into_another_branch_takes_only_the_sessions_own_work(lab, repo, how):
    lab.git(repo, "branch", "release")
    lab.commit(repo, "unreleased")
    assert "builds on 1 commit of main" in land(working_on(lab, repo, "fix"), how=how, target="release").notes[0]
    assert files_of(lab, repo, "release") == {"fix"}


@pytest.mark.parametrize("how", ["merge", "squash", "rebase", "no-ff"])
def test_a_child_follows_its_squashed_parent_with_its_own_commits_alone(lab, repo, how):
    parent = working_on(lab, repo, "parent", "api")
    lab.commit(parent.worktree, "api", "second\n")
    child = working_on(lab, repo, "child", "api", base=parent.branch)
    squashed = land(parent, how="squash").commit
    assert store.fresh(child).target == "main"
    land(child, how=how)
    assert lab.git(repo, "rev-list", "--count", "--no-merges", f"{squashed}..main") == "1"
    assert ((repo / "api").read_text(), lab.git(repo, "branch")) == ("child\n", "* main")


def test_a_child_never_lands_on_the_branch_of_a_closed_parent(lab, repo):
    parent = working_on(lab, repo, "parent")
    child = working_on(lab, repo, "child", base=parent.branch)
    shut(parent)
    assert "closed unmerged" in land_all([child])[0].error.problem
    lab.git(repo, "merge", "-q", "--squash", parent.branch)
    lab.git(repo, "commit", "-qm", "Squashed elsewhere")
    assert land(child).target == "main"
    assert lab.git(repo, "log", "--format=%s").split("\n") == ["Change child", "Squashed elsewhere", "Start"]


def test_a_child_that_was_closed_meanwhile_follows_its_parent_too(lab, repo):
    parent = working_on(lab, repo, "parent")
    shut(working_on(lab, repo, "child", base=parent.branch))
    land(parent, how="squash")
    assert land(bring_back("child").session).target == "main"
    assert lab.git(repo, "log", "--format=%s").split("\n") == ["Change child", "Change parent", "Start"]


@pytest.mark.parametrize("where", ["session", "main checkout"])
def test_an_install_after_a_failed_test_reaches_the_checkout(lab, where):
    repo = lab.make_repo(files=["package-lock.json"], ignore="node_modules/\n")
    configure(lab, repo, "test -e node_modules/needed")
    session = working_on(lab, repo, "a")
    if where == "main checkout":
        put(repo / "node_modules/stale")
    assert results(land_all([session])) == {"a": "failed"}
    for name in ("needed", ".package-lock.json"):
        put((session.worktree if where == "session" else repo) / "node_modules" / name)
    assert results(land_all([session], keep=True)) == {"a": "merged"}


def test_a_commit_lands_without_a_session(lab, repo):
    configure(lab, repo)
    base, settings, fetched = lab.git(repo, "rev-parse", "main"), config.load(), []
    for name in ("far", "bad"):
        commit = lab.commit((session := make(repo, name)).worktree, name)
        shut(session)
        fetched.append(Candidate(projects.find(settings, str(repo)), f"{name}@host", commit, name, base, "main"))
    outcomes = merge_queue.land(settings, fetched, quiet(), merge_queue.Options("squash"))
    assert (results(outcomes), files_of(lab, repo)) == ({"far@host": "merged", "bad@host": "failed"}, {"far"})


def test_a_kill_at_any_step_loses_nothing_and_the_next_merge_finishes(lab, repo):
    configure(lab, repo)
    parent = working_on(lab, repo, "parent")
    sessions = [parent, working_on(lab, repo, "child", base=parent.branch), working_on(lab, repo, "bad")]
    start, step = lab.git(repo, "rev-parse", "main"), 0

    def merge():
        return land_all(list(map(store.fresh, sessions)), keep=True, how="squash")

    while killed_at(step, merge):
        recover.everything(quiet())
        assert lab.git(repo, "rev-parse", "main") in (start, *lines(lab, "passed"))
        assert all((one.worktree / one.name).exists() for one in sessions)
        step += 5
    assert step > 10 and results(merge()) == {"parent": "merged", "child": "merged", "bad": "failed"}
    assert lab.git(repo, "log", "--format=%s").split("\n") == ["Change child", "Change parent", "Start"]


@pytest.mark.parametrize("seed", range(2))
def test_random_queues_never_break_the_target_nor_lose_work(lab, repo, seed):
    dice, sessions = random.Random(seed), []
    configure(lab, repo)
    for name in (f"s{number}" for number in range(7)):
        parent = dice.choice(sessions) if sessions and dice.random() < 0.35 else None
        sessions.append(working_on(lab, repo, name, base=parent and parent.branch))
        if trouble := dice.choice([None, None, None, "shared", "shared", "left-1", "right-1", "right-1", "bad"]):
            lab.commit(sessions[-1].worktree, trouble, f"{name}\n")
    tips = {one.name: lab.git(one.worktree, "rev-parse", "HEAD") for one in sessions}
    merged = set()
    for last in (False, True):
        left = [one for one in store.opened() if last or one.target == "main" or dice.random() < 0.5]
        chosen = dice.sample(left, len(left))
        outcomes = land_all(chosen, how=dice.choice(["merge", "squash", "rebase", "no-ff"]))
        merged |= {one.name for one in outcomes if one.result == "merged"}
    positions = lab.git(repo, "reflog", "--format=%H", "main").split()[:-1]
    assert positions and set(positions) <= set(lines(lab, "passed"))
    holders = [files_of(lab, repo), *(files_of(lab, one.worktree, "HEAD") for one in store.opened())]
    for one in sessions:
        if one.name in merged:  # into main, or into a parent that is still open
            assert phase(one) == "closed" and any(one.name in files for files in holders)
        else:
            assert (
                one.name not in holders[0]
                and lab.git(one.worktree, "merge-base", "HEAD", tips[one.name]) == tips[one.name]
            )
    assert len(
        added := lab.git(repo, "log", "--no-merges", "--format=", "--name-only", "main", "--", "s[0-9]").split()
    ) == len(set(added))


def test_a_squashs_message_can_be_edited(lab, repo):
    working_on(lab, repo, "a")
    assert "message is empty" in lab.refused("merge", "a", "--squash", "-e", env={"EDITOR": "sed -i 1d"})
    lab.ccmux("merge", "a", "--squash", "-e", env={"EDITOR": "sed -i s/Change/Add/"})
    assert lab.git(repo, "log", "-1", "--format=%B") == "Add a"
