import contextlib
import random
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccmux.guard.shell import parser
from ccmux.guard.shell.syntax import TooComplex, Unparseable

WORDS = r"""a b.txt -x 'q;"(' "$v" "a\"b" $'x\'y' ${v:-'}'} ${#v} ${v//a/b} ${a[1]} $((1+(2*3))) $[1] \; \( ~/x {a,b}
a#b *.py x=1 $$ $ "$" $"t" `b` {} }x if fi done in esac ]] [ ] 2 a\
b""".replace("\\\n", "\0").split()
SHAPES = [
    *("C; C", "C && C", "C ||\nC", "C | C", "C |& C", "C & C", "C\nC", "C # don't (\nC", "( C )", "{ C; }", "! e W"),
    *("if C; then C; fi", "if C\nthen C\nelif C; then C; else C; fi", "while C; do C; done < W", "until C; do C; done"),
    *("for v in W W; do C; done", "for v; do C; done", "for ((i=0;i<2;i++)); do C; done", "select v in W; do C; done"),
    *("case W in a|b) C;; (c) C;& *) ;; esac", "case W in\na) C\nesac", "f() { C; }", "function f { C; }", "f() ( C )"),
    *("e $( C )", 'e "a $( C ) b"', "e <( C ) >( C )", "v=$( C )", "e ${v:-$( C )}", "v=(W W) e", "local v=(W\nW)"),
    *("e W > W 2>&1", "e <<< W", "e &>> W {f}<&-", "e <<E 2>&1 | e\nit's ) $v\nE\ne", "e <<-'E' <<F\n\t`\n\tE\nF\ne"),
    *("[[ -f a && ( b == c* || $v =~ ^(a|b)$ ) ]]", "(( v < 2 ))", "e $((e) )", "time e W", "coproc { C; }"),
]
NOISE = [*"()\"'`;&|<>\n", "fi", "done", "then", "do", "}", "{", ";;", "$(", "${", "esac", "&&"]


def script(rng, depth=3):
    shape = rng.choice(SHAPES) if depth else "e W W"
    fill = {"C": lambda: script(rng, rng.randrange(depth)), "W": lambda: rng.choice(WORDS).replace("\0", "\\\n")}
    return "".join(fill[char]() if char in fill else char for char in shape)


def damaged(rng, text):
    words = text.split(" ")
    at = rng.randrange(len(words))
    words[at : at + rng.randrange(2)] = [rng.choice(NOISE)] * rng.randrange(2)
    return " ".join(words)


def accepts(text):
    with contextlib.suppress(Unparseable):
        return bool(parser.parse(text))
    return False


def bash_accepts(text):
    """`-n` only reads it. A fault inside [[ ]] is reported without a failing status."""
    done = subprocess.run(["bash", "-n", "-O", "extglob"], input=text, capture_output=True, errors="replace")
    return done.returncode == 0 and all("warning" in line for line in done.stderr.splitlines())


def disagreements(seed, count):
    rng = random.Random(seed)
    texts = [script(rng) for _ in range(count)]
    texts += [damaged(rng, text) for text in texts]
    verdicts = {text: bash_accepts(text) for text in texts}
    assert count // 10 < sum(verdicts.values()) < len(verdicts) - count // 10
    return [(valid, text) for text, valid in verdicts.items() if accepts(text) != valid]


def test_it_agrees_with_bash():
    wrong = disagreements(seed=1, count=400)
    assert [text for valid, text in wrong if valid] == []
    # It is a little more lenient, as about the operators inside [[ ]], which run nothing.
    assert len(wrong) < 800 * 0.03, wrong


@given(st.lists(st.sampled_from([*NOISE, *WORDS, " ", " ", "<<", "((", "[[", "case", "for", "\\", "=("]), max_size=30))
def test_any_text_is_parsed_or_refused_with_a_reason(pieces):
    try:
        assert parser.parse("".join(pieces))
    except Unparseable as fault:
        assert str(fault)


@pytest.mark.parametrize("opener", ["( ", "$(", "{ ", '"$(', "${a:-", "$((", "if ", "<(", "a=($(", "f() { "])
def test_nesting_has_a_limit(opener):
    with pytest.raises(TooComplex, match="40 deep"):
        parser.parse(opener * 5000)


def test_length_has_a_limit():
    assert parser.parse("#" * parser.MAX_LENGTH)
    with pytest.raises(TooComplex, match="256,000"):
        parser.parse("#" * (parser.MAX_LENGTH + 1))
