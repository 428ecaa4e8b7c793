"""The manual says what the program does."""

import re
import shlex

import click
import msgspec
import pytest

from ccmux.config_schema import Config
from tests.support.commands import every_command, parse
from tests.support.lab import CHECKOUT

FILES = [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md")]
PAGES = {str(path.relative_to(CHECKOUT)): path.read_text() for path in FILES}
MANUAL = "\n".join(text for name, text in PAGES.items() if name != "CHANGELOG.md")
COMMANDS = dict(every_command())


def config_keys(kind=None, prefix=""):
    """Each dotted key. `*` stands for a name of the user's, or a place in a list."""
    kind = kind or msgspec.inspect.type_info(Config)
    inner = getattr(kind, "value_type", None) or getattr(kind, "item_type", None)
    if isinstance(kind, msgspec.inspect.StructType):
        return [key for field in kind.fields for key in config_keys(field.type, f"{prefix}.{field.encode_name}")]
    return config_keys(inner, f"{prefix}.*") if isinstance(inner, msgspec.inspect.StructType) else [prefix[1:]]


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


def test_every_command_and_option_is_documented():
    for name, command in COMMANDS.items():
        group, _, subcommand = name.partition(" ")
        pages = "\n".join(text for text in PAGES.values() if re.search(rf"ccmux {group}\b", text))
        assert re.search(rf"({group} |`){subcommand}\b" if subcommand else ".", pages), name
        for option in (param for param in command.params if isinstance(param, click.Option) and not param.hidden):
            assert any(re.search(rf"(?<![\w-]){flag}\b", MANUAL) for flag in option.opts), f"{name} {option.opts}"


def test_the_configuration_page_has_exactly_the_keys_that_there_are():
    tables = PAGES["docs/configuration.md"].partition("\n## ")[2].partition("## Environment")[0]
    documented = re.findall(r"^\| `([\w.*]+)` \|", tables, re.M)
    assert sorted(documented) == sorted(config_keys())


@pytest.mark.parametrize("source", [*PAGES, "help"])
def test_every_example_is_a_valid_command_line(source, monkeypatch):
    monkeypatch.setattr(click.Path, "convert", lambda self, value, *_: value)  # the examples' files don't exist
    if source == "help":
        scripts = [command.epilog for command in COMMANDS.values()]
    else:
        scripts = re.findall(r"```sh\n(.*?)```", PAGES[source], re.S)
    for words in command_lines("\n".join(scripts)):
        if "--help" not in words:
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
