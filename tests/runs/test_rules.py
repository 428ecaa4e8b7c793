from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccmux.errors import CcmuxError
from ccmux.runs import reflection, rules
from ccmux.runs.rules import BEGIN, END

FILE = Path("CLAUDE.md")
PIECES = st.lists(
    st.sampled_from(["- ", "1. ", "\n", "\r\n", " ", "a", "é", "@", "`", "\x1b[2J", "\u2028", BEGIN, END])
)
USERS_TEXT = st.text("ab -#\n\r\ufeff")


def test_rules_are_the_items_of_the_list():
    answer = "Here you are:\n\n1. Use `@pytest.fixture`\n   for set-up.\n* Mail a@b.example.\n- Mail a@b.example.\nBye"
    assert rules.parse(answer) == ["Use `@pytest.fixture` for set-up.", "Mail a@b.example."]


@given(PIECES.map("".join), USERS_TEXT, USERS_TEXT)
def test_no_answer_changes_anything_outside_the_block(answer, above, below):
    found = rules.parse(f"- First\n{answer}")
    assert 1 <= len(found) <= 10
    head, tail = f"{above}\n{BEGIN}\n- Mine\n", f"{END}\n{below}"
    after = rules.merged(head + tail, found, FILE)
    assert after.startswith(head) and after.endswith(tail) and "- First" in after
    assert after.count("<!--") == 2
    assert rules.merged(after, found, FILE) == after


@given(USERS_TEXT)
def test_a_first_block_goes_at_the_end_and_is_found_again(content):
    after = rules.merged(content, ["One."], FILE)
    assert after.startswith(content)
    assert rules.merged(after, ["one", "Two."], FILE).replace("\r", "").endswith(f"\n- One.\n- Two.\n{END}\n")


def test_a_bom_and_crlf_are_kept(lab):
    file = lab.home / "CLAUDE.md"
    file.write_bytes(b"\xef\xbb\xbf# App\r\n")
    after = rules.merged(rules.read(file), ["One."], file)
    assert after.startswith("\ufeff# App\r\n\r\n") and after.count("\n") == after.count("\r\n")
    file.write_bytes("# Äpp".encode("utf-16"))
    with pytest.raises(CcmuxError, match="not UTF-8"):
        rules.read(file)


@pytest.mark.parametrize("marks", [[BEGIN], [END], [END, BEGIN], [BEGIN, END, BEGIN, END]])
def test_marks_that_are_not_one_pair_are_refused(marks):
    with pytest.raises(CcmuxError, match="not one pair"):
        rules.merged("\ntext\n".join(marks), ["One."], FILE)


@given(st.lists(st.text("abc", max_size=30)))
def test_an_excerpt_is_all_of_a_short_conversation_and_both_ends_of_a_long_one(turns):
    whole, found = "".join(turns), reflection.excerpt(turns, 10, 20)
    gap = "\n\n[part of the conversation is left out]\n\n"
    assert found == (whole if len(whole) <= 30 else whole[:10] + gap + whole[-20:])
