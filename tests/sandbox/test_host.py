"""To its caller, the wrapper is the command itself."""

import signal

import psutil

from tests.support.lab import is_running, wait_for
from tests.support.terminal import Terminal


def test_streams_and_exit_status_pass_through(boxed):
    done = boxed.run("tr a b; echo err >&2; exit 7", input="a" * 300_000, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (7, "b" * 300_000, "err\n")
    assert boxed.run("kill -KILL $$", check=False).returncode == -signal.SIGKILL


def test_a_signal_reaches_the_command_and_its_last_commit_arrives(lab, boxed):
    for name in ("INT", "TERM", "HUP", "WINCH"):
        script = f"trap 'git commit -q --allow-empty -m {name}; exit 3' {name}; sleep 900 & echo ready; wait"
        wrapper = lab.spawn(*boxed.command(script))
        wrapper.stdout.readline()
        wrapper.send_signal(signal.Signals[f"SIG{name}"])
        assert wrapper.communicate(timeout=60) == ("", "")
        assert wrapper.returncode == 3
        assert lab.git(boxed.worktree, "log", "-1", "--format=%s") == name


def test_a_command_that_ignores_the_request_to_end_is_killed_with_its_daemons(lab, boxed):
    wrapper = lab.spawn(*boxed.command("trap '' TERM; setsid sleep 900 & echo ready; sleep 900"))
    wrapper.stdout.readline()
    inside = psutil.Process(wrapper.pid).children(recursive=True)
    wrapper.terminate()
    wrapper.communicate(timeout=60)
    assert wrapper.returncode == -signal.SIGKILL
    wait_for(lambda: not any(is_running(process.pid) for process in inside))
    assert not list(boxed.session.files.sandbox.glob("proxy*"))


def test_the_command_gets_a_terminal_of_its_own(lab, boxed):
    inner = "trap 'stty size' WINCH; trap 'echo interrupted; exit' INT; echo ready\n"
    inner += "read word < /dev/tty; echo got $word\n"
    inner += "stat -Lc 'inner %t:%T' /proc/self/fd/0; while sleep 0.05; do :; done"
    outer = """trap : INT; stat -Lc 'outer %t:%T' /proc/self/fd/0; was=$(stty -g); "$@"
        [ $was = $(stty -g) ] && echo restored; cat"""
    terminal = Terminal(lab, "sh", "-c", outer, "sh", *boxed.command(inner))
    terminal.wait_for("ready")  # the echo of an earlier key would run into the first line
    terminal.enter("hello")
    terminal.wait_for("got hello")
    words = terminal.wait_for("inner ").split()
    assert words[words.index("outer") + 1] != words[words.index("inner") + 1]
    terminal.keys("C-d")
    terminal.resize(101, 33)
    terminal.wait_for("33 101")
    terminal.keys("C-c")
    assert "interrupted" in terminal.wait_for("restored")


def test_the_agent_does_not_start_without_a_credential(boxed):
    done = boxed.run("touch ran", "agent", check=False)
    assert done.returncode == 126 and "no credential" in done.stderr
    assert not (boxed.worktree / "ran").exists()
