"""Requests of the real Claude Code, answered from the dashboard of an attached client and from the shell."""

import json
import re
import threading
import time

from ccmux.agents import details, requests, send, status
from contrib.scripted_api import API_KEY
from tests.support import agents
from tests.support.agents import MANUAL, press_until, reaches, shows
from tests.support.lab import asked, bash, put, wait_for, write


def question(words, *labels, multiple=False):
    options = [{"label": label, "description": f"It is {label.lower()}"} for label in labels]
    return {"question": words, "header": "Pick", "multiSelect": multiple, "options": options}


def ask(*questions):
    return {"tool": "AskUserQuestion", "input": {"questions": list(questions)}}


def write_plan(body):
    return write(re.search(r"/[\w/.-]+/plans/[\w-]+\.md", json.dumps(body))[0], "# The way\n\n* Use List<T>\n")


def request_of(lab, session, words):
    def found():
        request = details.row(session).request
        return request and words in request.summary and request

    return wait_for(found, lambda: f"{words}: {details.row(session)}\n{agents.screen(lab, session)}")


def heard(api):
    return json.dumps(asked(api)[-1]["messages"])


def dashboard(lab):
    terminal = agents.attach(lab)
    terminal.enter("ccmux")
    terminal.wait_for("Sessions ›")
    return terminal


def test_each_kind_of_request_is_answered_from_the_dashboard(lab, api, repo):
    lab.commit(repo, "a.py", "one\ntwo\n")
    tall = "touch first" + "\n" * 30 + "touch last"
    api.scripts["work"] = [
        bash("git tag one"),
        bash("git tag two"),
        bash("touch unwanted"),
        bash(tall),
        {"tool": "Read", "input": {"file_path": "a.py"}},
        {"tool": "Edit", "input": {"file_path": "a.py", "old_string": "two", "new_string": "three"}},
        ask(question("Which colour?", "Red", "Blue")),
        ask(question("Which days?", "Mon", "Tue", "Wed", multiple=True), question("Whose?", "Mine", "Yours")),
        "All **done**.",
    ]
    api.scripts["plan"] = [write_plan, {"tool": "ExitPlanMode", "input": {}}, write("b.py"), "ok"]
    session = agents.new(lab, "a", repo, *MANUAL, prompt="[[work]] go")
    terminal = dashboard(lab)
    terminal.wait_for("^a allows from now on: Bash(git tag *)")
    terminal.keys("C-a")
    terminal.wait_for("│touch unwanted")
    assert lab.git(repo, "tag").split() == ["one", "two"]
    assert not list(lab.home.glob("**/settings.local.json"))
    terminal.keys("C-k", "Use make.", "Enter")

    assert "touch last" not in terminal.wait_for("more lines: PgDn").rpartition("PgDn")[2]
    assert "Use make." in heard(api) and not (session.worktree / "unwanted").exists()
    terminal.keys("C-y")
    terminal.wait_for("There was more of it")
    while "more line" in (before := terminal.screen()):
        terminal.keys("NPage")
        wait_for(lambda: terminal.screen() != before)
    assert not (session.worktree / "first").exists()
    terminal.keys("C-y")

    assert "│-two" in terminal.wait_for("│+three")
    terminal.keys("C-y")
    terminal.wait_for("2. Blue: It is blue")
    assert (session.worktree / "a.py").read_text() == "one\nthree\n" and (session.worktree / "last").exists()
    terminal.keys("2")
    terminal.wait_for("Which days? (one or more)")
    assert r"\"Which colour?\"=\"Blue\"" in heard(api)

    planner = agents.new(lab, "b", repo, "--permission-mode", "plan", prompt="[[plan]] go")
    request_of(lab, planner, "The way")
    terminal.keys("1", "3", "Enter", "Ours, of course", "Enter")
    terminal.wait_for("• Use List<T>")  # it has moved on
    reaches(lab, session, "idle")
    assert "Mon, Wed" in heard(api) and "Ours, of course" in heard(api)
    terminal.keys("C-a")
    reaches(lab, planner, "idle")
    assert (planner.worktree / "b.py").exists()
    assert (lab.listed("a")["unread"], lab.listed("a")["last_message"]) == (True, "All **done**.")


