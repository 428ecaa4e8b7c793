import itertools

from tests.benchmarks.harness import Figure, against_python


def measure(lab):
    repo = lab.make_repo(files=[f"src/{number // 20}/file{number}.py" for number in range(200)])
    names = (f"s{number}" for number in itertools.count())

    def new():
        lab.ccmux("new", next(names), "--detach", cwd=repo)

    yield against_python(lab, "`--help`", 6, lambda: lab.ccmux("--help"))
    yield against_python(lab, "`new --detach`, 200 files", 20, new, rounds=19)
    few = against_python(lab, "`list`, 20 sessions", 22, lambda: lab.ccmux("list"))
    yield few
    for _ in range(180):
        new()
    many = against_python(lab, "", 0, lambda: lab.ccmux("list"), rounds=5)
    yield Figure("`list`, 200 sessions", many.value / few.value, 10, "× 20 sessions", many.note)
