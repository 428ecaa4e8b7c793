import os
import subprocess

import click
import pytest

from ccmux import __version__
from ccmux.cli.main import ccmux
from ccmux.errors import BadInput
from tests.support.commands import every_command
from tests.support.finishing import make

COMMANDS = dict(every_command())


def test_help_leads_with_the_commands_of_a_day_and_names_all(lab):
    shown = lab.ccmux("--help").stdout
    daily, rest = shown.partition("Every day:\n")[2].split("\n\n")[:2]
    first = [line.split()[0] for line in daily.split("\n")]
    assert len(first) == 12 and first.index("new") < first.index("answer") < first.index("diff") < first.index("merge")
    assert {*first, *rest.replace(",", "").split()} >= {name for name in COMMANDS if " " not in name}
    assert len(shown.split("\n")) <= 36 and max(map(len, shown.split("\n"))) <= 80
    assert lab.ccmux("--version").stdout == f"ccmux {__version__}\n"


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_an_example_and_the_usual_flags(name):
    command = COMMANDS[name]
    assert command.help and f"ccmux {name}" in (command.epilog or "")
    for option in (param for param in command.params if isinstance(param, click.Option) and not param.hidden):
        assert option.help, f"{option.opts} has no help"
        assert ("-y" in option.opts) == ("--yes" in option.opts)


def test_a_mistyped_word_gets_the_nearest(lab, repo):
    make(repo, "fix-login")
    assert "did you mean attach?" in lab.refused("atach", code=2)
    assert "did you mean fix-login?" in lab.refused("attach", "fix-logn")
    assert "did you mean fix-login?" in lab.refused("close", "fix")
    assert "--detach" in lab.refused("new", "a", "--detatch", code=2)
    assert "Did you mean 'show'?" in lab.refused("config", "shw", code=2)


def test_a_closed_pipe_ends_it_quietly(lab):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(["ccmux", "config", "show"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize(
    "line",
    [
        "audit -i --json",
        "diff a -i --stat",
        "history -q --json",
        "history --named --unnamed",
        "logs -f --json",
        "merge a --squash --ff",
        "posture --fix --json",
        "serve --init --deliveries",
        "sync a --all",
    ],
)
def test_options_that_exclude_each_other_are_named_alike(line):
    with pytest.raises(BadInput, match="don't go together") as caught:
        ccmux.main(line.split(), standalone_mode=False)
    assert all(word in caught.value.problem for word in line.split() if word.startswith("-"))
