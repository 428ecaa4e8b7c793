"""What the next command makes of a step whose process died, and the checks that only a race can reach."""

import itertools
from unittest import mock

import pytest

from ccmux import trash
from ccmux.agents import stop
from ccmux.errors import CcmuxError
from ccmux.sessions import projects, store
from ccmux.sessions.lifecycle import Intent, Phase
from ccmux.system import locks
from ccmux.workflows import close, recover
from ccmux.worktrees import fast_forward, lineage, relocation
from tests.support import agents
from tests.support.finishing import half_made, killed_at, land, make, messy, phase, quiet, shut, state_of
from tests.support.lab import is_running, put

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def test_a_session_whose_launcher_has_reported_outlives_its_creator(lab, repo):
    session = agents.new(lab, "a", repo)
    agent = agents.launch(lab, session)["pid"]
    half_made(session)
    assert phase(session) is Phase.CREATING  # reading changes nothing
    assert [listed["name"] for listed in lab.json("list")] == ["a"]
    assert (phase(session), store.unfinished(), is_running(agent)) == (Phase.OPEN, [], True)
    assert session.worktree.is_dir()


def test_a_step_whose_process_lives_is_left_alone(lab, repo):
    closing, creating = store.begin(make(repo), Intent.CLOSE), half_made(make(repo, "b"))
    with locks.held(closing.files.lock), projects.locked(creating.git_dir):
        lab.ccmux("list")
    assert store.unfinished() == [closing, creating] and creating.worktree.is_dir()
    lab.ccmux("list")
    assert store.unfinished() == [] and not creating.worktree.exists()


def test_any_command_puts_back_the_worktree_of_a_killed_close(lab, repo):
    session = make(repo)
    messy(lab, session.worktree)
    before = state_of(lab, session.worktree)
    for step in itertools.count():
        assert killed_at(step, lambda: shut(session, force=True))
        if relocation.worktree(session).exists():
            break
        recover.everything(quiet())
    assert "+unstaged" in lab.ccmux("diff", "a").stdout
    assert (state_of(lab, session.worktree), trash.items(), store.unfinished()) == (before, [], [])


@pytest.mark.parametrize("has_moved", [True, False])
def test_a_killed_merge_is_on_record_only_if_the_target_moved(lab, repo, has_moved):
    session, advance = make(repo), fast_forward.advance
    lab.commit(session.worktree, "work.py")

    def die(*given):
        if has_moved:
            advance(*given)
        raise KeyboardInterrupt

    with mock.patch.object(fast_forward, "advance", die), pytest.raises(KeyboardInterrupt):
        land(session, how="squash")
    landing = lineage.last_landing(session)
    assert (landing and landing.commit) == (lab.git(repo, "rev-parse", "main") if has_moved else None)


def test_a_merge_never_drops_a_commit_that_reached_the_target_meanwhile(lab, repo):
    session, advance, theirs = make(repo), fast_forward.advance, []
    lab.commit(session.worktree, "work.py")
    lab.git(repo, "switch", "-q", "--detach")

    def overtaken(*given):
        theirs.append(lab.commit(repo, "theirs.py"))
        lab.git(repo, "branch", "-f", "main")
        advance(*given)

    with mock.patch.object(fast_forward, "advance", overtaken), pytest.raises(CcmuxError):
        land(session)
    assert (lab.git(repo, "rev-parse", "main"), phase(session)) == (theirs[0], Phase.OPEN)


def test_a_close_refuses_what_the_agent_wrote_as_it_ended(repo):
    session = make(repo)
    last_words = mock.patch.object(stop, "end_processes", lambda _: put(session.worktree / "last.py"))
    with last_words, pytest.raises(close.Unsaved, match=r"last\.py"):
        shut(session)
    assert phase(session) is Phase.OPEN and (session.worktree / "last.py").exists()


def test_close_and_merge_take_json(lab, repo):
    make(repo, "idle")
    commit = lab.commit(make(repo).worktree, "README.md", "ours\n")
    lab.commit(make(repo, "b").worktree, "README.md", "theirs\n")
    assert lab.json("merge", "a") == [{"name": "a", "result": "merged", "commit": commit}]
    assert lab.json("merge", "b", check=False) == [{"name": "b", "result": "conflict", "commit": None}]
    assert lab.json("merge", "idle", check=False) == [{"name": "idle", "result": "failed", "commit": None}]
    assert lab.json("close", "b")["status"] == "closed"