def test_an_answer_reaches_only_the_request_that_was_seen(lab, api, repo):
    files = [put(lab.home / name) for name in ("left.txt", "right.txt")]
    reads = {"tools": [{"tool": "Read", "input": {"file_path": str(file)}} for file in files]}
    api.scripts["work"] = [bash("touch one"), bash("touch two"), bash("touch three"), reads, bash("touch four")]
    session = agents.new(lab, "a", repo, *MANUAL, prompt="[[work]] go")
    terminal = dashboard(lab)
    terminal.wait_for("│touch one")
    first = request_of(lab, session, "touch one")
    terminal.keys("C-k")
    terminal.wait_for("do instead?")
    press_until(lab, session, "Enter", lambda _: (session.worktree / "one").exists())
    second = request_of(lab, session, "touch two")
    terminal.enter("too late")
    terminal.wait_for("no longer open")
    assert "no longer open" in lab.refused("answer", "a", "allow", "--request", first.id)
    assert "an agent can't" in lab.refused("answer", "a", "allow", env={"CLAUDECODE": "1", "CCMUX_AGENT": "x"})
    assert "answer allow" in lab.refused("answer", "a", "2", code=2)
    assert lab.listed("a")["request"]["id"] == second.id and not (session.worktree / "two").exists()

    terminal.wait_for("│touch two")
    time.sleep(0.5)  # a key that follows a swap at once is refused
    terminal.keys("C-y", "C-y")
    third = request_of(lab, session, "touch three")
    terminal.wait_for("│touch three")
    assert (session.worktree / "two").exists() and not (session.worktree / "three").exists()
    racers = [lab.spawn("ccmux", "answer", "a", verb, "--request", third.id) for verb in ("allow", "deny")]
    codes = [racer.wait() for racer in racers]
    wait_for(lambda: len(requests.held(session.files)) == 2, lambda: agents.screen(lab, session))
    assert sorted(codes) == [0, 1] and (session.worktree / "three").exists() == (codes[0] == 0)

    shows(lab, session, "1 of 2")
    press_until(lab, session, "Enter", lambda shown: "1 of 2" not in shown)
    wait_for(lambda: len(requests.held(session.files)) == 1)
    assert f"Read({request_of(lab, session, '.txt').summary.split()[-1]})" in agents.screen(lab, session)
    lab.ccmux("answer", "a", "allow")
    request_of(lab, session, "touch four")
    press_until(lab, session, "Escape", lambda shown: "1. Yes" not in shown)
    reaches(lab, session, "idle")
    wait_for(lambda: not list(session.files.inbox.glob("*.request")))
    assert "asks nothing" in lab.refused("answer", "a", "allow") and "too late" not in heard(api)


def test_an_answer_to_a_parallel_call_that_is_already_running_is_refused(lab, api, repo):
    names = ("left.txt", "middle.txt", "right.txt")
    reads = [{"tool": "Read", "input": {"file_path": str(put(lab.home / name))}} for name in names]
    api.scripts["work"] = [{"tools": reads}, "ok"]
    slow = {"type": "command", "command": "until [ -e ~/go ]; do sleep 0.2; done"}
    put(lab.home / ".claude/settings.json", json.dumps({"hooks": {"PostToolUse": [{"hooks": [slow]}]}}))
    session = agents.new(lab, "a", repo, *MANUAL, prompt="[[work]] go")
    wait_for(lambda: len(requests.held(session.files)) == 3)
    ids = {one.shown.summary.rpartition("/")[2]: one.shown.id for one in requests.held(session.files)}

    def in_dialog(count):
        shows(lab, session, count)
        return ids.pop(re.search(r"(\w+\.txt)\)", agents.screen(lab, session))[1])

    allowed = in_dialog("1 of 3")
    press_until(lab, session, "Enter", lambda shown: "1 of 3" not in shown)
    in_view = in_dialog("2 of 3")
    wait_for(lambda: (listed := details.row(session).request) and listed.id == in_view)
    lab.ccmux("answer", "a", "allow", "--request", *ids.values())
    assert "no longer open" in lab.refused("answer", "a", "deny", "too late", "--request", allowed)
    assert lab.listed("a")["request"]["id"] == in_view
    lab.ccmux("answer", "a", "allow")
    put(lab.home / "go")
    reaches(lab, session, "idle")
    assert "too late" not in heard(api)


