"""The manual says what the program does."""

import re
import shlex

import click
import pytest

from docs import make_reference
from tests.support.commands import every_command, parse
from tests.support.lab import CHECKOUT

FILES = [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md")]
PAGES = {str(path.relative_to(CHECKOUT)): path.read_text() for path in FILES}
COMMANDS = dict(every_command())


def command_lines(script):
    """The arguments of each ccmux command in some lines of shell."""
    for line in script.replace("\\\n", " ").split("\n"):
        words = shlex.shlex(line, posix=True, punctuation_chars=True)
        words.whitespace_split = True
        command = []
        for word in [*words, ";"]:
            if word.strip("|&;<>()"):
                command.append(word)
            elif "ccmux" in command[:3]:
                yield command[command.index("ccmux") + 1 :]
                command = []
            else:
                command = []


@pytest.mark.parametrize("name", make_reference.PAGES)
def test_the_reference_is_that_of_the_code(name):
    assert PAGES[f"docs/reference/{name}"] == make_reference.PAGES[name](), "run: python -m docs.make_reference"


def test_every_command_is_in_a_guide_and_every_config_key_has_a_meaning():
    guides = "\n".join(
        text for name, text in PAGES.items() if name not in ("CHANGELOG.md", "docs/reference/commands.md")
    )
    assert not [name for name in COMMANDS if " " not in name and not re.search(rf"(ccmux |`){name}\b", guides)]
    assert not [key for key, _, meaning in make_reference.config_keys() if not meaning and "icons" not in key]


@pytest.mark.parametrize("source", [*PAGES, "help"])
def test_every_example_is_a_valid_command_line(source, monkeypatch):
    monkeypatch.setattr(click.Path, "convert", lambda self, value, *_: value)  # the examples' files don't exist
    if source == "help":
        scripts = [command.epilog for command in COMMANDS.values()]
    else:
        scripts = re.findall(r"```sh\n(.*?)```", PAGES[source], re.S)
    for words in command_lines("\n".join(scripts)):
        if words and "--help" not in words:
            assert parse(words), words


def test_every_link_leads_to_a_file_and_heading():
    for path in FILES:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text()):
            target = path.parent / file if file else path
            assert target.exists(), f"{path.name}: {file}"
            if anchor:
                headings = re.findall("^#+ (.*)", re.sub(r"\]\(.*?\)", "", target.read_text()), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], (
                    f"{path.name}: {anchor}"
                )
