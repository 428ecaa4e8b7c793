import json

import pytest

from ccmux import config
from ccmux.errors import CcmuxError
from ccmux.history import conversations
from ccmux.paths import SessionFiles
from ccmux.reporter import Reporter
from ccmux.sessions import store
from ccmux.system import locks
from ccmux.workflows import conversation_changes, resume
from tests.support.history import Transcript, answer, titled, user
from tests.support.lab import wait_for
from tests.support.terminal import Terminal


def launch_in(lab, folder, count=1):
    wait_for(lambda: len(lab.launches({"worktree": str(folder)})) >= count, f"claude to start in {folder}")
    return lab.launches({"worktree": str(folder)})[-1]


def in_tmux(lab):
    """The environment of a pane."""
    lab.tmux("new-session", "-d", "-s", "work", "sleep", "900")
    socket, pane = lab.tmux("display", "-p", "#{socket_path} #{pane_id}").split()
    return {"TMUX": f"{socket},0,0", "TMUX_PANE": pane}


def test_outside_tmux_it_becomes_claude(lab, repo):
    transcript = Transcript(user("one"), cwd=repo)
    process = lab.spawn("ccmux", "resume", "one", "--fork")
    launch = launch_in(lab, repo)
    assert (launch["argv"], launch["pid"]) == (["--resume", transcript.id, "--fork-session"], process.pid)
    process.kill()
    process.communicate()


def test_inside_tmux_it_opens_a_window_with_the_callers_environment(lab):
    folder = lab.home / "a #{b} $c;"
    folder.mkdir()
    transcript = Transcript(user("one"), titled("#(touch x) {a}"), cwd=folder)
    lab.ccmux("resume", transcript.id, env=in_tmux(lab) | {"MINE": "1", "CCMUX_SESSION": "other"})
    launch = launch_in(lab, folder)
    assert launch["argv"] == ["--resume", transcript.id]
    assert launch["env"]["MINE"] == "1" and "CCMUX_SESSION" not in launch["env"]
    assert lab.tmux("display", "-p", "-t", "work:", "#{window_name}") == "#(touch x) {a}"

    transcript.mark_running(launch["pid"])
    lab.tmux("select-window", "-t", "work:0")
    assert "It is open in" in lab.ccmux("resume", transcript.id).stderr
    assert lab.tmux("display", "-p", "-t", "work:", "#{window_index} #{session_windows}") == "1 2"


def test_a_failure_stays_readable(lab, repo):
    lab.program("claude", "#!/bin/sh\necho no such thing; exit 3\n")
    lab.ccmux("resume", Transcript(user("one"), cwd=repo).id, env=in_tmux(lab))
    lab.wait_for_screen({"window": "work:1"}, "no such thing\n\nccmux: Claude Code exited with status 3")


def test_one_that_is_open_elsewhere_or_in_the_background(lab, repo):
    transcript = Transcript(user("one"), cwd=repo)
    entry = transcript.mark_running()
    assert f"process {entry.stem}" in lab.refused("resume", "one")
    transcript.mark_running(kind="bg")
    assert resume.resume(config.load(), transcript.indexed, Reporter()).launch.command[1:] == ["attach", transcript.id]


def test_one_whose_folder_is_gone(lab, repo):
    transcript = Transcript(user("one"), cwd="/gone")
    assert "--in FOLDER" in lab.refused("resume", "one")
    lab.ccmux("resume", "one", "--in", ".", cwd=repo, env=in_tmux(lab))
    assert launch_in(lab, repo)["argv"] == ["--resume", transcript.id]


def test_a_sessions_conversation_comes_back_in_the_session_under_its_guard(lab, repo):
    session = lab.new("fix", repo)
    worktree = session["worktree"]
    first = Transcript(user("first"), id=session["conversation"], cwd=worktree)
    second = Transcript(user("second"), cwd=worktree, ago=0)
    launch_in(lab, worktree)
    assert "open in the session fix" in lab.ccmux("resume", "first").stderr
    assert "is running" in lab.refused("history", "rm", "first", "-y")
    assert f"/resume {second.id}" in lab.refused("resume", "second")

    lab.tmux("kill-server")
    lab.wait_for_status("fix", "stopped")
    assert "Restored fix" in lab.ccmux("resume", "second").stderr
    arguments = launch_in(lab, worktree, 2)["argv"]
    assert arguments[-2:] == ["--resume", second.id] and "--settings" in arguments

    lab.ccmux("close", "fix")
    assert "Reopened fix" in lab.ccmux("resume", "first").stderr
    arguments = launch_in(lab, worktree, 3)["argv"]
    assert arguments[-2:] == ["--resume", first.id] and "--settings" in arguments

    lab.ccmux("resume", "first", "--fork")
    arguments = lab.launch_of(lab.listed("fix-fork"))["argv"]
    assert {"--settings", "--fork-session", first.id} <= set(arguments)


