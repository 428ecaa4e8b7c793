import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ccmux.errors import BadInput
from ccmux.sessions import names


def is_valid(name):
    try:
        names.check(name)
    except BadInput:
        return False
    return True


@pytest.mark.parametrize(
    "name",
    ["", "-x", "/x", "x/", "a//b", ".", "..", "a/../b", "a..b", "x.lock", "x.", "a b", "a\n", "é", "a:b", "x" * 129],
)
def test_refused(name):
    assert not is_valid(name)


@settings(max_examples=80)
@given(st.lists(st.sampled_from(["a", "B", "1", ".", "/", "-", "_", ".lock"]), max_size=6).map("".join))
def test_a_name_is_valid_exactly_when_git_takes_it_and_it_is_no_option(lab, name):
    git_takes_it = lab.run("git", "check-ref-format", f"refs/heads/ccmux/{name}", check=False).returncode == 0
    assert is_valid(name) == (git_takes_it and not name.startswith("-"))


@given(st.text())
def test_a_suggestion_is_always_valid(words):
    assert is_valid(names.suggest(words))


@pytest.mark.parametrize(
    ("prompt", "name"),
    [
        ("Please fix the flaky login test, and don't touch the rest", "fix-flaky-login-test-dont"),
        ("Größe der Übersicht ändern", "grosse-ubersicht-andern"),
        ("Исправь тест входа", "isprav-test-vkhoda"),
        ("ログインを直す", "roguino-zhi-su"),
        ("Fix https://github.com/acme/shop/issues/12", "fix-issues-12"),
        ("Rotate ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8" + " now", "rotate-now"),
        ("internationalization localization accessibility", "internationalization-localization"),
        ("my tree", "my-tree"),
        ("?!", "task"),
    ],
)
def test_a_name_recalls_the_prompt(prompt, name):
    assert names.suggest(prompt) == name
