import itertools
import statistics
import threading

from contrib.scripted_api import ScriptedApi
from tests.benchmarks.harness import PYTHON, Figure, seconds


def measure(lab):
    with ScriptedApi() as api:
        lab.use_real_claude(api)
        repo = lab.make_repo(files=[f"src/{number // 20}/file{number}.py" for number in range(200)])
        names = (f"s{number}" for number in itertools.count())

        def start(*options):
            """The time from the command to the model's first request."""
            name, asked = next(names), threading.Event()
            api.scripts[name] = [lambda _: asked.set() or "done"]

            def until_asked():
                lab.new(name, repo, "--prompt", f"[[{name}]] go", *options)
                assert asked.wait(60)

            taken = seconds(until_asked)
            lab.ccmux("close", "-f", name)
            return taken

        rounds = [(start("--sandbox"), start(), seconds(lambda: lab.run(*PYTHON))) for _ in range(8)][1:]
    inside, outside, python = (statistics.median(side) for side in zip(*rounds, strict=True))
    note = f"{inside * 1000:.0f} ms against {outside * 1000:.0f} ms"
    yield Figure("What `--sandbox` adds to a start", inside - outside, 1, "s", note)
    yield Figure(
        "The same, in Python starts", (inside - outside) / python, 50, note=f"Python takes {python * 1000:.0f} ms"
    )
