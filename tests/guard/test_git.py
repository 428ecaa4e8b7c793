import pytest

from tests.support.lab import put


@pytest.fixture
def stash(lab, guarded):
    def stash(tree, *args):
        put(tree / "README.md", "changed\n")
        lab.git(tree, "stash", *args)

    return stash


def test_an_entry_of_another_branch_is_not_taken(guarded, stash):
    stash(guarded.worktree, "push", "-m", "mine: all mine")
    stash(guarded.sibling)
    for verb in ("pop", "apply", "drop", "pop --index stash@{0}", "drop 0", "branch new", 'drop "$entry"'):
        assert guarded.rules(f"git stash {verb}") == ["shared-stash"]
    assert "ccmux/demo-other" in guarded.verdict("git stash pop").findings[0].words
    for verb in ("pop stash@{1}", "apply 1", "drop 'stash@{1}'", "list", "show -p"):
        assert guarded.rules(f"git stash {verb}") == []


def test_stash_then_pop_passes_only_if_there_is_something_to_stash(guarded, stash):
    stash(guarded.sibling)
    assert guarded.rules("git stash && make && git stash pop") == ["shared-stash"]
    assert guarded.rules("echo x >> README.md && git stash && git stash pop") == []
    put(guarded.worktree / "README.md", "changed\n")
    assert guarded.rules("git stash && make && git stash pop") == []
    assert guarded.rules("git stash && git stash pop && git stash pop") == ["shared-stash"]


def test_an_entry_stays_ones_own_after_a_change_of_branch(lab, guarded, stash):
    stash(guarded.worktree)
    lab.git(guarded.worktree, "checkout", "-qb", "second")
    assert guarded.rules("git stash pop") == []


def test_a_scratch_repository_has_its_own_stash(guarded, stash):
    stash(guarded.sibling)
    assert guarded.rules("cd /tmp/repro && git stash pop && git stash clear") == []


def test_a_lease_is_for_ones_own_branch_only(lab, guarded):
    assert guarded.rules("git push --force-with-lease origin second") == ["force-push"]
    assert guarded.rules("git switch -c second && git push --force-with-lease origin second") == []
    lab.git(guarded.worktree, "checkout", "-qb", "second")
    assert guarded.rules("git push --force-with-lease origin second") == []
    assert guarded.rules("git push --force-with-lease origin HEAD:main") == ["force-push"]
    lab.git(guarded.worktree, "checkout", "-qb", "master")
    assert guarded.rules("git push --force-with-lease") == ["force-push"]
