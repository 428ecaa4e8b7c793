import json

from tests.benchmarks.harness import against
from tests.support.history import Transcript, answer, call, user
from tests.support.page import fetch, serving

TURN = (user("Go on"), answer("It is **done**. " * 20), *call("Bash", {"command": "make"}, "built a target\n" * 600))


def measure(lab):
    small, large = (Transcript(*TURN * 100, home=lab.home / ".claude") for _ in range(2))
    megabyte = small.path.read_bytes()
    repeats = 500_000_000 // len(megabyte)
    for _ in range(repeats):
        large.write(megabyte)

    with serving(lab) as ui:

        def page(chat, place=""):
            return lambda: json.loads(fetch(f"{ui.url}api/conversation?id={chat.id}&{place}").body)["entries"][0]

        for what, place, limit in (
            ("its start", "", 2),
            ("a search hit near its end", f"at={len(megabyte) * repeats}", 2),
            ("a finding near its end", f"line={len(TURN) * 100 * repeats}", 10),
        ):
            yield against(f"`ui`, 500 MB transcript, {what}", limit, page(large, place), page(small), "× 1 MB", 7)
