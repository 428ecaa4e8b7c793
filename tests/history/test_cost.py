import json
import sys
from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price, data_snapshot
from hypothesis import given, settings
from hypothesis import strategies as st

from ccmux.claude import folders
from ccmux.config_schema import Cost
from ccmux.history import database, index, ledger, money, past, prices, spending
from tests.support.history import Transcript, answer, total, user
from tests.support.lab import put
from tests.support.terminal import Terminal

ANTHROPIC = next(provider for provider in data_snapshot.get_snapshot().providers if provider.id == "anthropic")
MILLION = 1_000_000


def test_the_records_of_one_response_count_once_at_their_highest():
    transcript = Transcript(*(answer(id="a", usage={"output_tokens": n, "input_tokens": 7}) for n in (2, 90, 40)))
    assert total()[:2] == (7, 90)
    transcript.append(answer(id="a", usage={"output_tokens": 95, "input_tokens": 7}))
    assert total()[:2] == (7, 95)


@pytest.mark.parametrize("sign", ["requestSessionId", "continued-in"])
def test_a_copy_counts_once_and_for_the_original(sign):
    copy = Transcript(id="copy")
    copy.append(answer(id="a", **({"requestSessionId": "original"} if sign == "requestSessionId" else {})), answer())
    original = Transcript(answer(id="a"), id="original")
    index.update()
    if sign == "continued-in":
        original.append({"type": "continued-in", "continuedInSessionId": "copy"})
    assert (total().output, original.indexed.cost, copy.indexed.cost) == (2000, 0.025, 0.025)
    original.path.unlink()
    assert (total().output, copy.indexed.cost) == (2000, 0.025)
    database.discard()
    assert (total().output, copy.indexed.cost) == (2000, 0.025)


@pytest.mark.parametrize("mark", ["requestRef", "requestId"])
def test_a_gateway_that_repeats_one_id(mark):
    replies = [answer(id="msg_1", **{mark: str(n)}) for n in range(10) for _ in range(1 + n % 3)]
    Transcript(*replies)
    Transcript(*replies[:5])
    assert total().output == 10_000


def test_a_gateway_that_gives_no_id():
    replies = [answer(requestRef=str(n), uuid=f"{n} {block}") for n in range(10) for block in range(1 + n % 3)]
    Transcript(*(reply | {"message": reply["message"] | {"id": None}} for reply in replies))
    assert total().output == 10_000


def test_anthropics_own_id_counts_once_under_any_request():
    Transcript(*(answer(id="msg_01" + "a" * 22, requestId=request) for request in ("req_1", "req_2")))
    assert total().output == 1000


def test_past_cost_outlives_the_transcript_and_the_cache_and_returns_once(lab, repo):
    old = Transcript(user("go"), answer(), cwd=repo, ago=40 * 86400)
    subagent = old.beside("subagents/agent-a.jsonl", old.lines(answer()))
    Transcript(answer())

    def rows():
        return [lab.json("cost", "--by", by)["rows"] for by in ("day", "project")]

    before, content = rows(), old.path.read_text()
    old.path.unlink()
    subagent.unlink()
    database.discard()
    assert rows() == before
    assert "its transcript is gone" in lab.ccmux("cost", "--by", "session").stdout
    put(old.path.parents[1] / "moved" / old.path.name, content)
    assert total().output == 3000
    put(old.path, content)
    assert total().output == 3000 and old.indexed.title == "go"


def test_damaged_past_spending_is_set_aside_and_made_again():
    old = Transcript(answer())
    index.update()
    past.path().write_bytes(b"x" * 9999)
    for _ in range(2):
        Transcript(answer())
        index.update()
    old.path.unlink()
    database.discard()
    assert total().output == 3000
    assert [file.stat().st_size for file in past.path().parent.glob("*.damaged-*")] == [9999]


