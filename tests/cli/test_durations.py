import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccmux.cli.durations import DAY, seconds
from ccmux.runs import spec


@pytest.mark.parametrize(("written", "length"), [("90s", 90), ("1H30m", 5400), (" 2w1d ", 15 * DAY), (".5h", 1800)])
def test_a_unit_means_the_same_for_every_option(written, length):
    assert seconds(written) == seconds(written, DAY) == length


def test_a_bare_number_needs_the_options_own_unit():
    assert (seconds("7"), seconds("7", DAY)) == (None, 7 * DAY)


@pytest.mark.parametrize("written", ["", "d", "-1", "nan", "inf", "1m1h", "1h30", "3y", "9" * 400])
def test_what_is_no_length_is_refused(written):
    assert seconds(written, DAY) is None


@given(st.integers(0, 10**8))
def test_what_a_run_prints_is_read_back(length):
    assert seconds(spec.duration(length)) == length
