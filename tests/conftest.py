import os
import time
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

from contrib.scripted_api import ScriptedApi
from tests.support import lab as labs
from tests.support import network
from tests.support.lab import Lab

network.keep_to_loopback()
labs.keep_in_memory()

settings.register_profile(
    "seeded", max_examples=40, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def lab(request):
    """Every test runs as a disposable user, in this process too, so that none can reach the real home or tmux."""
    with Lab(**getattr(request, "param", {})) as lab, mock.patch.dict(os.environ, lab.env, clear=True):
        time.tzset()
        for name in ("COLUMNS", "LINES"):  # readline, which pytest imports, sets them behind os.environ
            os.unsetenv(name)
        yield lab


@pytest.fixture
def repo(lab):
    return lab.make_repo()


@pytest.fixture
def api(lab):
    """Makes the lab's `claude` the real one, talking to this scripted API."""
    with ScriptedApi() as api:
        lab.use_real_claude(api)
        yield api