def test_a_first_build_finds_copies_of_what_it_has_settled_already(monkeypatch):
    monkeypatch.setattr(ledger, "_AT_ONCE", 1)
    for number in range(5):
        Transcript(answer(id="shared"), answer(id=f"pair {number // 2}"), answer())
    assert total().output == 9000


def test_however_files_share_responses_grow_and_go_each_counts_once_at_its_highest():
    transcripts = [Transcript() for _ in range(3)]
    response = st.tuples(st.sampled_from("abcd"), st.integers(1, 9), st.sampled_from(["one", "another"]))

    @settings(max_examples=25)
    @given(st.lists(st.tuples(st.sampled_from(transcripts), st.lists(response, max_size=4)), max_size=6))
    def check(steps):
        held = {}
        for transcript in transcripts:
            transcript.path.unlink(missing_ok=True)
        database.discard()
        past.path().unlink(missing_ok=True)
        for transcript, responses in steps:
            if responses:
                if not transcript.path.exists():  # a new file takes the place of what the old one held
                    held.pop(transcript.id, None)
                transcript.append(*(answer(id=id, model=m, usage={"output_tokens": n}) for id, n, m in responses))
                held.setdefault(transcript.id, []).extend(responses)
            else:
                transcript.path.unlink(missing_ok=True)
            highest = {id: n for id, n, _ in sorted(each for its in held.values() for each in its)}
            assert total().output == sum(highest.values())

    check()


def test_subagents_count_wherever_they_are_written():
    echo = {"type": "progress", "data": {"type": "agent_progress", "message": answer(id="echoed")}}
    only_copy = {"type": "progress", "data": {"type": "agent_progress", "message": answer()}}
    transcript = Transcript(user("go"), answer(isSidechain=True), echo, only_copy)
    transcript.beside("subagents/agent-a.jsonl", transcript.lines(answer(id="echoed")))
    transcript.beside("subagents/workflows/wf_1/agent-b.jsonl", transcript.lines(answer()))
    put(transcript.path.with_name("agent-c.jsonl"), transcript.lines(answer()))
    assert (total().output, transcript.indexed.cost) == (5000, pytest.approx(0.125))


def test_advice_counts_under_its_own_model():
    steps = [
        {"type": "message", "output_tokens": 1000},
        {"type": "advisor_message", "model": "claude-haiku-4-5", "input_tokens": 50, "output_tokens": 7},
    ]
    Transcript(*[answer(id="a", usage={"iterations": steps})] * 2)
    rows = spending.by_model().rows
    assert {name: its[:2] for name, its in rows.items()} == {"claude-opus-4-7": (0, 1000), "claude-haiku-4-5": (50, 7)}


@pytest.mark.parametrize(
    ("model", "usage", "usd"),
    [
        ("claude-opus-4-7", {"cache_creation_input_tokens": MILLION}, 6.25),
        (
            "claude-opus-4-7",
            {"cache_creation_input_tokens": MILLION, "cache_creation": {"ephemeral_1h_input_tokens": MILLION}},
            10,
        ),
        ("claude-opus-4-8", {"output_tokens": MILLION, "speed": "fast"}, 50),
        ("claude-opus-4-8[1m]", {"output_tokens": MILLION, "speed": "standard"}, 25),
        ("claude-opus-4-7", {"output_tokens": MILLION, "speed": "fast"}, 150),
        ("claude-opus-4-6", {"cache_read_input_tokens": MILLION, "speed": "fast", "inference_geo": "us"}, 3.3),
        ("global.anthropic.claude-opus-4-5-20251101-v1:0", {"output_tokens": MILLION}, 25),
        ("us.anthropic.claude-opus-4-5-20251101-v1:0", {"output_tokens": MILLION}, 27.5),
        ("arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-sonnet-5", {"output_tokens": MILLION}, 11),
        ("us.anthropic.claude-opus-4-1-20250805-v1:0", {"output_tokens": MILLION}, 75),
        ("apac.anthropic.claude-sonnet-4-20250514-v1:0", {"output_tokens": MILLION}, 15),
        ("claude-3-5-haiku@20241022", {"output_tokens": MILLION}, 4),
        ("claude-opus-4-5@20251101", {"server_tool_use": {"web_search_requests": 100}, "input_tokens": MILLION}, 6.5),
        ("claude-sonnet-4-5", {"input_tokens": 200_000}, 0.6),
        ("claude-sonnet-4-5", {"input_tokens": 200_001}, 1.200006),
    ],
)
def test_prices(model, usage, usd):
    Transcript(*(answer(model=model, usage={"output_tokens": 0} | usage) for _ in range(2)))
    assert total().usd == pytest.approx(2 * usd)


