"""One issue, one session: across repeats, limits, failures and kills."""

import contextlib
import json
import os
import pkgutil
import shutil
import signal
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ccmux import config, state
from ccmux.agents import status
from ccmux.server import deliveries, github, intake
from ccmux.server.current import Current, Loaded
from ccmux.server.dispatcher import Dispatcher
from ccmux.server.github import Issue
from ccmux.sessions import projects, store
from tests.support.lab import put, wait_for
from tests.support.server import (
    SECRET,
    TOKEN,
    UNSANDBOXED,
    Server,
    configure,
    head,
    payload,
    read_reply,
    runs,
    use_busy_claude,
    wait_for_runs,
)

KILL_ONCE_STORED = """
import os
from ccmux.server import deliveries
accept = deliveries.accept
deliveries.accept = lambda *args: (accept(*args), os.kill(os.getpid(), 9))
"""


@pytest.fixture(autouse=True)
def project(lab, repo):
    use_busy_claude(lab)
    configure(lab, repo)


def states():
    return [(each.name, each.state) for each in deliveries.everything()]


@pytest.fixture
def unsandboxed():
    """For `queue` and `start_runs`, which do the server's work in this process."""
    os.environ.update(UNSANDBOXED)


def queue(*args, **fields):
    loaded = Loaded()
    issue = github.read("issues", json.dumps(payload(*args, **fields)).encode(), loaded.settings.webhook)
    [receipt] = intake._accept(loaded, [issue])
    return receipt


def start_runs():
    dispatcher = Dispatcher(Current())
    while dispatcher.step():
        pass


def repeat_of(name):
    return 200, {"ok": True, "sessionName": name, "dedup": True}


def session_of(name):
    return next(session for session in store.sessions() if session.name == name)


def interrupt(lab, name):
    lab.tmux("send-keys", "-t", status.read(session_of(name)).window.id, "C-c")


def test_without_a_sandbox_nothing_starts(lab, repo):
    lab.program("bwrap", "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2\nexit 1\n")
    server = Server(lab, {"ANTHROPIC_API_KEY": "made-up", "CCMUX_WEBHOOK_ALLOW_UNSANDBOXED": "true"})
    code, reply = server.deliver(payload())
    assert code == 503 and "namespace" in reply["error"]
    assert server.deliver({}, "ping")[0] == 200
    server.stop()
    assert (lab.json("list", "-a"), states(), runs(lab)) == ([], [], [])
    assert lab.git(repo, "branch", "--format=%(refname:short)") == "main"


def test_the_escape_hatch_warns_and_the_run_gets_no_secret_of_the_servers(lab):
    server = Server(lab, UNSANDBOXED)
    server.wait_for_log("runs go UNSANDBOXED")
    server.queue()
    server.wait_for_log("issue-7 runs with NO SANDBOX")
    wait_for_runs(lab, 1)
    seen = (lab.root / "env-of-run").read_text() + lab.tmux("show-environment", "-g")
    assert "CCMUX_SESSION=issue-7" in seen and SECRET not in seen and TOKEN not in seen
    assert session_of("issue-7").sandboxed is False


def test_a_run_starts_from_the_default_branch_whatever_is_checked_out(lab, repo, unsandboxed):
    main = lab.git(repo, "rev-parse", "main")
    lab.git(repo, "switch", "-qc", "half-done")
    lab.commit(repo, "private.md")
    queue()
    start_runs()
    assert (lab.git(repo, "rev-parse", "ccmux/issue-7"), session_of("issue-7").target) == (main, "main")


def test_200_concurrent_copies_start_one_session(lab):
    server = Server(lab, UNSANDBOXED)
    bodies = [json.dumps(each).encode() for each in (payload(), payload(action="labeled", label="ccmux"))] * 100
    connections = [server.connect() for _ in bodies]
    for connection, body in zip(connections, bodies, strict=True):
        connection.sendall(head(body) + body[:-1])
    for connection in connections:
        connection.sendall(b"}")
    replies = [read_reply(connection) for connection in connections]
    for connection in connections:
        connection.close()
    assert replies.count(repeat_of("issue-7")) == 199
    assert (200, {"ok": True, "sessionName": "issue-7"}) in replies
    assert wait_for_runs(lab, 1) == ["app/issue-7"]

    server.stop()
    assert status.read(session_of("issue-7")).state == "working"
    server = Server(lab, UNSANDBOXED)
    assert server.deliver(payload()) == server.deliver(payload(repository=None)) == repeat_of("issue-7")
    assert server.call("close", {"name": "issue-7"})[0] == 200
    assert server.deliver(payload()) == repeat_of("issue-7")
    assert (states(), runs(lab)) == ([("issue-7", "started")], ["app/issue-7"])


