import fnmatch
import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccmux.guard.shell import globs, walker
from ccmux.guard.shell.syntax import TooComplex
from ccmux.guard.shell.values import shown


def seen(line, program="see"):
    """The folder and the arguments of each run of the program."""
    walk = walker.walk(line, "/work", {"HOME": "/home/dev", "TMPDIR": "/tmp"})
    assert walk.faults == []
    return [shown(" ".join([command.cwd, *command.args])) for command in walk.commands if command.program == program]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("(cd a; see); see", ["/work/a", "/work"]),
        ("cd a | cat; cd b & see", ["/work"]),
        ("{ cd a; }; cd ../b; cd -; see", ["/work/a"]),
        ("pushd /a; pushd b; popd; see; popd; see", ["/a", "/work"]),
        ("cd /a || exit 1; see", ["/a"]),
        ("if t; then cd /a; else cd /b; fi; see", ["/a", "/b"]),
        ("case $x in a) v=1;; *) v=2;; esac; see $v", ["/work 1", "/work 2", "/work …"]),
        ("for v in a b; do see $v; done", ["/work a", "/work b"]),
        ("v=1; v=2 true; see $v", ["/work 1"]),
        ("a=1; export b=2; c=3 sh -c 'see $a $b $c $1' sh 4", ["/work … 2 3 4"]),
        ('f() { cd "$1"; shift; see "$@"; }; f /a b c', ["/a b c"]),
        ("see $(mktemp -d) $(dirname $(pwd)/a/b)", ["/work /tmp/tmp.… /work/a"]),
        ("trap 'see $d' EXIT; d=late", ["/work late"]),
        ("printf '%s\\n' a b | while read v; do see $v; done", ["/work a", "/work b"]),
        ("echo a b | xargs -n1 timeout -s KILL 5 env -u X nice -n 3 /bin/see", ["/work a b"]),
        ("find a -name x -exec sh -c 'see \"$1\"' _ {} \\;", ["/work a/x"]),
        ("uv run --directory /a --with b see c", ["/a c"]),
        ("cat <<E\n$(see a) \\$(see b) `see c`\nE", ["/work a", "/work c"]),
        ("cat <<'E'\n$(see a)\nE\necho 'see b' # see c", []),
        ("[[ $(see a) ]]; (( $(see b) )); : ${x:-$(see c)} <(see d)", ["/work a", "/work b", "/work c", "/work d"]),
    ],
)
def test_it_follows_the_shell(line, expected):
    assert seen(line) == expected


PIECES = r"""a 'b c' "d e" $v "$v" ${v} "${w[@]}" ${w[0]} {x,y} {p,{q,r}}s \$ \" $'\x41\t' "" '' $e "$e" ${e:-z} ${v:+k}
${f%.*} ${f##*/} ${f%%.*} ${f#*/} ${f/a/b} / = "$(echo s t)" $(echo s t) `echo u`"""
SETUP = "v='1  2'; w=(3 '4 5'); e=; f=/a/b.c.d; "


def test_words_expand_as_in_bash():
    pieces = PIECES.replace("\n", " ").replace("b c", "b_c").replace("d e", "d_e").replace("echo s t", "echo_s_t")
    pieces = [piece.replace("_", " ") for piece in pieces.replace("echo u", "echo_u").split()]
    words = [first + second for first in pieces for second in ["", *pieces] if not (first[0] == "$" and "{" in second)]
    script = SETUP + "".join(f"printf '[%s]' - {word}; echo\n" for word in words)
    real = subprocess.run(["bash"], input=script, capture_output=True, text=True, check=True).stdout.splitlines()
    commands = [command for command in walker.walk(script, "/", {"a": ""}).commands if command.program == "printf"]
    ours = ["".join(f"[{arg}]" for arg in command.args[1:]) for command in commands]
    unset = ("$va", "$ea")
    assert [row for row in zip(words, real, ours, strict=True) if row[1] != row[2] and row[0] not in unset] == []


@given(st.lists(st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"])), max_size=4))
def test_quoted_text_is_data_at_any_depth(arguments):
    line = shlex.join(["see", *arguments])
    for _ in range(3):
        walk = walker.walk(line, "/", {})
        assert [command.args for command in walk.commands if command.program != "sh"] == [arguments]
        line = shlex.join(["sh", "-c", line])


@given(st.text("ab.", max_size=6), st.lists(st.sampled_from(["a", "b", ".", "*", "?", "[a-b]", "[!a]"]), max_size=5))
def test_patterns_match_as_in_fnmatch(text, pieces):
    assert globs.matches(text, "".join(pieces)) == fnmatch.fnmatchcase(text, "".join(pieces))


@pytest.mark.parametrize(
    "line",
    [
        "a=aa;" + "a=$a$a;" * 40,
        "echo " + "{a,b}" * 40,
        "for a in 1 2 3 4 5 6 7 8 9; do " * 9 + "x; " + "done; " * 9,
        "eval " * 500 + "x",
        "nohup " * 500 + "x",
        "".join(f"f{n}() {{ f{n + 1}; f{n + 1}; }}; " for n in range(30)) + "f0",
        "".join(f"v{n}=1;" for n in range(600)) + "x",
    ],
    ids=["doubling", "braces", "loops", "eval", "wrappers", "functions", "variables"],
)
def test_what_would_explode_is_refused(line):
    assert [type(fault) for fault in walker.walk(line, "/", {}).faults] == [TooComplex]