@pytest.mark.parametrize(
    ("when", "band", "usd"),
    [("02-17T07:59", 0, 75), ("02-17T08:00", 0, 150), ("03-01T00:00", 2, 225), ("04-01T00:00", 2, 150)],
)
def test_fast_mode_costs_what_it_did_then(when, band, usd):
    moment = datetime.fromisoformat(f"2026-{when}Z").timestamp()
    counts = [0, MILLION, 0, 0, 0, 0]
    assert prices.Prices({}, prices.listed).usd(moment, "claude-opus-4-6", prices.FAST, band, counts) == pytest.approx(
        usd
    )


def test_the_place_is_known_from_the_request_and_vertex_can_be_global():
    Transcript(answer(requestedModel="eu.anthropic.claude-opus-4-7"), answer(id="msg_vrtx_1"))
    assert total().usd == pytest.approx(0.055)
    put(folders.config_dir() / "settings.json", '{"env": {"CLOUD_ML_REGION": "global"}}')
    assert total().usd == pytest.approx(0.0525)


@given(
    st.sampled_from([model.id for model in ANTHROPIC.models if model.is_match(model.id)]),
    st.lists(st.integers(0, 120_000), min_size=5, max_size=5),
    st.booleans(),
    st.datetimes(datetime(2025, 1, 1), datetime(2027, 1, 1), timezones=st.just(UTC)),
)
def test_the_stored_rates_give_what_genai_prices_gives(model, counts, fast, when):
    fresh, output, read, for_minutes, for_an_hour = counts
    prompt = fresh + read + for_minutes + for_an_hour
    usage = Usage(
        input_tokens=prompt,
        output_tokens=output,
        cache_read_tokens=read,
        cache_write_tokens=for_minutes + for_an_hour,
        cache_write_1h_tokens=for_an_hour,
    )
    fast = fast and model not in ("claude-opus-4-6", "claude-opus-4-7")  # it has no price for these
    context = {"speed": "fast"} if fast else None
    theirs = calc_price(usage, model, provider_id="anthropic", genai_request_timestamp=when, price_context=context)
    ours = prices.Prices({}, prices.listed).usd(
        when.timestamp(), model, fast, max(0, prompt - 1) // prices.BAND, [*counts, 0]
    )
    assert ours == pytest.approx(float(theirs.total_price))


def test_an_unknown_model_is_unpriced_until_the_config_prices_it(lab):
    Transcript(answer(), answer(model="qwen3-coder", usage={"cache_read_input_tokens": 10_000}))
    Transcript(answer(model="<synthetic>", usage={"output_tokens": 0}))
    report = lab.json("cost", "--by", "model")
    assert (report["unpriced"], [row["usd"] for row in report["rows"]]) == (["qwen3-coder"], [0.025, None])
    shown = lab.ccmux("cost", "--by", "model")
    assert "unpriced" in shown.stdout and "$0.03+" in shown.stdout and "$0.00" not in shown.stdout
    assert "list prices" in shown.stderr and "qwen3-coder" in shown.stderr
    lab.configure(cost={"models": {"qwen3-coder": {"input": 1, "output": 2}}})
    assert (total().usd, total().unpriced) == (pytest.approx(0.028), frozenset())


