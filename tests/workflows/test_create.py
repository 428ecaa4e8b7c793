import json
import os
import shutil
import signal
from pathlib import Path

import psutil
import pytest

from ccmux.sessions import store
from tests.support.lab import Lab, put, wait_for
from tests.support.terminal import Terminal


def traces(lab, repo):
    """All that a creation leaves behind."""
    return {
        "branches": lab.git(repo, "branch", "--list", "ccmux/*"),
        "worktrees": list(repo.glob(".git/worktrees/*")),
        "folders": list(lab.home.glob("worktrees/*/*")),
        "files": list(lab.home.glob(".ccmux/sessions/*")),
        "windows": lab.tmux("list-windows", "-a", check=False),
        "records": store.sessions(closed=True) + store.unfinished(),
    }


def test_new_needs_no_configuration(lab, repo):
    session = lab.new("fix-login", repo, "--prompt", "Fix it", "--", "--model", "sonnet")
    worktree = lab.home / "worktrees/app/fix-login"
    expected = {"name": "fix-login", "project": "app", "branch": "ccmux/fix-login", "worktree": str(worktree)}
    assert session | expected | {"target": "main", "sandboxed": False} == session
    assert lab.tmux("list-windows", "-a", "-F", "#S #{window_id} #W") == f"ccmux {session['window']} fix-login"
    argv = lab.launch_of(session)["argv"]
    assert argv[:2] == ["--model", "sonnet"]
    assert argv[-4:] == ["--session-id", session["conversation"], "--", "Fix it"]
    assert lab.git(worktree, "status", "--porcelain", "--ignored", "--branch") == "## ccmux/fix-login"
    assert (lab.home / ".ccmux").stat().st_mode & 0o777 == 0o700
    assert not (lab.home / ".claude").exists()


def test_outside_tmux_it_attaches_and_inside_it_opens_a_window_there(lab, repo):
    terminal = Terminal(lab, cwd=repo)
    terminal.enter("ccmux new first")
    terminal.wait_for("[ccmux]")
    lab.tmux("new-session", "-d", "-s", "mine", "-c", repo, "bash", "--norc")
    lab.tmux("switch-client", "-t", "=mine")
    terminal.enter("ccmux new quiet -d && ccmux new second")
    wait_for(lambda: lab.tmux("display", "-p", "-t", "=mine:", "#W") == "second", terminal.screen)
    assert lab.tmux("list-windows", "-t", "=mine", "-F", "#W").split()[1:] == ["quiet", "second"]
    terminal.keys("C-b", "d")
    terminal.wait_for("detached")
    terminal.enter("ccmux attach quiet")
    wait_for(lambda: lab.tmux("list-clients", "-F", "#S #W") == "mine quiet", terminal.screen)


def test_the_agent_gets_the_callers_environment_and_no_secret_is_left_about(lab, repo):
    lab.tmux("new-session", "-d", "-s", "ccmux", env={"OLD": "from the server"})
    secret = "hunter" + "2-secret"
    caller = {"TOKEN": secret, "BIG": "x" * 100_000, "GIT_DIR": "/nowhere", "CLAUDECODE": "1", "CLAUDE_PID": "7"}
    session = json.loads(lab.run("ccmux", "new", "a", "-d", "--json", cwd=repo, env=caller).stdout)
    env = lab.launch_of(session)["env"]
    assert (env["TOKEN"], env["BIG"]) == (secret, caller["BIG"])
    assert not {"OLD", "GIT_DIR", "CLAUDECODE", "CLAUDE_PID"} & set(env)
    assert (env["CCMUX_SESSION"], env["CCMUX_WORKTREE"]) == ("a", session["worktree"])
    assert env["TMUX_PANE"] == lab.tmux("display", "-p", "-t", session["window"], "#{pane_id}")
    assert not [line for line in lab.command_lines().values() if secret in line]
    assert not [file for file in lab.home.rglob("*") if file.is_file() and secret.encode() in file.read_bytes()]


def test_eight_at_once_from_a_remote_branch_get_their_own_ports(lab, repo):
    clone = lab.home / "clone"
    lab.git(lab.home, "clone", "-q", repo, clone)
    names = [f"s{number}" for number in range(8)] + ["s0"]
    running = [lab.spawn("ccmux", "new", name, "-d", "--base", "origin/main", cwd=clone) for name in names]
    errors = [process.communicate()[1] for process in running]
    assert sorted(process.returncode for process in running) == [0] * 8 + [1], errors
    assert sum("already exists" in error for error in errors) == 1
    sessions = lab.json("list")
    ports = sorted(int(lab.launch_of(session)["env"]["CCMUX_PORT"]) for session in sessions)
    assert len(ports) == 8 and min(map(int.__sub__, ports[1:], ports)) >= 10
    assert {session["target"] for session in sessions} == {"main"}


