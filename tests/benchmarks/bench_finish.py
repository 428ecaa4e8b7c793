import itertools
import statistics

from tests.benchmarks.harness import PYTHON, Figure, against_python, seconds
from tests.support.lab import put


def measure(lab):
    small, large = (
        lab.make_repo(f"app{count}", files=[f"src/{number // 20}/file{number}.py" for number in range(count)])
        for count in (200, 10_000)
    )
    names = (f"s{number}" for number in itertools.count())

    def start(repo):
        session = lab.new(next(names), repo)
        lab.launch_of(session)
        lab.commit(session["worktree"], f"{session['name']}.py")
        put(lab.home / session["worktree"] / ".env")
        return session

    def close_and_reopen(repo, rounds):
        name = start(repo)["name"]
        actions = (["ccmux", "close", name], ["ccmux", "reopen", "-d", name], PYTHON)
        times = [[seconds(lambda argv=argv: lab.run(*argv)) for argv in actions] for _ in range(rounds)]
        return map(statistics.median, zip(*times, strict=True))

    closing, reopening, python = close_and_reopen(small, 9)
    yield Figure("`close`, 200 files", closing / python, 30, note=f"{closing * 1000:.0f} ms")
    yield Figure("`reopen`, 200 files", reopening / python, 30, note=f"{reopening * 1000:.0f} ms")
    slow_closing, slow_reopening, _ = close_and_reopen(large, 3)
    yield Figure("`close`, 10,000 files", slow_closing / closing, 6, "× 200 files", f"{slow_closing:.2f} s")
    yield Figure("`reopen`, 10,000 files", slow_reopening / reopening, 6, "× 200 files", f"{slow_reopening:.2f} s")
    name = start(small)["name"]
    yield against_python(lab, "`diff`, 200 files", 20, lambda: lab.ccmux("diff", name))
