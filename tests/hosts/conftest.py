import json
import os
from unittest import mock

import pytest

from ccmux import config
from ccmux.agents import rows
from ccmux.hosts import starting, survey
from ccmux.reporter import Reporter
from ccmux.sessions import projects, store
from ccmux.workflows import create
from tests.support.forked import forked_commands  # noqa: F401
from tests.support.hosts import Machine


class Box(Machine):
    def rows(self):
        """As `list -a` there, without its process."""
        with mock.patch.dict(os.environ, self.env):
            return [rows.as_json(rows.of(session)) for session in store.sessions(closed=True)]

    def listed(self, name):
        return [row for row in self.rows() if row["name"] == name][-1]


@pytest.fixture
def start(repo):
    """Starts a session on a host from this process, and gives it as `--json` would."""

    def start(name, host="box", **asked):
        settings = config.load()
        request = create.Request(name, projects.find(settings, str(repo)), **asked)
        with mock.patch.object(survey, "SECONDS", 60):  # a busy machine is not to be left out
            return rows.as_json(starting.attempts(settings, request, 1, host, Reporter())[0])

    return start


@pytest.fixture
def box(lab):
    with Box(lab, "box") as box:
        yield box


@pytest.fixture
def vm(lab):
    with Box(lab, "vm") as vm:
        yield vm


@pytest.fixture
def configure(lab):
    """As `lab.configure`, but the hosts stay."""
    return lambda **keys: lab.configure(**json.loads((lab.home / ".ccmux/config.json").read_text()), **keys)
