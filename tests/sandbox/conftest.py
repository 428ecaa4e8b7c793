import pytest

from tests.support.forked import forked_commands  # noqa: F401
from tests.support.sandbox import STAND_IN, Boxed


@pytest.fixture(autouse=True)
def stand_in(lab):
    lab.program("claude", STAND_IN)


@pytest.fixture
def boxed(lab, repo):
    return Boxed(lab, repo)
