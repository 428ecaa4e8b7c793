import pytest

from tests.support.finishing import make, phase


@pytest.mark.parametrize("line", ["list", "overlap", "prune", "diff a", "merge a", "close -f a"])
def test_without_git_a_command_says_so_and_changes_nothing(lab, repo, line):
    session = make(repo)
    assert "git is not installed" in lab.refused(*line.split(), env={"PATH": str(lab.bin)})
    assert phase(session) == "open" and (session.worktree / "README.md").exists()
