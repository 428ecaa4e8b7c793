from ccmux.claude.headless import BACKGROUND_COMMAND
from ccmux.runs.background import Background


def answered_with(*kinds, finished=False):
    background = Background()
    background.changed(list(kinds), 0)
    assert background.step(1e6, can_ask=True) == "wait"  # the agent is still at work
    background.answered(0, finished=finished, waiting=False)
    return background


def steps(background, *times, can_ask=True):
    return [background.step(now, can_ask=can_ask) for now in times]


def test_with_nothing_running_or_all_finished_there_is_no_wait():
    assert steps(answered_with(), 0) == ["leave"]
    assert steps(answered_with(BACKGROUND_COMMAND, finished=True), 0) == ["stop"]


def test_a_long_build_is_asked_about_ever_less_often_and_never_stopped():
    background = answered_with(BACKGROUND_COMMAND)
    for patience in (20, 80, 320, 1280):
        assert steps(background, patience - 1, patience, 1e6) == ["wait", "ask", "wait"]
        background.answered(0, finished=False, waiting=True)
    background.changed([], 5000)
    assert steps(background, 5001, 5005) == ["wait", "leave"]


def test_a_server_is_stopped_once_asked_about_but_not_a_build_that_was_started_since():
    server, build = answered_with(BACKGROUND_COMMAND), answered_with(BACKGROUND_COMMAND)
    assert steps(server, 20) == steps(build, 20) == ["ask"]
    build.changed([BACKGROUND_COMMAND] * 2, 21)
    for background in (server, build):
        background.answered(22, finished=False, waiting=False)
    assert (steps(server, 22), steps(build, 22, 42)) == (["stop"], ["wait", "ask"])


def test_a_subagent_is_waited_for_and_an_agent_that_cannot_be_asked_gets_ten_minutes():
    assert steps(answered_with("local_agent", BACKGROUND_COMMAND), 1e6) == ["wait"]
    assert steps(answered_with(BACKGROUND_COMMAND), 599, 600, can_ask=False) == ["wait", "stop"]