def test_a_sandboxs_conversation_never_leaves_it(lab, repo):
    lab.program("claude", '#!/bin/sh\n[ "$1" = --version ] && exec echo 2.1.358\nexec sleep 900\n')
    lab.new("box", repo, "--sandbox", env={"ANTHROPIC_API_KEY": "made-up"})
    (session,) = store.sessions()
    inside = Transcript(user("inside"), home=session.files.claude, cwd=repo).indexed
    outside = Transcript(user("outside"), cwd=repo).indexed
    orphan = Transcript(user("orphan"), home=SessionFiles.of("gone").claude, cwd=repo).indexed
    settings = config.load()
    for attempt in (
        lambda: resume.resume(settings, inside, Reporter(), folder=repo),
        lambda: resume.resume(settings, inside, Reporter(), folder=repo, copy=True),
        lambda: resume.resume(settings, orphan, Reporter()),
        lambda: resume.into_worktree(settings, orphan, "x", Reporter()),
        lambda: resume.resume(settings, outside, Reporter(), folder=session.worktree),
        lambda: resume.review(inside),
        lambda: resume.review(session.worktree),
    ):
        with pytest.raises(CcmuxError, match="sandbox"):
            attempt()
    assert locks.is_held(session.files.alive) and inside.key in conversations.running()
    with pytest.raises(CcmuxError, match="running"):
        conversation_changes.rename(inside, "x")
    lab.ccmux("resume", "inside", "--fork", env={"ANTHROPIC_API_KEY": "made-up"})
    assert lab.listed("box-fork")["sandboxed"]


def test_review(lab, repo):
    Transcript(user("one"), titled("T" * 50), cwd=repo)
    lab.ccmux("review", "ttt", "the", "tokens", env=in_tmux(lab))
    assert launch_in(lab, repo)["argv"] == ["-n", f"security-review {'T' * 40}", "/security-review the tokens"]
    assert resume.review(repo).launch.command[1:] == ["-n", "security-review app", "/security-review"]
    assert "not in a git work tree" in lab.refused("review", ".")


def test_browse(lab, repo):
    first = Transcript(user("Fix the [bold]login"), answer("It was the **cookie**."), cwd=repo, ago=1)
    Transcript(user("Write docs"), answer("The quokka is described."), user("thanks"), cwd="/gone")
    terminal = Terminal(lab, "tmux", "new-session", "-s", "work", "env PS1='$ ' bash --norc", size=(120, 40))
    terminal.wait_for("$")
    terminal.enter("ccmux browse")
    assert "Fix the [bold]login" in terminal.wait_for("It was the cookie.")
    terminal.keys("C-y")
    terminal.wait_for("Copied")
    assert lab.tmux("show-buffer") == first.id
    terminal.type("quokka")
    terminal.wait_for("assistant: The quokka")
    terminal.keys("C-r")
    terminal.wait_for("A new title")
    terminal.enter("Manual")
    terminal.wait_until_gone("A new title")
    terminal.wait_for("Manual")
    terminal.keys("Enter")
    terminal.wait_for("is gone (/gone)")
    terminal.keys("Escape")
    terminal.wait_until_gone("is gone")
    terminal.keys("C-x")
    terminal.wait_for("to the trash?")
    terminal.keys("y")
    terminal.wait_for("0/1")
    terminal.keys("C-u")
    terminal.wait_for("1/1")
    terminal.keys("Enter")
    assert launch_in(lab, repo)["argv"] == ["--resume", first.id]
    terminal.wait_until_gone("Conversations")
    assert lab.tmux("display", "-p", "-t", "work:", "#{window_name}") == "Fix the [bold]login"


def test_browse_forks_into_a_worktree(lab, repo):
    first = Transcript(user("Fix login"), cwd=repo)
    Transcript(user("Other"), ago=1)
    terminal = Terminal(lab, "ccmux", "browse", "login")
    terminal.wait_for("1/2")
    terminal.keys("C-f")
    terminal.wait_for("fix-login")
    terminal.keys("Enter")
    arguments = launch_in(lab, lab.home / "worktrees/app/fix-login")["argv"]
    assert {"--settings", "--fork-session", first.id} <= set(arguments)
    terminal.wait_for("[ccmux]")


def test_resume_with_no_name_lets_you_choose(lab, repo):
    first = Transcript(user("Fix login"), cwd=repo)
    terminal = Terminal(lab, "ccmux", "resume", "--fork")
    terminal.wait_for("Fix login")
    terminal.keys("Enter")
    assert launch_in(lab, repo)["argv"] == ["--resume", first.id, "--fork-session"]


def test_an_ambiguous_name_is_settled_on_a_terminal(lab):
    Transcript(user("fix one"), id="aaaa1111", ago=1)
    Transcript(user("fix two"), id="bbbb2222")
    assert "bbbb2222" in lab.refused("history", "show", "fix")
    terminal = Terminal(lab, "sh", "-c", "ccmux history show fix --brief; cat")
    terminal.wait_for("Which one?")
    terminal.keys("Down", "Enter")
    terminal.wait_for("ccmux resume bbbb2222")
    assert json.loads(lab.ccmux("history", "show", "fix t", "--json").stdout)[0]["id"] == "bbbb2222"
