import pytest

from ccmux.claude import folders, program
from ccmux.errors import BadInput


@pytest.mark.parametrize(
    "argument", ["--bare", "--safe-mode", "--settings=x", "--settings", "-w", "-wname", "-pw", "-c", "--"]
)
def test_flags_that_would_undo_the_guard_are_refused(argument):
    with pytest.raises(BadInput):
        program.check_arguments(["--model", "sonnet", argument])


@pytest.mark.parametrize(
    "argument", ["--model", "-nwork", "--add-dir=..", "--setting-sources=user", "--chrome", "word"]
)
def test_others_pass(argument):
    assert program.check_arguments([argument]) is None


@pytest.mark.parametrize("name", ["a b_ü😀", "deep" * 60])
def test_the_slug_is_the_one_that_claude_code_uses(lab, api, name):
    (folder := lab.home / name).mkdir()
    lab.run("claude", "-p", input="hello", cwd=folder)
    assert list(lab.home.glob(".claude/projects/*")) == [folders.project_dir(folder)]
