"""From a prompt alone: names, the editor, attempts, --with-changes, --adopt and rename."""

import json
import shutil
from pathlib import Path

import pytest

from ccmux import config
from ccmux.errors import CcmuxError
from ccmux.reporter import Reporter
from ccmux.sessions import lookup, projects, store
from ccmux.workflows import create, rename
from tests.support import agents
from tests.support.finishing import make
from tests.support.lab import put, wait_for
from tests.support.terminal import Terminal


def test_a_prompt_alone_gets_a_name_that_is_unique_even_in_a_race(lab, repo):
    lab.git(repo, "branch", "ccmux/fix-flaky-login-test")
    racing = [lab.spawn("ccmux", "new", "Fix the flaky login test", "-d", "--json", cwd=repo) for _ in range(2)]
    made = [json.loads(process.communicate()[0]) for process in racing]
    assert sorted(one["name"] for one in made) == ["fix-flaky-login-test-2", "fix-flaky-login-test-3"]
    assert made[0]["group"] is None and lab.launch_of(made[0])["argv"][-1] == "Fix the flaky login test"
    assert lab.new("修复登录", repo)["name"] == "xiu-fu-deng-lu"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "needs a prompt or a name"),
        ([" "], "the name ' '"),
        (["fix it", "--prompt", "no"], "two prompts"),
        (["a", "-n", "0"], "not in the range"),
        (["a", "-n", "2", "--branch", "main"], "can't share one branch"),
        (["a", "--with-changes", "--base", "main"], "don't go together"),
        (["--adopt", "."], "not the main checkout"),
    ],
)
def test_what_can_never_work_is_bad_usage(lab, repo, arguments, message):
    assert message in lab.refused("new", *arguments, cwd=repo, code=2)
    assert not store.claimed()


def test_the_editor_gives_the_prompt_and_a_failure_keeps_it(lab, repo):
    lab.program("write", '#!/bin/sh\nprintf "# Speed up\\n\\nthe import\\n" > "$1"\n')
    terminal = Terminal(lab, cwd=repo)
    terminal.enter("EDITOR=write ccmux new -d --base nowhere")
    terminal.wait_for("has no branch")
    (kept,) = lab.home.glob(".ccmux/prompt-*")
    assert kept.name in terminal.screen() and "Speed up" in kept.read_text()
    terminal.enter("EDITOR=true ccmux new -d; EDITOR=write ccmux new -d")
    assert "the prompt is empty" in terminal.wait_for("Started speed-up-import")
    assert lab.launch_of(lab.listed("speed-up-import"))["argv"][-1] == "# Speed up\n\nthe import"
    assert list(lab.home.glob(".ccmux/prompt-*")) == [kept]


def test_it_says_where_it_starts_and_merges_and_that_the_base_is_stale(lab, repo):
    clone = lab.home / "clone"
    lab.git(lab.home, "clone", "-q", repo, clone)
    old, new = lab.git(repo, "rev-parse", "HEAD")[:7], lab.commit(repo, "teammate.txt")[:7]
    lab.git(clone, "fetch", "-q")
    said = lab.ccmux("new", "a", "-d", cwd=clone).stderr
    assert f"  from main ({old}), to merge into main; main is 1 commit behind origin/main\n" in said
    said = lab.ccmux("new", "b", "-d", "--base", "origin/main", cwd=clone).stderr
    assert f"  from origin/main ({new}), to merge into main\n" in said


def test_attempts_are_a_group_with_one_prompt_and_ports_of_their_own(lab, repo):
    made = lab.new("Speed up the import", repo, "-n", "3")
    assert [(one["name"], one["group"]) for one in made] == [(f"speed-up-import-{n}", "speed-up-import") for n in "123"]
    assert {lab.launch_of(one)["argv"][-1] for one in made} == {"Speed up the import"}
    assert len({one["port"] for one in made}) == len({one["conversation"] for one in made}) == 3
    first, *rest = lookup.group("app:speed-up-import")
    assert len(rest) == 2 and lookup.group("other") == []
    assert create.free_name(config.load(), projects.of(first), "speed-up-import", 2) == "speed-up-import-4"
    assert "group speed-up-import already exists" in lab.refused("new", "speed-up-import", "-n", "2", cwd=repo)
    assert [one["name"] for one in lab.new("solo", repo, "-n", "1")] == ["solo"]


def test_a_name_means_a_session_or_a_group_but_not_both(lab, repo):
    lab.new("try", repo, "-n", "2")
    agents.new(lab, "solo", repo)
    for arguments in (["new", "try"], ["rename", "solo", "try"], ["rename", "try-1", "try"]):
        assert "the group try already exists" in lab.refused(*arguments, cwd=repo)
    assert "the session solo already exists" in lab.refused("new", "solo", "-n", "2", cwd=repo)
    lab.ccmux("close", "try-2")
    assert lab.json("rename", "try-1", "try")["name"] == "try"


def test_attempts_are_all_or_nothing(lab, repo):
    put(repo / ".git/hooks/post-checkout", '#!/bin/sh\ncase $PWD in *-2) echo "no pnpm" >&2; exit 127; esac\n').chmod(
        0o755
    )
    said = lab.refused("new", "try", "-n", "3", cwd=repo)
    assert "the post-checkout hook failed with status 127\n  no pnpm" in said and "from main" not in said
    assert (
        not store.claimed()
        and not list(lab.home.glob("worktrees/*/*"))
        and not lab.git(repo, "branch", "-l", "ccmux/*")
    )
    assert not lab.tmux("list-windows", "-a", check=False) and not (lab.root / "launches").exists()