def test_the_same_name_in_two_repositories_that_are_called_alike(lab):
    first, second = lab.make_repo("work/app"), lab.make_repo("play/app")
    one, other = lab.new("fix", first), lab.new("fix", second)
    assert one["worktree"] != other["worktree"]
    assert f"{other['project']}:fix or app:fix" in lab.refused("close", "fix", code=2)
    lab.ccmux("close", "fix", cwd=second)
    assert [session["worktree"] for session in lab.json("list")] == [one["worktree"]]
    assert lab.tmux("list-windows", "-a", "-F", "#{window_id}") == one["window"]
    lab.ccmux("close", "app:fix", cwd=second)
    assert lab.json("list") == []


def test_names_that_tmux_would_misread_reach_the_right_window(lab):
    repo = lab.make_repo("a.b")
    sessions = {name: lab.new(name, repo) for name in ("api-v2", "api", "v1.2", "feat/x")}
    for name in ("api", "v1.2", "feat/x"):
        lab.ccmux("close", name)
        del sessions[name]
        assert lab.tmux("list-windows", "-a", "-F", "#{window_id}").split() == [s["window"] for s in sessions.values()]
    assert [path.name for path in lab.home.glob("worktrees/a.b/*")] == ["api-v2"]


def test_a_home_and_a_repository_with_awkward_paths():
    with Lab(home="my home #{pid} $x;") as lab:
        session = lab.new("a", lab.make_repo("the 'app' #(id) ü;"))
        argv = lab.launch_of(session)["argv"]
        hook = json.loads(Path(argv[argv.index("--settings") + 1]).read_text())["hooks"]["PreToolUse"][0]["hooks"][0]
        call = {"cwd": session["worktree"], "tool_name": "Write", "tool_input": {"file_path": "x", "content": ""}}
        assert lab.run(hook["command"], *hook["args"], input=json.dumps(call)).stdout == ""
        lab.ccmux("close", "a")


def test_from_inside_a_session_it_starts_from_the_main_checkouts_branch(lab):
    repo = lab.make_repo(branch="develop")
    first = lab.new("first", repo)
    lab.commit(first["worktree"], "src/x.py")
    second = lab.new("second", Path(first["worktree"], "src"))
    assert (second["project"], second["target"]) == ("app", "develop")
    assert lab.git(second["worktree"], "rev-parse", "HEAD") == lab.git(repo, "rev-parse", "develop")


@pytest.mark.parametrize("place", ["app.git", "app/.bare"])
def test_a_bare_repository_whose_head_names_a_missing_branch(lab, place):
    source, bare = lab.make_repo("source", branch="develop"), lab.home / place
    lab.git(lab.home, "init", "-q", "--bare", "-b", "main", bare)
    lab.git(source, "push", "-q", bare, "develop")
    lab.git(bare, "worktree", "add", "-q", lab.home / "develop", "develop")
    session = lab.new("a", lab.home / "develop")
    assert (session["project"], session["target"]) == ("app", "develop")
    assert lab.new("b", bare)["project"] == "app"


def test_an_existing_branch_local_or_remote(lab, repo):
    lab.git(repo, "branch", "theirs")
    clone = lab.home / "clone"
    lab.git(lab.home, "clone", "-q", repo, clone)
    assert lab.new("a", repo, "--branch", "theirs")["branch"] == "theirs"
    session = lab.new("b", clone, "--branch", "theirs")
    assert lab.git(session["worktree"], "rev-parse", "--abbrev-ref", "@{upstream}") == "origin/theirs"
    assert "already" in lab.refused("new", "c", "--branch", "main", cwd=repo)
    assert lab.git(repo, "branch", "--show-current") == "main"


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["x..y"], 2, "try: x-y"),
        (["a", "--base", "mian"], 1, "did you mean main?"),
        (["a", "--base=--force"], 1, "no branch, tag or commit --force"),
        (["a", "--branch", "nope"], 1, "has no branch nope"),
        (["a", "-p", "nope"], 1, "no project nope"),
        (["a", "--", "--bare"], 2, "switch the guard off"),
        (["a", "stray"], 2, "unexpected extra argument"),
        (["a", "--prompt-file", "-"], 2, "is empty"),
    ],
)
def test_bad_input_changes_nothing(lab, repo, arguments, code, message):
    assert message in lab.refused("new", *arguments, cwd=repo, code=code)
    assert not any(traces(lab, repo).values())


