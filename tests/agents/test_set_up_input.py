"""A set-up command that waits for someone to type."""

import sys

import pytest

from ccmux.agents import status
from contrib.scripted_api import API_KEY
from tests.support.agents import new, press, reaches, shows

POLLS = f"{sys.executable} -c 'import select, tty; tty.setcbreak(0); select.select([0], [], [])'"


@pytest.mark.parametrize(("asks", "sandboxed"), [("read x", False), (POLLS, False), ("head -1 </dev/tty", True)])
def test_it_is_waiting_until_it_is_answered(lab, repo, asks, sandboxed):
    lab.env["ANTHROPIC_API_KEY"] = API_KEY
    lab.configure(projects={"app": {"path": str(repo), "setup": [asks, "printf 'Building:'; sleep 900"]}})
    session = new(lab, "job", repo, sandboxed=sandboxed)
    reaches(lab, session, "waiting", "setup needs input")
    press(lab, session, "y", "Enter")
    shows(lab, session, "\nBuilding:")
    assert status.read(session)[:2] == ("starting", "setup")
