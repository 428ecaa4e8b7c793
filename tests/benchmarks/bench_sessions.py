import functools
import itertools
from pathlib import Path

from ccmux.cli import catalog
from tests.benchmarks.harness import Figure, against_python
from tests.support.history import Transcript, answer, user
from tests.support.lab import put

LIVE_CHOICES = {
    "a command": [""],
    "a session": ["merge", ""],
    "a project": ["auto", "-p", ""],
    "a conversation": ["history", "show", ""],
    "a memory": ["memory", "show", ""],
}


def measure(lab):
    repo = lab.make_repo(files=[f"src/{number // 20}/file{number}.py" for number in range(200)])
    names = (f"s{number}" for number in itertools.count())

    def new():
        lab.ccmux("new", next(names), "--detach", cwd=repo)

    yield against_python(lab, "`--help`", 6, lambda: lab.ccmux("--help"))
    yield against_python(lab, "`new --detach`, 200 files", 24, new, rounds=19)
    work_in_them(lab, lab.json("list"))
    few = against_python(lab, "`list`, 20 sessions", 22, lambda: lab.ccmux("list"))
    yield few
    yield from completions(lab)
    for _ in range(180):
        new()
    work_in_them(lab, lab.json("list")[20:])
    many = against_python(lab, "", 0, lambda: lab.ccmux("list"), rounds=5)
    yield Figure("`list`, 200 sessions", many.value / few.value, 10, "× 20 sessions", many.note)


def work_in_them(lab, sessions):
    """Each gets a conversation, a memory and an uncommitted file, and every other one a commit."""
    for session in sessions[::2]:
        lab.commit(session["worktree"], "done.py")
    for session in sessions:
        put(Path(session["worktree"], "draft.py"))
        talk = Transcript(user("Fix it"), answer(), id=session["conversation"], cwd=session["worktree"], ago=0)
        put(talk.path.parent / f"memory/{session['name']}.md")
    lab.ccmux("cost")


def completions(lab):
    def completing(what, words, rounds=15):
        ask = functools.partial(lab.ccmux, "__complete", *words)
        assert ask().stdout, words
        return against_python(lab, f"Completion of {what}", 12, ask, rounds)

    for what, words in LIVE_CHOICES.items():
        yield completing(what, words)
    slowest = max(catalog.SUMMARIES, key=lambda name: completing("", [name, "-"], rounds=3).value)
    yield completing(f"an option, slowest command (`{slowest}`)", [slowest, "-"])
