import contextlib
import json
from unittest import mock

import pytest

from ccmux.agents import conversations, costs, start
from ccmux.history import database, index, reading
from ccmux.system import locks
from tests.support import agents
from tests.support.history import SECRET, Transcript, answer, call, user
from tests.support.lab import wait_for


@pytest.fixture
def session(lab, repo):
    with mock.patch.object(start, "window", lambda _: contextlib.nullcontext(lambda *_: None)):  # costs need no agent
        return agents.new(lab, "fix", repo)


def test_list_shows_each_session_today_and_the_budget(lab, session):
    own = Transcript(answer(usage={"output_tokens": 40_000}), id=session.first_conversation, ago=0)
    Transcript(answer(usage={"output_tokens": 80_000}), cwd=session.worktree / "src", ago=-1)
    Transcript(answer(), cwd=session.worktree, ago=3 * 86400)  # of an earlier session in the same place
    Transcript(answer(usage={"output_tokens": 160_000}), ago=0)
    lab.configure(cost={"budgetUSD": 7.5})
    done = lab.ccmux("list")
    assert "$3.00" in done.stdout and "$7.00" in done.stderr and "budget" not in done.stderr
    own.append(answer(usage={"output_tokens": 40_000}))
    done = lab.ccmux("list", "--json")
    assert json.loads(done.stdout)[0]["usd"] == pytest.approx(4)
    assert "$8.00 is over the daily budget of $7.50" in done.stderr
    assert {row["session"]: row["usd"] for row in lab.json("cost", "--by", "session")["rows"]}["app:fix"] == 4
    lab.configure(cost={"enabled": False})
    done = lab.ccmux("list")
    assert "$" not in done.stdout + done.stderr


def test_it_waits_for_no_lock_and_no_large_scan(lab, session, monkeypatch):
    own = Transcript(answer(), id=session.first_conversation, ago=0)
    index.update()
    own.append(answer())
    with locks.held(database.lock()):
        spent = costs.at_once([session])
    assert (spent.sessions[session.id].usd, spent.current) == (0.025, False)
    monkeypatch.setattr(index, "_SMALL", 10)
    assert not costs.at_once([session]).current
    wait_for(lambda: index.read_as_it_is(lambda db: db.execute("SELECT sum(usd) FROM spending").fetchone()[0]) == 0.05)
    assert costs.at_once([session]) == ({session.id: (0.05, False)}, (0.05, False), True)


def test_old_conversations_of_no_session_are_not_read(session, monkeypatch):
    Transcript(answer(), id=session.first_conversation)
    Transcript(answer())
    monkeypatch.setattr("ccmux.history.days.start_of", lambda day: 4e9)
    assert costs.of(session).usd == 0.025
    assert index.read_as_it_is(lambda db: db.execute("SELECT count(*) FROM files").fetchone()) == (1,)


def test_the_gist_and_the_text_of_a_session(session):
    assert conversations.gist(session) == ("", "", [])
    todos = [{"content": "old", "status": "completed"}, {"content": "write tests", "status": "in_progress"}]
    transcript = Transcript(
        user(f"Fix it with {SECRET}"),
        *call("TodoWrite", {"todos": todos}),
        *call("TaskCreate", {"subject": "ship"}, "Task #1 created successfully: ship"),
        *call("TaskCreate", {"subject": "tell"}, "Task #2 created successfully: tell"),
        *call("TaskUpdate", {"taskId": "1", "status": "completed"}),
        *call("Bash", {"command": "make"}, "no rule", error=True),
        answer("Nearly done."),
        answer("API Error", isApiErrorMessage=True),
        id=session.first_conversation,
    )
    transcript.append(answer("a subagent's words", isSidechain=True))
    first, *rest = conversations.gist(session)
    assert first.startswith("Fix it with ghp_…") and rest == ["Nearly done.", ["write tests", "tell"]]
    [file] = conversations.files(session)
    text = "\n\n".join(f"{turn.role.title()}: {turn.text}" for turn in reading.turns(file))
    assert "Tool: Bash make\n\nError: no rule\n\nAssistant: Nearly done." in text and SECRET not in text
