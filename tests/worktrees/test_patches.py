import difflib

from hypothesis import given, settings
from hypothesis import strategies as st

from ccmux.worktrees import patches

TEXTS = st.lists(st.sampled_from(["a", "", "-- x", "++ y", "@@ -1 +1 @@", "diff --git", "\\ z", "é\r"]), max_size=25)


@settings(max_examples=80)
@given(TEXTS, TEXTS)
def test_each_line_has_the_number_that_it_has_in_its_file(old, new):
    lines = patches.parse(f"{line}\n".encode() for line in difflib.unified_diff(old, new, lineterm=""))
    assert all(old[line.old - 1] == line.text for line in lines if line.old)
    assert all(new[line.new - 1] == line.text for line in lines if line.new)
    signs = [line.sign for line in lines]
    assert signs.count("+") - signs.count("-") == len(new) - len(old)
