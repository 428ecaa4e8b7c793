import dataclasses
import json
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccmux.system.loose_json import amount, at, parse_object, part, record_of

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "b", "a.b"]), inner),
    max_leaves=6,
)


class Pair(NamedTuple):
    one: int
    other: int = 2


@dataclasses.dataclass
class Couple:
    one: int
    other: int = 2


@given(VALUES, st.integers(0, 100))
def test_any_json_whole_or_cut_gives_the_kind_that_was_asked_for(value, length):
    found = parse_object(json.dumps(value).encode()[:length])
    assert [type(each) for each in (found, part(found, "a.b"), at(found, "a.b", list))] == [dict, dict, list]
    assert 0 <= amount(at(found, "a")) < 1e15


@pytest.mark.parametrize("kind", [Pair, Couple])
def test_a_record_takes_defaults_and_passes_over_later_fields(kind):
    assert record_of(kind, {"one": 1, "later": 3}) == kind(1, 2)
    with pytest.raises(TypeError):
        record_of(kind, {"other": 1})
