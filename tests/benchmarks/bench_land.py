from tests.benchmarks.harness import Figure, seconds
from tests.support.finishing import make


def measure(lab):
    repo = lab.make_repo(files=[f"src/{number // 20}/file{number}.py" for number in range(200)])
    lab.configure(projects={"app": {"path": str(repo), "preMerge": "sleep 5"}})
    singly, together = ([f"{kind}{number}" for number in range(10)] for kind in ("single", "queued"))
    for name in singly + together:
        lab.commit(make(repo, name).worktree, f"{name}.py")
    queue = seconds(lambda: lab.ccmux("merge", *together))  # first, so that it pays for making the checkout
    single = seconds(lambda: [lab.ccmux("merge", name) for name in singly])
    note = f"{queue:.1f} s against {single:.1f} s"
    yield Figure("`merge` of ten sessions, with a 5 s test", queue / single, 0.25, "× ten single merges", note)
