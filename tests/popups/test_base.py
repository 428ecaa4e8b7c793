import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccmux.display.columns import Column, fit
from ccmux.popups.widgets import lines_of
from tests.support.agents import click
from tests.support.lab import CHECKOUT
from tests.support.terminal import Terminal


@pytest.fixture
def terminal(lab):
    terminal = Terminal(lab, "sh", "-c", '"$0" -m tests.support.sample_popup; cat', sys.executable, cwd=CHECKOUT)
    terminal.wait_for("5,000/5,000")
    return terminal


def test_moving_filtering_and_picking(terminal):
    screen = terminal.wait_for("About thing0000")
    assert "[bold]x[/] [/oops] end" in screen
    assert "enter pick  ^r rename" in screen
    # No background and no fixed colour: the terminal's own do, be it light or dark.
    assert not re.search(r"\x1b\[(4[0-8]|10[0-7]|38;|30m|37m|97m)", terminal.screen(colour=True))
    terminal.resize(24, 24)
    terminal.wait_for("^r rename\n^x delete")
    terminal.resize(80, 24)
    terminal.wait_for("^r rename  ^x delete")
    terminal.keys("NPage")
    terminal.wait_for("line 12")
    terminal.keys("Down")
    assert "thing0000" in terminal.wait_for("About thing0001")
    assert terminal._tmux("display", "-p", "#{pane_title}") != "owned"
    terminal.keys("Down")
    terminal.wait_for("it can't be read")
    terminal.keys("C-End")
    terminal.wait_for("About thing4999")
    terminal.wait_for("thing4998")
    terminal.type("needle")
    terminal.wait_for("About thing4242")
    terminal.keys("C-u")
    terminal.wait_for("5,000/5,000")
    terminal.type("PLAIN g4321\r")
    terminal.wait_for("picked thing4321")


def test_dialogs_errors_and_an_editor(terminal):
    terminal.keys("C-f")
    terminal.wait_for("it went [wrong]")
    terminal.keys("Down", "Down", "Down")
    assert "try again" in terminal.wait_for("About thing0003")
    terminal.keys("Escape")
    terminal.wait_until_gone("it went")
    terminal.keys("C-x")
    terminal.wait_for("Delete thing0003?")
    terminal.keys("Enter")
    terminal.wait_until_gone("Delete thing0003?")
    terminal.keys("C-x")
    terminal.wait_for("Delete thing0003?")
    terminal.keys("y")
    terminal.wait_for("4,999/4,999")
    terminal.keys("C-r")
    terminal.wait_for("A note for thing0004")
    terminal.type("\x1b[200~ one\ntwo\x1b[201~")
    terminal.wait_for("two")
    terminal.keys("Enter")
    terminal.wait_for(r"'plain one\ntwo'")
    terminal.keys("C-e")
    terminal.wait_for("editing now")
    terminal.enter("from the editor")
    terminal.wait_for("About thing0004: from the editor")
    terminal.keys("Escape")
    terminal.wait_for("picked None")


def test_a_crash_is_logged_and_shows_no_variable(lab, terminal):
    terminal.resize(77, 200)
    assert "topsecret" not in terminal.wait_for("ValueError: 9")
    assert "in on_resize" in (lab.home / ".ccmux/ccmux.log").read_text()


def test_the_mouse(terminal):
    click(terminal, "thing0005")
    terminal.wait_for("About thing0005")
    click(terminal, "delete")
    terminal.wait_for("Delete thing0005?")
    click(terminal, "yes")
    terminal.wait_for("4,999/4,999")
    click(terminal, "thing0003")
    terminal.wait_for("About thing0003")
    click(terminal, "pick")
    terminal.wait_for("picked thing0003")


@given(st.text(st.sampled_from("a \n\t\r\x1b[]m;0\x07\x9b\u202e界\ud800")), st.integers(2, 30))
def test_a_preview_holds_only_text_that_fits(content, width):
    for line in lines_of(content, width):
        assert line.text.isprintable()
        assert line.cell_length <= width


@given(st.lists(st.integers(0, 300), min_size=3, max_size=3), st.integers(40, 200))
def test_columns_that_can_give_way_always_fit(wanted, room):
    columns = [Column("A", shrink=True), Column("B", shrink=True), Column("C", optional=True)]
    widths = fit(columns, wanted, room)
    assert sum(widths.values()) + 2 * (len(widths) - 1) <= room
    assert all(at in widths for at in (0, 1) if wanted[at])
