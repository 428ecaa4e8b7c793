import pytest

from ccmux import config, trash
from ccmux.errors import CcmuxError
from ccmux.sandbox import box
from ccmux.workflows import empty_trash, merge, prune, pull_requests
from tests.support.finishing import bring_back, collect_garbage, land, land_all, make, quiet, shut
from tests.support.lab import put
from tests.support.sandbox import KEY, STAND_IN, Boxed


@pytest.fixture
def boxed(lab, repo):
    lab.program("claude", STAND_IN)
    return Boxed(lab, repo)


def test_no_hook_runs_on_a_sandboxs_code(lab, repo, boxed):
    boxed.commit("work.py")
    for name in ("pre-merge-commit", "commit-msg"):
        put(repo / ".git/hooks" / name, "#!/bin/sh\ntouch ~/ran\n").chmod(0o755)
    land(boxed.session, how="no-ff")
    assert (repo / "work.py").exists() and not (lab.home / "ran").exists()


def test_a_file_that_arrives_without_its_filter_is_named(lab, repo, boxed):
    lab.git(repo, "config", "filter.upper.smudge", "tr a-z A-Z")
    put(repo / ".git/info/attributes", "*.bin filter=upper\n")
    lab.commit((plain := make(repo, "plain")).worktree, "model.bin", "stored\n")
    boxed.commit("work.py")
    land_all([plain, boxed.session], keep=True, reporter=(reporter := quiet()))
    assert "so model.bin arrived as stored" in reporter.take_notes()[-1]
    (repo / "model.bin").unlink()
    lab.git(repo, "restore", "model.bin")
    assert (repo / "model.bin").read_text() == "STORED\n"


def test_a_git_crypt_file_that_a_sandbox_committed_in_clear_neither_lands_nor_is_pushed(lab, repo):
    lab.program("claude", STAND_IN)
    lab.run("git-crypt", "init", cwd=repo)
    before = lab.commit(repo, ".gitattributes", "*.private filter=git-crypt diff=git-crypt\n")
    boxed = Boxed(lab, repo)
    boxed.commit("work.py")
    boxed.commit("keys.private")
    boxed.unwatched("git rm -q keys.private; git commit -qm 'Take it back'")
    for ready in (merge.ready, pull_requests.ready):
        with pytest.raises(CcmuxError, match=r"committed keys\.private in clear"):
            ready(boxed.session, quiet(), merge.Options())
    assert lab.git(repo, "rev-parse", "main") == before
    boxed.unwatched("git reset -q --hard HEAD~2")
    land(boxed.session)
    assert (repo / "work.py").exists()


def test_the_diff_has_the_sandboxs_notes(lab, boxed):
    boxed.unwatched("git switch -qc side")
    assert "the agent is on its own branch side" in lab.ccmux("diff", boxed.session.name).stderr


def test_prune_tells_a_sandboxs_commits_from_none(lab, repo, boxed):
    commit = boxed.commit("work.py")
    boxed.collect()
    lab.git(repo, "merge", "-q", commit)
    assert [outcome.action for outcome in prune.prune(config.load(), quiet())] == ["close"]


def test_emptying_deletes_a_sandboxs_home_but_not_its_conversations(lab, repo, boxed, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    commit = boxed.commit("work.py")
    boxed.unwatched(f"touch ~/cache {box.CLAUDE}/projects/kept")
    shut(boxed.session)
    empty_trash.discard(trash.get(boxed.session.id))
    collect_garbage(lab, repo)
    assert (boxed.session.files.claude / "projects/kept").exists()
    boxed.prepare(config.load(), bring_back().session)
    assert boxed.unwatched("test ! -e ~/cache; git status --porcelain; git rev-parse HEAD") == commit
