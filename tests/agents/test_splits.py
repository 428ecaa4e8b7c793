"""A pane belongs to its window's session."""

import json

from ccmux.agents import status
from ccmux.sessions import store
from tests.support import agents
from tests.support.lab import put, wait_for
from tests.support.terminal import Terminal


def started(lab, name, repo):
    agents.launch(lab, session := agents.new(lab, name, repo))
    return session


def answer_of(lab, pane):
    """The folder and the port of the shell in a pane."""
    said = lab.root / f"said{pane}"
    lab.tmux("send-keys", "-t", pane, f'echo "$PWD|$CCMUX_PORT" > {said}', "Enter")
    return wait_for(lambda: said.exists() and said.read_text().strip())


def split(lab, session, *options):
    return lab.tmux("split-window", "-d", "-h", "-l", "12", "-PF", "#{pane_id}", "-t", agents.pane(session), *options)


def test_a_split_has_the_folder_and_the_port_of_its_window(lab):
    repo = lab.make_repo()
    lab.configure(worktreeBase=str(lab.home / "a, #{b} '$c\" ;"))
    put(lab.home / ".tmux.conf", "set -g base-index 1\nset-hook -g after-split-window 'set -g @mine ran'")
    started(lab, "auth", repo)
    docs = started(lab, "docs", repo)
    assert lab.tmux("list-windows", "-F", "#I #W #{session_path}") == f"1 auth {lab.home}\n2 docs {lab.home}"

    lab.tmux("select-window", "-t", agents.pane(docs))
    terminal = Terminal(lab, "tmux", "attach")
    terminal.wait_for("docs")
    terminal.keys("C-b", '"')
    by_key = wait_for(lambda: lab.tmux("list-panes", "-t", agents.pane(docs), "-F", "#{pane_id}").split()[1:])[0]
    assert answer_of(lab, by_key) == f"{docs.worktree}|{docs.port}"
    assert lab.tmux("show-options", "-gv", "@mine") == "ran"
    assert answer_of(lab, split(lab, docs, "-c", repo)) == f"{repo}|{docs.port}"

    pid = split(lab, docs, "-F", "#{pane_pid}", "sleep 600")  # a command is not run twice
    assert pid in lab.tmux("list-panes", "-a", "-F", "#{pane_pid}").split()
    plain = lab.tmux("new-window", "-dPF", "#{pane_id}")
    assert answer_of(lab, lab.tmux("split-window", "-dPF", "#{pane_id}", "-t", plain)) == f"{lab.home}|"


def test_a_change_asks_where_the_window_and_the_folder_disagree(lab, repo):
    auth, docs = started(lab, "auth", repo), started(lab, "docs", repo)
    window = status.read(docs).window
    there = {"cwd": auth.worktree, "env": {"TMUX": f"{window.socket},0,0", "TMUX_PANE": window.pane}}
    for command in (["close"], ["guard", "allow", "--rule", "hard-reset"]):
        assert "window of app:docs, but the worktree of app:auth" in lab.refused(*command, code=2, **there)
    assert lab.ccmux("diff", **there).stdout == ""

    pane = lab.tmux("split-window", "-dPF", "#{pane_id}", "-t", window.pane, "-c", auth.worktree, "ccmux close")
    wait_for(lambda: "Go on with auth?" in lab.tmux("capture-pane", "-pJt", pane))
    lab.tmux("send-keys", "-t", pane, "y", "Enter")
    wait_for(lambda: [session.name for session in store.opened()] == ["docs"])


def test_several_are_closed_with_our_own_last_and_a_refusal_holds_up_no_other(lab, repo):
    ours, dirty, _, _ = (started(lab, name, repo) for name in ("ours", "dirty", "other", "alone"))
    put(dirty.worktree / "work.txt")
    assert "no session typo" in lab.refused("close", "other", "typo") and len(store.opened()) == 4

    done = lab.ccmux("close", "ours", "dirty", "other", "other", "--json", cwd=ours.worktree, check=False)
    assert [(one["name"], one["status"]) for one in json.loads(done.stdout)] == [
        ("other", "closed"),
        ("ours", "closed"),
    ]
    assert done.returncode == 1 and "close -f dirty" in done.stderr and done.stderr.endswith("not closed: dirty\n")
    assert lab.json("close", "alone")["status"] == "closed"
