import json

import pytest

from ccmux import config
from ccmux.agents import rows
from ccmux.hosts import starting
from ccmux.reporter import Reporter
from ccmux.sessions import projects
from ccmux.workflows import create
from tests.support.hosts import Machine


@pytest.fixture
def start(repo):
    """Starts a session on a host from this process, and gives it as `--json` would."""

    def start(name, host="box"):
        settings = config.load()
        request = create.Request(name, projects.find(settings, str(repo)))
        return rows.as_json(starting.attempts(settings, request, 1, host, Reporter())[0])

    return start


@pytest.fixture
def box(lab):
    with Machine(lab, "box") as box:
        yield box


@pytest.fixture
def vm(lab):
    with Machine(lab, "vm") as vm:
        yield vm


@pytest.fixture
def configure(lab):
    """As `lab.configure`, but the hosts stay."""
    return lambda **keys: lab.configure(**json.loads((lab.home / ".ccmux/config.json").read_text()), **keys)
