import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from ccmux import text


@given(st.text(st.sampled_from("\x1b[]0;m\x07\\\x9b\r\n\tx\ud800") | st.characters()))
def test_plain_text_holds_nothing_that_a_terminal_obeys(written):
    cleaned = text.plain(written)
    assert not [c for c in cleaned if unicodedata.category(c) in ("Cc", "Cs") and c not in "\n\t"]
    assert text.plain(cleaned) == cleaned


def test_plain_text_keeps_the_words():
    assert text.plain("\x1b[31mred\x1b[0m \x1b]0;title\x07[b]ü\tx\r\n") == "red [b]ü\tx\n"