def test_days_are_local_days(lab, monkeypatch):
    times = ("2026-03-31T18:10:00Z", "2026-03-31T18:20:00Z", "2026-04-01T03:00:00Z")
    Transcript(*(answer(timestamp=time) for time in times))

    def days(*args, **env):
        report = lab.run("ccmux", "cost", "--json", *args, env=env).stdout  # a new process, which reads TZ
        return {row["key"]: row["output"] // 1000 for row in json.loads(report)["rows"]}

    assert days(TZ="America/New_York") == {"2026-03-31": 3}
    assert days(TZ="America/New_York", CCMUX_TIMEZONE="Asia/Kathmandu") == {"2026-03-31": 1, "2026-04-01": 2}
    assert days("--by", "month", "--since", "2026-04-01", CCMUX_TIMEZONE="Asia/Kathmandu") == {"2026-04": 2}
    assert "Mars/Base" in lab.refused("cost", env={"CCMUX_TIMEZONE": "Mars/Base"}, code=2)
    assert "7d" in lab.refused("cost", "--since", "01/02/2026", code=2)


def test_a_project_takes_in_its_subfolders_and_worktrees(lab, repo):
    lab.git(repo, "worktree", "add", "-q", lab.home / "other")
    for folder in (repo, repo / "src", lab.home / "other", repo / ".claude/worktrees/gone", "/else"):
        Transcript(answer(), cwd=folder)
    assert [(row["project"], row["output"]) for row in lab.json("cost", "--by", "project")["rows"]] == [
        ("~/code/app", 4000),
        ("/else", 1000),
    ]


def test_the_chart_and_the_currency(lab):
    Transcript(answer(usage={"output_tokens": MILLION}, timestamp="2026-01-01T12:00:00Z"), answer())
    lab.configure(cost={"currency": "JPY", "exchangeRate": 150})
    terminal = Terminal(lab, "sh", "-c", "ccmux cost; cat")
    lines = terminal.wait_for("list prices").split("\n")
    assert "¥3,750  ██████████" in lines[1] and "█" not in lines[2] and "¥3,754" in lines[3]
    lab.configure(cost={"currency": "EUR"})
    done = lab.ccmux("cost")
    assert "$25.00" in done.stdout and "cost.exchangeRate" in done.stderr


def test_a_narrow_terminal_loses_counts_but_not_the_price_or_the_chart(lab):
    Transcript(answer(usage={"output_tokens": MILLION}))
    lines = Terminal(lab, "sh", "-c", "ccmux cost; cat", size=(40, 9)).wait_for("list prices").split("\n")
    assert lines[0].split() == ["DAY", "INPUT", "COST"] and "$25.00  ██████████" in lines[1]
    assert lines[2].startswith("Total")


@pytest.mark.parametrize("count", [12.0, "12"])
def test_a_count_is_read_however_a_gateway_wrote_it(count):
    Transcript(answer(usage={"output_tokens": count}))
    assert total().output == 12


def test_amounts():
    assert [money.show(usd, Cost()) for usd in (0, 0.001, 1234.5)] == ["$0.00", "<$0.01", "$1,234.50"]
    assert money.show(2, Cost(currency="CHF", exchange_rate=0.9)) == "1.80 CHF"
    assert prices.of_response(Cost(), "claude-opus-4-7", 0, 1000, 0, 0) == 0.025


def test_a_warm_index_needs_no_price_list_and_nothing_opens_a_socket(lab):
    transcript = Transcript(user("go"), answer())
    put(folders.config_dir() / "memory/a.md")
    script = """
import sys
sys.addaudithook(lambda event, _: event.startswith("socket.") and event != "socket.__new__" and sys.exit(event))
from ccmux.cli.main import ccmux
for line in ("cost", "history list", "history grep go", "history show go", "memory list"):
    ccmux.main(line.split(), standalone_mode=False)
print("genai_prices" in sys.modules)"""
    assert lab.run(sys.executable, "-c", script).stdout.endswith("True\n")
    transcript.append(answer())
    assert lab.run(sys.executable, "-c", script).stdout.endswith("False\n")
    assert total().usd == 0.05