@settings(max_examples=15)
@given(st.lists(st.lists(st.tuples(st.sampled_from(["a/app", "b/app"]), st.integers(1, 3)), max_size=4), max_size=4))
def test_however_they_are_batched_each_issue_has_one_name_of_its_own(repo, batches):
    shutil.rmtree(state.database().parent, ignore_errors=True)
    loaded, names = config.load(), {}
    app = projects.Project("app", repo, repo / ".git")
    for batch in batches:
        asked = [deliveries.Asked(Issue(*key, "Title", ""), app, True) for key in batch]
        for key, receipt in zip(batch, deliveries.accept(loaded, asked), strict=True):
            assert receipt.repeat == (key in names)
            assert names.setdefault(key, receipt.name) == receipt.name
    assert [session.name for session in store.sessions()] == list(names.values())
    assert len(set(names.values())) == len(names)


def test_issue_7_of_two_repositories_is_two_sessions(lab, repo, unsandboxed):
    configure(lab, repo, lab.make_repo("lib"))
    assert queue(repository="acme/app") == queue(repository="acme/lib") == ("issue-7", False)
    start_runs()
    assert sorted(wait_for_runs(lab, 2)) == ["app/issue-7", "lib/issue-7"]


def test_runs_take_turns_and_a_closed_one_loses_its_place(lab, repo):
    configure(lab, repo, webhook={"maxRunning": 1})
    server = Server(lab, UNSANDBOXED)
    for number in (1, 2, 3, 4):
        server.queue(number)
    wait_for_runs(lab, 1)
    server.wait_for_log("the queue waits: webhook.maxRunning is 1")
    assert [session["status"] for session in lab.json("list")] == ["working", "queued", "queued", "queued"]
    assert lab.git(repo, "branch", "--list", "ccmux/*", "--format=%(refname:short)") == "ccmux/issue-1"

    lab.ccmux("close", "issue-2")
    interrupt(lab, "issue-1")
    assert wait_for_runs(lab, 2) == ["app/issue-1", "app/issue-3"]
    assert server.queue(2) == "issue-2"

    lab.tmux("kill-server")
    assert wait_for_runs(lab, 3)[2:] == ["app/issue-4"]
    server.wait_for_log("started app:issue-4")
    assert server.statuses() == {"issue-1": "failed", "issue-3": "stopped", "issue-4": "working", "issue-2": "queued"}
    listed = [(each["number"], each["state"]) for each in lab.json("serve", "--deliveries")]
    assert listed == [(1, "started"), (2, "cancelled"), (3, "started"), (4, "started"), (2, "queued")]


def test_after_a_reboot_it_continues_the_runs_that_were_working_and_no_others(lab, repo):
    configure(lab, repo, webhook={"maxRunning": 3})
    server = Server(lab, UNSANDBOXED)
    working, killed, ended = (server.queue(number) for number in (1, 2, 3))
    wait_for_runs(lab, 3)
    server.wait_for_log("started app:", 3)
    interrupt(lab, ended)
    wait_for(lambda: server.statuses()[ended] == "failed")
    server.kill()
    lab.tmux("kill-server")
    wait_for(lambda: not lab.processes(), lab.processes)
    for file in (session_of(killed).files.status, session_of(killed).files.progress):
        os.utime(file, (time.time() - 3600,) * 2)

    booted = f"from ccmux.system import processes; processes.started_at = lambda pid: {time.time()}"
    server = Server(lab, UNSANDBOXED, booted)
    server.queue(4)
    server.wait_for_log("started app:issue-4")
    assert sorted(wait_for_runs(lab, 5)[3:]) == ["app/issue-1", "app/issue-4"]
    assert server.statuses() == {working: "working", killed: "stopped", ended: "failed", "issue-4": "working"}


def test_past_the_daily_cap_a_delivery_waits_for_the_next_day(lab, repo, unsandboxed, caplog):
    caplog.set_level("INFO")
    configure(lab, repo, webhook={"dailyCap": 1})
    queue(1)
    queue(2)
    for _ in range(2):  # a restart forgets nothing
        start_runs()
    assert states() == [("issue-1", "started"), ("issue-2", "queued")] and "webhook.dailyCap" in caplog.text
    with state.transaction("") as db:
        db.execute("UPDATE deliveries SET started_at = ? WHERE number = 1", [time.time() - 86400])
    start_runs()
    assert states() == [("issue-1", "started"), ("issue-2", "started")]


