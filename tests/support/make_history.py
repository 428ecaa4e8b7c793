"""Writes a synthetic Claude Code folder, and the truth about it.

    python -m tests.support.make_history OUT [--size 1GB] [--sessions 1000] [--seed 1] [--end 2026-12-01]

OUT/projects/ holds transcripts, sidecars and memories; OUT/truth.json says what a correct reader must find.
The same arguments give the same bytes.
"""

import argparse
import json
import os
import random
import re
from collections import Counter, defaultdict
from datetime import UTC, datetime
from pathlib import Path

from tests.support.fake_conversation import NEEDLE, UNPRICED_MODEL, Conversation, slug
from tests.support.fake_text import Faker

TOKEN_FIELDS = ("input", "output", "cache_read", "cache_write_5m", "cache_write_1h")
END = datetime(2026, 12, 1)
READY = os.environ.get("CCMUX_BENCH_HISTORY")  # read now, because a lab empties the environment


class Truth:
    def __init__(self):
        self.files, self.sessions, self.responses = {}, {}, 0
        self.secrets, self.decoys, self.risky_commands, self.harmless_commands = [], [], [], []
        self.tokens, self.by_model, self.by_day = Counter(), defaultdict(Counter), defaultdict(Counter)

    def count_usage(self, session, model, day, tokens):
        self.responses += 1
        counts = dict(zip(TOKEN_FIELDS, tokens, strict=True))
        for total in (self.tokens, self.by_model[model], self.by_day[day], session.tokens):
            total.update(counts)

    def report(self):
        sessions = self.sessions.values()
        return {
            "bytes": sum(self.files.values()),
            "files": len(self.files),
            "session_count": len(sessions),
            "listed_by_default": sum(bool(s["prompts"] and not s["continued_in"]) for s in sessions),
            "prompts": sum(s["prompts"] for s in sessions),  # per file, so copies count again
            "responses": self.responses,
            "tokens": self.tokens,  # per response, so copies do not
            "tokens_by_model": self.by_model,
            "tokens_by_utc_day": dict(sorted(self.by_day.items())),
            "unpriced_model": UNPRICED_MODEL,
            "needle": NEEDLE,
            "needle_sessions": sum(bool(s["needles"]) for s in sessions),
            "secrets": self.secrets,
            "decoys": self.decoys,
            "risky_commands": self.risky_commands,
            "harmless_commands": self.harmless_commands,
            "sessions": self.sessions,
        }


class History:
    def __init__(self, root, size, seed):
        self.root, self.size, self.rng, self.truth = root, size, random.Random(seed), Truth()
        self.fake = Faker(self.rng, pool_lines=max(4000, min(400_000, size // 2500)))

    def generate(self, count, end):
        rng, fake = self.rng, self.fake
        projects = [
            f"/home/dev/{rng.choice(['src', 'work', 'my.apps'])}/{fake.word()}-{i}" for i in range(count // 25 + 2)
        ]
        popularity = [1 / (rank + 1) for rank in range(len(projects))]
        weights = [0 if rng.random() < 0.03 else rng.lognormvariate(0, 1.7) for _ in range(count)]
        weights.sort()  # small ones overshoot their share; the large ones absorb the difference
        left, previous = self.size, None
        for index, weight in enumerate(weights):
            budget = weight and max(1000, int(left * weight / sum(weights[index:])))
            resumes = budget and previous and previous.prompts and rng.random() < 0.03
            cwd = previous.cwd if resumes else rng.choices(projects, popularity)[0]
            session = Conversation(self, cwd, budget, end - rng.uniform(3, 90) * 86400)
            if resumes:
                session.continue_from(previous)
            session.generate()
            left -= session.size
            if previous:
                previous.finish()
            previous = session
        previous.finish()
        for cwd in projects[::2]:
            self.write_memories(self.root / "projects" / slug(cwd) / "memory")

    def write_memories(self, directory):
        directory.mkdir(parents=True, exist_ok=True)
        index = ""
        for topic in self.rng.sample(["tests", "style", "deploy", "reviews", "naming", "database"], 3):
            kind, summary = self.rng.choice(["user", "feedback", "project", "reference"]), self.fake.prose(8)
            text = f"---\nname: {topic}\ndescription: {summary}\ntype: {kind}\n---\n\n{self.fake.prose(60)}\n"
            (directory / f"{kind}_{topic}.md").write_text(text, encoding="utf-8")
            if self.rng.random() < 0.85:
                index += f"- [{topic}]({kind}_{topic}.md) - {summary}\n"
        (directory / "MEMORY.md").write_text(index, encoding="utf-8")


def make(out, size, sessions=None, seed=1, end=END):
    """Write about `size` bytes of history, for the 90 days before `end`. Returns the truth."""
    history = History(out, size, seed)
    history.generate(sessions or max(20, size // 10**6), end.replace(tzinfo=UTC).timestamp())
    truth = json.dumps(history.truth.report(), indent=1)
    (out / "truth.json").write_text(truth)
    return json.loads(truth)


def for_benchmark(lab):
    """A history of 1 GB, or the one that CCMUX_BENCH_HISTORY names, and its truth. It must not be changed."""
    folder = Path(READY).resolve() if READY else lab.root / "history"
    return folder, json.loads((folder / "truth.json").read_text()) if READY else make(folder, 10**9)


def parse_size(text):
    match = re.fullmatch(r"(\d+(?:\.\d+)?)([KMG]?)B?", text.upper())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 20MB or 1GB")
    return int(float(match[1]) * 1000 ** " KMG".index(match[2] or " "))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--size", type=parse_size, default="1GB")
    parser.add_argument("--sessions", type=int, help="default: one per megabyte, at least 20")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--end", type=datetime.fromisoformat, default=END, help="history covers the 90 days before")
    args = parser.parse_args()
    if args.out.exists() and any(args.out.iterdir()):
        parser.error(f"{args.out} is not empty")
    truth = make(args.out, args.size, args.sessions, args.seed, args.end)
    print(f"{truth['bytes'] / 1e6:.0f} MB, {truth['session_count']} sessions, {len(truth['secrets'])} secrets")


if __name__ == "__main__":
    main()
