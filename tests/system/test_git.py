from tests.support.finishing import make, phase


def test_without_git_a_command_says_so_and_changes_nothing(lab, repo):
    session = make(repo)
    for line in ("list", "overlap", "prune", "diff a", "merge a", "close -f a"):
        assert "git is not installed" in lab.refused(*line.split(), env={"PATH": str(lab.bin)}), line
        assert phase(session) == "open" and (session.worktree / "README.md").exists(), line