def test_what_is_in_the_way_is_left_alone(lab, repo):
    mine = put(lab.home / "worktrees/app/a/notes.txt")
    lab.git(repo, "branch", "ccmux/b")
    assert "already exists" in lab.refused("new", "a", cwd=repo)
    assert "--branch ccmux/b" in lab.refused("new", "b", cwd=repo)
    assert "beside ccmux/b" in lab.refused("new", "b/c", cwd=repo)
    assert mine.exists() and lab.git(repo, "branch", "--list", "ccmux/*") == "ccmux/b"


def test_outside_a_repository_or_before_its_first_commit(lab):
    assert "not in a git repository" in lab.refused("new", "a")
    lab.git(lab.home, "init", "-q", "empty")
    assert "no commit to start from" in lab.refused("new", "a", cwd=lab.home / "empty")


@pytest.mark.parametrize("missing", ["tmux", "git", "claude"])
def test_a_missing_tool_is_named(lab, repo, missing):
    for tool in {"tmux", "git", "claude"} - {missing}:
        (lab.tmp / tool).symlink_to(shutil.which(tool))
    message = lab.run(lab.bin / "ccmux", "new", "a", cwd=repo, env={"PATH": str(lab.tmp)}, check=False).stderr
    assert missing in message and "not installed" in message and "Traceback" not in message
    assert not any(traces(lab, repo).values())


# What happens, at which point of the creation, in place of the real command or straight after it.
STEPS = {
    "before the worktree": ("git", "worktree add", "{act}; exit 1"),
    "half way through the checkout": (
        "git",
        "reset --hard",
        '{real} "$@"; rm "$HOME"/code/app/.git/worktrees/a/index "$2"/README.md; {act}; exit 1',
    ),
    "while copying": ("git", "check-ignore", "{act}; exit 1"),
    "before the window": ("tmux", "new-", "{act}; exit 1"),
    "after the window": ("tmux", "new-session", '{real} "$@" >/dev/null; {act}; exit 1'),
}


def sabotage(lab, step, act):
    tool, trigger, script = STEPS[step]
    real = shutil.which(tool)
    lab.program(
        tool, f'#!/bin/sh\ncase "$*" in *"{trigger}"*) {script.format(real=real, act=act)};; esac\nexec {real} "$@"\n'
    )
    return lab.bin / tool


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("how", ["INT", "KILL"])
def test_an_interrupted_creation_does_not_block_the_next(lab, repo, step, how):
    put(repo / ".env")
    lab.commit(repo, ".worktreeinclude", ".env\n")
    wrapper = sabotage(lab, step, f"kill -{how} $PPID")
    code = lab.ccmux("new", "a", "-d", cwd=repo, check=False).returncode
    wrapper.unlink()
    assert code == (130 if how == "INT" else -signal.SIGKILL)
    wait_for(lambda: not lab.processes(), lambda: lab.processes())
    assert lab.json("list", "-a") == []
    if how == "INT":
        assert not any(traces(lab, repo).values())
    session = lab.new("a", repo)
    assert Path(session["worktree"], "README.md").exists()
    assert len(traces(lab, repo)["files"]) == 1


def test_a_failing_checkout_hook_is_shown_and_undone(lab, repo):
    put(repo / ".git/hooks/post-checkout", "#!/bin/sh\necho no way >&2; exit 1\n").chmod(0o755)
    assert "no way" in lab.refused("new", "a", cwd=repo)
    assert not any(traces(lab, repo).values())


def test_work_done_in_the_worktree_of_a_killed_creation_is_kept(lab, repo):
    wrapper = sabotage(lab, "before the window", "kill -KILL $PPID")
    lab.ccmux("new", "a", "-d", cwd=repo, check=False)
    wrapper.unlink()
    work = put(lab.home / "worktrees/app/a/work.txt")
    assert "already exists" in lab.refused("new", "a", cwd=repo)
    assert work.exists() and lab.listed("a")["status"] == "stopped"


def test_worktrees_inside_the_project_stay_out_of_its_status(lab, repo):
    lab.new("a", repo, env={"CCMUX_WORKTREE_BASE": ".trees"})
    lab.configure(worktreeBase=".trees")
    lab.new("b", repo / ".trees/app/a")
    assert (repo / ".trees/app/a/README.md").exists() and (repo / ".trees/app/b/README.md").exists()
    assert lab.git(repo, "status", "--porcelain") == ""


def test_when_claude_exits_at_once_the_reason_stays_readable(lab, repo):
    lab.program("claude", "#!/bin/sh\necho 'no licence here'; exit 3\n")
    session = lab.new("a", repo)
    lab.wait_for_screen(session, "exited with status 3")
    assert "no licence here" in lab.screen(session)
    assert lab.listed("a")["status"] == "failed"