def test_a_taken_name_branch_or_folder_is_left_alone(lab, repo, unsandboxed):
    lab.git(repo, "branch", "ccmux/issue-1")
    lab.git(repo, "branch", "ccmux/issue-1-2/mine")
    mine = put(lab.home / "worktrees/app/issue-1-3/notes.md")
    assert (queue(1).name, queue(2).name) == ("issue-1-4", "issue-2")
    lab.git(repo, "branch", "ccmux/issue-2")
    start_runs()
    assert states() == [("issue-1-4", "started"), ("issue-2-2", "started")]
    assert queue(2) == ("issue-2-2", True)
    assert list(mine.parent.iterdir()) == [mine]


def test_a_start_that_failed_is_shown_and_can_be_redelivered(lab, repo):
    hook = put(repo / ".git/hooks/post-checkout", "#!/bin/sh\necho 'the disk is on fire' >&2\nexit 1\n")
    hook.chmod(0o755)
    server = Server(lab, UNSANDBOXED)
    server.queue()
    server.wait_for_log("acme/app#7 did not start")
    assert server.statuses() == {}
    shown = lab.ccmux("serve", "--deliveries").stdout
    assert "failed" in shown and "the disk is on fire" in shown
    hook.unlink()
    assert server.queue() == "issue-7"
    assert wait_for_runs(lab, 1) == ["app/issue-7"]


def test_what_was_accepted_waits_for_a_sandbox_that_has_gone(lab):
    server = Server(lab, UNSANDBOXED, KILL_ONCE_STORED)
    with pytest.raises(ConnectionError):
        server.deliver(payload())
    server.process.wait()
    server = Server(lab)
    server.wait_for_log("the queue waits")
    assert (server.statuses(), runs(lab)) == ({"issue-7": "queued"}, [])


def test_a_delivery_that_cannot_be_stored_is_not_acknowledged(lab):
    server = Server(lab, UNSANDBOXED)
    database = state.database()
    database.mkdir()
    code, reply = server.deliver(payload())
    assert code == 503 and "state.db" in reply["error"]
    database.rmdir()
    assert server.queue() == "issue-7"


@pytest.mark.parametrize(
    ("where", "after"),
    [
        ("sessions.store.Claim.save", True),
        ("server.deliveries.begin", False),
        ("server.deliveries.begin", True),
        ("worktrees.linked.check_out", False),
        ("worktrees.linked.check_out", True),
        ("agents.windows.open_window", True),
        ("workflows.create._fill_and_start", True),
        ("server.deliveries.settle", False),
        ("server.deliveries.settle", True),
    ],
)
def test_after_a_kill_at_any_step_the_delivery_runs_once(lab, repo, unsandboxed, monkeypatch, where, after):
    real = pkgutil.resolve_name(f"ccmux.{where}")

    def fatal(*args, **options):
        if after:
            real(*args, **options)
        os.kill(os.getpid(), signal.SIGKILL)

    if not (child := os.fork()):
        try:
            monkeypatch.setattr(f"ccmux.{where}", fatal)
            queue()
            start_runs()
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    was_stored = where != "sessions.store.Claim.save"  # that is inside the transaction, and so before the reply
    assert [session.name for session in store.sessions()] == [name for name, _ in states()] == ["issue-7"] * was_stored

    assert queue() == ("issue-7", was_stored)
    start_runs()
    assert states() == [("issue-7", "started")]
    wait_for_runs(lab, 1)
    assert queue() == ("issue-7", True)
    wait_for(lambda: status.read(session_of("issue-7")).state == "working")
    wait_for(lambda: lab.tmux("list-windows", "-a", "-F", "#W") == "issue-7", "one window")
    assert runs(lab) == ["app/issue-7"]
    assert lab.git(repo, "branch", "--list", "ccmux/*", "--format=%(refname:short)") == "ccmux/issue-7"


def test_a_kill_while_git_makes_a_worktree_that_its_hook_dirties(lab, repo):
    server = Server(lab, UNSANDBOXED)
    hook = put(repo / ".git/hooks/post-checkout", f'#!/bin/sh\ntouch built\nrm "$0"\nkill -9 {server.process.pid}\n')
    hook.chmod(0o755)
    with contextlib.suppress(ConnectionError):
        server.deliver(payload())
    assert server.process.wait(60) == -signal.SIGKILL
    Server(lab, UNSANDBOXED).wait_for_log("started app:issue-7")
    assert wait_for_runs(lab, 1) == ["app/issue-7"]
    assert (session_of("issue-7").worktree / "built").exists()


def test_the_window_opens_without_taking_the_focus(lab, unsandboxed):
    lab.tmux("new-session", "-d", "-s", "mine", "-n", "editor", "sleep 900")
    os.environ["TMUX"] = lab.tmux("display-message", "-p", "#{socket_path},#{pid},0")
    queue(title="#(touch ~/ran) #{pane_id};")
    start_runs()
    assert lab.tmux("list-windows", "-a", "-F", "#S #W #{window_active}") == "mine editor 1\nmine issue-7 0"
