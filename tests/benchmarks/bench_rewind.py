import itertools
import random
import time

from ccmux import config
from ccmux.agents import checkpointing
from ccmux.checkpoints import thinning
from ccmux.checkpoints.store import Kind
from ccmux.system import trees
from tests.benchmarks.harness import PYTHON, Figure, against, seconds
from tests.support.checkpoints import Played
from tests.support.lab import put
from tests.support.terminal import Terminal


def measure(lab):
    yield from prompts_and_size(lab)
    yield reviews(lab)
    yield large(lab)


def code(dice, lines):
    return "".join(f"value_{dice.randrange(10**6)} = compute({dice.random()!r})\n" for _ in range(lines))


def project(lab, count, lines):
    """A session, and a function that rewrites a line in ten of its files, and gives their size."""
    dice, names = random.Random(count), [f"src/{n // 1000}/{n // 20}/file{n}.py" for n in range(count)]
    for name in names:
        put(lab.home / f"code/app{count}" / name, code(dice, lines))
    played = Played(lab, lab.make_repo(f"app{count}"), f"s{count}")
    time.sleep(1.1)  # git reads every file that is as new as its index
    lab.git(played.worktree, "status")
    first = seconds(lambda: checkpointing.take(config.load(), played.session))

    def change():
        paths = [played.worktree / name for name in dice.sample(names, 10)]
        return sum(path.write_text(code(dice, 1) + path.read_text().partition("\n")[2]) for path in paths)

    return played, change, first


def prompts_and_size(lab):
    played, change, _ = project(lab, 2000, 40)
    yield against(
        "A prompt's delay with its checkpoint, 2,000 files",
        8,
        lambda: (change(), played.begin()),
        lambda: lab.run(*PYTHON),
    )
    kept, settings, changed = checkpointing.store_of(played.session), config.load(), 0
    before = trees.size(kept.folder)
    for _ in range(100):
        checkpointing.take(settings, played.session, Kind.START, label="Rewrite the first line of ten files")
        changed += change()
        checkpointing.take(settings, played.session, Kind.END)
        thinning.tidy(kept, 10**9)
    grown = trees.size(kept.folder) - before
    lines = changed // 40  # one of each file's
    note = f"{grown // 1000} kB for whole files of {changed // 1000} kB; {grown / lines:.0f} × the edited lines alone"
    yield Figure("What 100 turns store", grown / changed, 2, "× the whole size of the files that they changed", note)


def large(lab):
    played, change, first = project(lab, 50_000, 1)
    figure = against(
        "A checkpoint of 50,000 files, ten changed",
        3,
        lambda: (change(), played.hook("Stop")),
        lambda: lab.git(played.worktree, "--no-optional-locks", "status", "--porcelain"),
        "× git status",
        rounds=7,
    )
    return figure._replace(note=f"{figure.note}; the first took {first:.1f} s")


def reviews(lab):
    repo, names = lab.make_repo("reviewed"), itertools.count()

    def opening(lines):
        played = Played(lab, repo, f"r{next(names)}")
        put(played.worktree / "new.py", code(random.Random(1), lines))
        return lambda: Terminal(lab, "ccmux", "diff", played.session.name, "-i").wait_for("compute(")

    return against("Opening the review of 20,000 lines", 1.5, opening(20_000), opening(20), "× 20 lines", rounds=5)