def test_setup_runs_in_view_before_the_agent_and_the_panes(lab, repo):
    panes = [{"command": 'echo "$TOKEN $CCMUX_PORT" >> .env', "split": "below"}, {}]
    setup = ['echo "port $CCMUX_PORT"', "test -e $HOME/ready && echo set up > .env"]
    lab.configure(projects={"app": {"path": str(repo), "setup": setup, "panes": panes}})
    session = lab.new("a", repo, "--prompt", "go on", env={"TOKEN": "t"})
    lab.wait_for_screen(session, "Press Enter to try again")
    assert f"port {session['port']}" in lab.screen(session)
    assert lab.listed("a")["status"] == "failed" and not lab.launches(session)

    put(lab.home / "ready")
    lab.tmux("send-keys", "-t", session["window"], "Enter")
    assert lab.launch_of(session)["argv"][-1] == "go on"
    wait_for(lambda: Path(session["worktree"], ".env").read_text() == f"set up\nt {session['port']}\n")
    pids = lab.tmux("list-panes", "-t", session["window"], "-F", "#{pane_pid}").split()
    assert len(pids) == 3
    wait_for(lambda: psutil.Process(int(pids[1])).cwd() == session["worktree"])


def test_a_prompt_file_as_people_save_it(lab, repo):
    file = lab.home / "prompt.txt"
    file.write_bytes("\ufeff\r\nfirst ü\r\n\r\nsecond\r\n\r\n".encode())
    session = lab.new("a", repo, "--prompt-file", file)
    assert lab.launch_of(session)["argv"][-1] == "first ü\n\nsecond"
    assert lab.launch_of(lab.new("b", repo, "--prompt", "--"))["argv"][-2:] == ["--", "--"]


def test_worktreeinclude_copies_ignored_files_and_follows_nothing_outside(lab):
    repo = lab.make_repo(ignore=".env*\nlocal/\nlinked\n")
    outside = put(lab.home / "outside/key")
    put(repo / ".env", "A=1\n").chmod(0o600)
    for name in (".env.skip", "local/deep/:(x) *.json", "untracked.txt"):
        put(repo / name)
    (repo / ".env.out").symlink_to(outside)
    (repo / ".env.in").symlink_to(repo / ".env")
    (repo / "linked").symlink_to(outside.parent)
    patterns = (
        "\ufeff.env*\r\n\r\n# note\r\n!.env.skip\r\nlocal/\r\nuntracked.txt\r\nlinked/key\r\n../../outside/key\r\n"
    )
    (repo / ".worktreeinclude").write_bytes(patterns.encode())

    notes = lab.ccmux("new", "a", "-d", cwd=repo).stderr
    worktree = lab.home / "worktrees/app/a"
    copied = {str(path.relative_to(worktree)) for path in worktree.rglob("*") if not path.is_dir()}
    assert copied - {".git", ".gitignore", "README.md"} == {".env", ".env.in", "local/deep/:(x) *.json"}
    assert (worktree / ".env").stat().st_mode & 0o777 == 0o600
    assert os.readlink(worktree / ".env.in") == ".env"
    assert ".env.out" in notes and "untracked.txt" in notes
    assert lab.git(worktree, "status", "--porcelain") == ""


def test_a_signal_that_reaches_only_ccmux_stops_git_before_the_rollback(lab, repo):
    put(repo / ".git/hooks/post-checkout", '#!/bin/sh\ntouch "$HOME/reached"; sleep 900\n').chmod(0o755)
    creating = lab.spawn("ccmux", "new", "a", "-d", cwd=repo)
    wait_for((lab.home / "reached").exists)
    wait_for(lambda: "sleep" in lab.process_names())
    creating.terminate()
    assert creating.wait() == 128 + signal.SIGTERM
    wait_for(lambda: not lab.processes(), lambda: lab.processes())
    assert not any(traces(lab, repo).values())


def test_the_commits_of_a_deleted_worktree_in_the_same_place_stay_reachable(lab, repo):
    place = lab.home / "worktrees/app/a"
    lab.git(repo, "worktree", "add", "-q", "--detach", place)
    commit = lab.commit(place, "work.py")
    shutil.rmtree(place)
    assert "git worktree prune" in lab.refused("new", "a", cwd=repo)
    assert commit in lab.git(repo, "rev-list", "--all")


def test_from_a_folder_that_has_been_removed(lab, repo):
    lab.ccmux("init", "shop", cwd=repo)
    from_nowhere = ("sh", "-c", 'mkdir gone && cd gone && rmdir ../gone && exec ccmux new a -d "$@"', "sh")
    assert "no longer exists" in lab.run(*from_nowhere, check=False).stderr
    lab.run(*from_nowhere, "-p", "shop")
    assert lab.listed("a")["project"] == "shop"
