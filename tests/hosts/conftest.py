import pytest

from tests.support.hosts import Machine


@pytest.fixture
def box(lab):
    with Machine(lab, "box") as box:
        yield box


@pytest.fixture
def vm(lab):
    with Machine(lab, "vm") as vm:
        yield vm
