import shutil
import sys
import time
import timeit
from unittest import mock

from ccmux import paths
from tests.benchmarks.harness import Figure, against
from tests.support.guard import Guarded

BARE = (sys.executable, "-I", "-S", "-c", "pass")
UNIT = "× python -I -S -c pass"
COMMAND = 'cd src && for f in *.py; do grep -c TODO "$f"; done 2>&1 | tee /tmp/todo.log && git commit -am "Count them"'
SHAPES = {
    "commands": "rm a; ",
    "words": "a ",
    "quotes": "'a'\"b\"",
    "substitutions": "$(a)",
    "pipeline": "cat a | ",
    "traps": "trap a EXIT; ",
    "folders": "pushd /a; ",
    "arrays": "a+=(b); ",
    "heredocs": "cat <<E\n$a\nE\n",
}


def measure(lab):
    guarded = Guarded(lab)

    def call(what, *arguments):
        payload = guarded.payload(*arguments)
        return against(what, 3, lambda: lab.run(*guarded.hook, input=payload), lambda: lab.run(*BARE), UNIT, rounds=40)

    yield call("guard, a shell command", COMMAND)
    yield call("guard, a recursive grep", "grep -rn 'TODO\\|FIXME' .")
    yield call("guard, a Write", {"file_path": "{WT}/a.py", "content": "x = 1\n" * 2000}, "Write")
    yield call("guard, a denial with its log entry", "git push --force origin main")

    bare = lab.root / "install/ccmux"
    shutil.copytree(paths.PACKAGE, bare, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(paths.shipped("hooks"), bare / "hooks", dirs_exist_ok=True)
    with mock.patch.object(paths, "PACKAGE", bare), mock.patch.object(sys, "dont_write_bytecode", True):
        guarded.install()
    yield call("guard, after an install with no bytecode", COMMAND)

    def growth(piece):
        """In processor time, and with no garbage collector: timeit turns it off, as the hook does."""
        small, large = (
            min(
                timeit.repeat(lambda n=n: guarded.verdict(piece * n + "a"), timer=time.process_time, repeat=3, number=1)
            )
            for n in (500, 4000)
        )
        return large / small

    worst, name = max((growth(piece), name) for name, piece in SHAPES.items())
    yield Figure("guard, a command 8 times as long", worst, 12, "× the short one", f"the worst shape: {name}")