def test_the_guards_question_and_a_sandboxed_agents_request(lab, api, repo):
    api.scripts["guarded"] = [bash("touch marked"), "ok"]
    lab.configure(guard={"block": [{"name": "marks", "command": "touch marked"}], "rules": {"marks": "ask"}})
    guarded = agents.new(lab, "a", repo, "--dangerously-skip-permissions", prompt="[[guarded]] go")
    request = request_of(lab, guarded, "touch marked")
    assert request.reason.startswith("[marks] ") and request.options == ["allow", "deny"]
    assert f"The guard: {request.reason}" in lab.ccmux("peek", "a", "-n", "5").stdout
    lab.ccmux("answer", "a", "deny")
    assert lab.ccmux("wait", "a").stdout == "a: idle\n" and not (guarded.worktree / "marked").exists()

    api.scripts["boxed"] = [bash("touch made"), "ok"]
    boxed = agents.new(lab, "b", repo, *MANUAL, prompt="[[boxed]] go", sandboxed=True)
    request_of(lab, boxed, "touch made")
    (file,) = boxed.files.inbox.glob("*.request")
    original = file.read_bytes()
    with file.open("r+b") as changed:  # the inbox is the sandbox's to write
        changed.write(original.replace(b"touch made", b"echo hello"))
    assert "not given" in lab.refused("answer", "b", "allow")
    assert not (boxed.worktree / "made").exists()
    wait_for(lambda: (listed := details.row(boxed).request) and listed.kind == "other")
    assert "needs its window" in lab.refused("answer", "b", "allow")
    press_until(lab, boxed, "Escape", lambda shown: "1. Yes" not in shown)
    reaches(lab, boxed, "idle")
    send.send(boxed, "[[boxed]] again")
    request_of(lab, boxed, "touch made")
    lab.ccmux("answer", "b", "allow")
    assert lab.ccmux("wait", "b").stdout == "b: idle\n" and (boxed.worktree / "made").exists()


def test_a_subagents_request_is_left_to_the_window(lab, api, repo):
    task = {"description": "Help", "prompt": "[[inner]] go", "subagent_type": "general-purpose"}
    api.scripts.update(outer=[{"tool": "Agent", "input": task}, "Started."], inner=[bash("touch inner"), "ok"])
    session = agents.new(lab, "a", repo, *MANUAL, prompt="[[outer]] go")
    assert request_of(lab, session, "permission prompt").kind == "other"
    shows(lab, session, "touch inner")
    terminal = dashboard(lab)
    terminal.wait_for("Enter goes to the window")
    terminal.keys("Enter")
    wait_for(lambda: agents.window_in_view(lab) == "a", terminal.screen)


def test_a_long_reply_is_read_whole_and_masked_where_enter_is_rebound(lab, api, repo):
    keys = {"enter": "chat:newline", "ctrl+x shift+enter": "chat:submit"}
    put(lab.home / ".claude/keybindings.json", json.dumps({"bindings": [{"context": "Chat", "bindings": keys}]}))
    secret = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1zC3"
    reply = "\n\n".join([f"It begins with {secret}", *(f"Line {number}" for number in range(80))])
    api.scripts["long"] = [bash("sleep 2"), {"text": reply, "until": (gate := threading.Event())}]
    session = agents.new(lab, "long-one", repo, *MANUAL, "--allowedTools=Bash")
    send.send(session, "[[long]] go")
    wait_for(lambda: details.row(session).doing == "Bash sleep 2")
    gate.set()
    reaches(lab, session, "idle")
    shown = lab.ccmux("peek", "lo", "-n", "200").stdout
    assert shown.startswith("> [[long]] go\n\n● Bash sleep 2\n\nIt begins with ghp_…") and shown.endswith("Line 79\n")
    assert lab.ccmux("peek", "lo", "-n", "1").stdout == "Line 79\n"
    listed = lab.ccmux("list").stdout
    assert "unread" in listed and "It begins with" in listed and secret not in shown + listed

    terminal = dashboard(lab)
    assert secret not in terminal.wait_for("│It begins with")
    wait_for(lambda: not lab.listed("long-one")["unread"], terminal.screen)