def test_with_changes_copies_the_work_of_the_checkout_that_we_stand_in(lab, repo):
    mine = lab.home / "mine"
    lab.git(repo, "worktree", "add", "-qb", "payments", mine)
    head = lab.commit(mine, "pay.py")
    put(mine / "pay.py", "staged\n")
    lab.git(mine, "add", "pay.py")
    put(mine / "pay.py", "and more\n")
    put(mine / "new/file.py")
    put(mine / ".env")
    (mine / "README.md").unlink()
    before = lab.git(mine, "status", "--porcelain")
    for made in lab.new("a", mine, "--with-changes", "-n", "2"):
        tree = Path(made["worktree"])
        assert (made["target"], lab.git(tree, "rev-parse", "HEAD")) == ("payments", head)
        assert lab.git(tree, "status", "--porcelain") == before and lab.git(tree, "diff") == lab.git(mine, "diff")
        assert not (tree / ".env").exists()
    assert lab.git(mine, "status", "--porcelain") == before and not lab.git(repo, "stash", "list")


def test_with_changes_stages_no_empty_file_for_one_that_is_only_intended(lab, repo):
    lab.git(repo, "add", "-N", put(repo / "new.py"))
    assert lab.git(make(repo, with_changes=True).worktree, "status", "--porcelain") == "?? new.py"


@pytest.fixture
def theirs(lab, repo):
    """A worktree as `claude --worktree` makes it, with work in it."""
    tree = repo / ".claude/worktrees/search"
    lab.git(repo, "worktree", "add", "-q", "--lock", "-b", "worktree-search", tree)
    lab.commit(tree, "done.py")
    put(tree / "draft.py")
    return tree


def test_a_failed_adoption_leaves_the_worktree(lab, repo, theirs):
    lab.program("tmux", "#!/bin/sh\nexit 1\n")
    assert "tmux" in lab.refused("new", "--adopt", theirs)
    assert lab.git(theirs, "status", "--porcelain") == "?? draft.py" and not store.claimed()
    lab.git(theirs, "switch", "-q", "--detach")
    assert "is on no branch" in lab.refused("new", "--adopt", theirs)


def test_adopting_takes_the_worktree_as_it_is(lab, repo, theirs):
    lab.configure(projects={"app": {"path": str(repo), "setup": "touch set-up"}})
    made = lab.json("new", "--adopt", theirs, "-d")
    assert made | {"name": "search", "branch": "worktree-search", "target": "main", "worktree": str(theirs)} == made
    lab.launch_of(made)
    assert lab.git(theirs, "status", "--porcelain") == "?? draft.py"
    assert "done.py" in lab.ccmux("diff", "search").stdout
    assert "already the worktree of search" in lab.refused("new", "again", "--adopt", theirs)


def test_rename_changes_the_name_the_window_the_branch_and_the_guards_view(lab, repo):
    session = agents.new(lab, "a", repo)
    made = lab.json("rename", "a", "feat/b")
    assert (made["name"], made["branch"], made["worktree"]) == ("feat/b", "ccmux/feat/b", str(session.worktree))
    assert lab.git(session.worktree, "branch", "--show-current") == "ccmux/feat/b"
    assert lab.tmux("list-windows", "-a", "-F", "#W") == "feat/b"
    assert json.loads(session.files.policy.read_text())["branch"] == "ccmux/feat/b"
    agents.launch(lab, session)
    agents.agent_process(session).kill()
    agents.shows(lab, session, "ccmux close feat/b")

    again = agents.new(lab, "a", repo)  # the old name is free, though its folder is not
    assert again.worktree.name == "a-2"
    assert "already exists" in lab.refused("rename", "a", "feat/b")
    put(session.worktree / "draft.py")
    lab.ccmux("close", "-f", "feat/b")
    lab.ccmux("reopen", "feat/b")
    assert Path(lab.listed("feat/b")["worktree"], "draft.py").exists()


def test_rename_keeps_a_branch_that_is_pushed_or_not_ours_and_takes_none_that_exists(lab, repo):
    lab.git(repo, "branch", "mine")
    lab.git(repo, "branch", "ccmux/taken")
    pushed, users = agents.new(lab, "a", repo), agents.new(lab, "b", repo, branch="mine")
    with pytest.raises(CcmuxError, match="ccmux/taken already exists"):
        rename.rename(pushed, "taken", Reporter())
    lab.git(repo, "update-ref", "refs/remotes/origin/ccmux/a", "HEAD")
    for session, why in ((pushed, "has been pushed"), (users, "did not name it")):
        now = rename.rename(session, f"{session.name}2", reporter := Reporter())
        assert (now.name, now.branch, now.intent) == (f"{session.name}2", session.branch, None)
        assert why in reporter.take_notes()[0]


def test_a_killed_rename_is_finished_by_the_next_command(lab, repo):
    agents.new(lab, "a", repo)
    git = shutil.which("git")
    lab.program("git", f'#!/bin/sh\ncase "$*" in *--move*) {git} "$@"; kill -KILL $PPID; exit; esac\nexec {git} "$@"\n')
    assert lab.ccmux("rename", "a", "b", check=False).returncode == -9
    assert lab.listed("b")["branch"] == "ccmux/b"
    wait_for(lambda: lab.tmux("list-windows", "-a", "-F", "#W") == "b")
