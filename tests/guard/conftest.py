import pytest

from tests.support.guard import Guarded


@pytest.fixture
def guarded(lab):
    return Guarded(lab)