def test_a_server_is_not_work_but_a_test_that_listens_is(lab, api, repo):
    def in_background(command):
        return [{"tool": "Bash", "input": {"command": command, "run_in_background": True}}, "It runs."]

    listen = "import os, socket, time\nheld = socket.create_server(('127.0.0.1', int(os.environ['CCMUX_PORT']) + 1))\n"
    lab.commit(repo, "test_it.py", f"{listen}open('up', 'w')\nwhile not os.path.exists('go'): time.sleep(0.1)")
    api.scripts["serve"] = in_background("python3 -m http.server --bind 127.0.0.1 $CCMUX_PORT")
    api.scripts["test"] = in_background("python3 test_it.py")
    session = agents.new(lab, "a", repo, *MANUAL, "--allowedTools=Bash", prompt="[[serve]] go")
    assert lab.json("wait", "a")[0]["serving"] == [session.port]
    assert f"localhost:{session.port} · It runs." in lab.ccmux("list").stdout

    send.send(session, "[[test]] go")
    wait_for((session.worktree / "up").exists)
    assert lab.ccmux("wait", "a", "--timeout", "3", check=False).returncode == 124
    assert lab.listed("a")["serving"] == []
    put(session.worktree / "go")
    assert lab.json("wait", "a")[0]["serving"] == [session.port]


def subscribe(lab):
    assert lab.env.pop("ANTHROPIC_API_KEY") == API_KEY
    lab.env["CLAUDE_CODE_OAUTH_TOKEN"] = "made-up"


def test_a_usage_limit_is_no_failure_and_one_notice_covers_all(lab, api, repo, monkeypatch):
    subscribe(lab)
    log, reset = lab.home / "notices", int(time.time()) + 3 * 86400
    lab.configure(notify={"command": f'echo "$CCMUX_STATUS $CCMUX_MESSAGE" >> {log}'})
    api.scripts["far"] = [{"limited_until": reset, "text": "back"}]
    api.scripts["near"] = [{"limited_until": (soon := int(time.time()) + 3600), "text": "back"}]
    sessions = [agents.new(lab, name, repo, *MANUAL, prompt="[[near]] go") for name in "ab"]
    assert [reaches(lab, session, "limited").resumes_at for session in sessions] == [soon, soon]
    assert lab.ccmux("wait", "a", "--timeout", "0.2", check=False).returncode == 124
    assert lab.ccmux("status").stdout == "2 limited\n"
    assert f"until {time.strftime('%H:%M', time.localtime(soon))}" in lab.ccmux("list").stdout
    wait_for(lambda: log.exists() and log.read_text().startswith("limited "))
    assert log.read_text().count("\n") == 1

    send.send(sessions[0], "[[far]] go")  # Claude Code shows a menu for this one
    wait_for(lambda: status.read(sessions[0]).resumes_at == reset, lambda: status.read(sessions[0]))
    assert lab.listed("a")["status"] == "limited"


def test_a_run_sleeps_through_a_usage_limit_with_its_clock_stopped(lab, api, repo):
    subscribe(lab)
    began = []

    def limited(_):
        began.append(time.time())
        return {"limited_until": int(began[0]) + 8, "text": "Back again."}

    api.scripts["job"] = [limited]
    lab.ccmux("auto", "r", "--prompt", "[[job]] go", "-d", cwd=repo)
    assert lab.wait_for_status("r", "limited")["resumes_at"] == int(began[0]) + 8
    (row,) = lab.json("wait", "r")
    counted = json.loads((lab.home / f".ccmux/sessions/{row['id']}/run.json").read_text())["seconds"]
    assert row["status"] == "done" and counted < time.time() - row["created"] - 5
