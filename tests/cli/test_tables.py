import contextlib
import io
from unittest import mock

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from ccmux.cli import output, tables
from ccmux.display.columns import Column, name_cut

COLUMNS = [Column("NAME", shrink=True), Column("NOTE", shrink=True), Column("COST", right=True)]
WORDS = st.text("ab 日\n\x1b[", max_size=40)


@given(st.lists(st.tuples(WORDS, WORDS, st.just("$123.45")), min_size=1, max_size=3), st.integers(8, 100))
def test_a_row_is_one_line_that_fits_and_a_figure_is_whole_or_absent(rows, room):
    with mock.patch.object(output, "screen_width", lambda: room), contextlib.redirect_stdout(io.StringIO()) as screen:
        tables.show(COLUMNS, rows)
    printed = screen.getvalue()
    lines = printed.split("\n")[:-1]
    assert len(lines) == len(rows) + 1 and max(map(cell_len, lines)) <= room and "\x1b" not in printed
    assert printed.count("$123.45") == printed.count("$") == len(rows) * ("COST" in lines[0])
    assert room < 27 or "COST" in lines[0]


def test_a_long_name_keeps_what_tells_attempts_apart():
    assert name_cut("shop:make-parsing-faster-2", 18) == "shop:make-…aster-2"
    assert name_cut("short", 18) == "short"
    assert all(len(name_cut("x" * 40, room)) == room for room in range(4, 40))
