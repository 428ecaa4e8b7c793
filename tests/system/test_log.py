import re
import sys

import pytest

from ccmux.system import log
from ccmux.system.git import Git, GitError
from tests.support.finishing import make
from tests.support.lab import put
from tests.support.leaks import github_token


def test_it_is_masked_private_and_bounded(monkeypatch):
    monkeypatch.setattr(log, "MAX_BYTES", 1000)
    for _ in range(100):
        with log.suppress(OSError):
            raise OSError(f"\x1b[2J{github_token()}")
    parts = sorted(log.path().parent.glob("ccmux.log*"))
    assert [(part.stat().st_mode & 0o777, part.stat().st_size <= 1000) for part in parts] == [(0o600, True)] * 2
    assert "ghp_" in (written := log.path().read_text()) and github_token() not in written and "\x1b" not in written


def test_a_crash_leaves_its_traceback(lab):
    crash = "from ccmux.sessions import store; store.sessions = None; from ccmux.cli.main import main; main()"
    assert str(log.path()) in lab.run(sys.executable, "-c", crash, "status", check=False).stderr
    lab.run(sys.executable, "-m", "ccmux.agents.launcher", lab.home, check=False)
    assert "TypeError" in log.path().read_text() and "Is a directory" in log.path().read_text()


def test_only_debugging_logs_a_start_that_goes_well(lab, repo):
    lab.launch_of(lab.new("a", repo))
    assert not log.path().exists(), log.path().read_text()
    lab.new("b", repo, env={"CCMUX_DEBUG": "1"})
    for call in ("git .* worktree add", "tmux .*new-window"):
        assert re.search(rf"\d+ ms: {call}", log.path().read_text())


def test_a_failure_of_git_is_not_taken_for_an_absence(lab, repo):
    assert Git(repo).tip("none") is None
    with pytest.raises(GitError):
        Git(lab.home / "gone").tip("main")
    put(make(repo).admin_dir() / "index", "damaged")
    assert "git failed" in lab.ccmux("list").stdout and "index" in log.path().read_text()
