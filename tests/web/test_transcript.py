"""Pages of a transcript, and Markdown."""

import json
import random

import pytest

from ccmux import masking
from ccmux.web import data, markdown, paging, transcript
from tests.support.history import SECRET, Transcript, answer, call, user
from tests.support.leaks import private_key


def opened(chat, **query):
    return data.Snapshot().conversation({"id": chat.id} | {name: str(value) for name, value in query.items()})


def targets(page):
    return [part["content"] for entry in page["entries"] for part in entry["parts"] if part["target"]]


@pytest.mark.parametrize("seed", range(20))
def test_lines_are_found_across_blocks(tmp_path, seed):
    dice = random.Random(seed)
    lines = [b"x" * dice.choice((0, 1, 65534, 65535, 65536, 140_000)) + b"\n" for _ in range(8)] + [b"end"] * (seed % 2)
    (tmp_path / "file").write_bytes(b"".join(lines))
    with open(tmp_path / "file", "rb") as file:
        for number, line in enumerate(lines):
            start = len(b"".join(lines[:number]))
            assert paging.offset_of_line(file, number + 1) == start
            assert paging.start_of_line(file, start + dice.randrange(len(line))) == start
        assert paging.offset_of_line(file, len(lines) + 1) is None


@pytest.mark.parametrize("seed", range(5))
def test_paging_either_way_shows_everything_once_and_keeps_a_result_with_its_call(seed):
    dice, written = random.Random(seed), []
    for number in range(400):
        written += dice.choice(([user(f"n{number}")], call("Bash", {"command": f"n{number}"}, "out")))
        written += [{"type": "progress"}] * dice.randrange(2)
    with open(Transcript(*written).path, "rb") as file:
        forward = [transcript.page(file, transcript.Place())]
        while forward[-1]["end"] < forward[-1]["size"]:
            forward.append(transcript.page(file, transcript.Place(forward[-1]["end"])))
        back = [transcript.page(file, transcript.Place(before=forward[0]["size"]))]
        while back[0]["start"]:
            back.insert(0, transcript.page(file, transcript.Place(before=back[0]["start"])))
    for pages in (forward, back):
        entries = [entry for page in pages for entry in page["entries"]]
        assert len(pages) > 4
        assert [entry["parts"][0]["content"] for entry in entries] == [f"n{number}" for number in range(400)]
        assert {entry["outcome"] for entry in entries if entry["role"] == "tool"} == {"ran"}


def test_no_part_shows_a_secret_or_half_of_one():
    pem, body = private_key()
    edit = {"old_string": pem, "new_string": f"{pem}\n{SECRET}"}
    chat = Transcript(
        user(SECRET),
        answer([{"type": "thinking", "thinking": "x " * 90 + SECRET}, {"type": "text", "text": f"```\n{pem}\n```"}]),
        *call("Bash", {"command": f"{'x ' * 90}{SECRET}"}, f"{'x ' * 4990}{SECRET}"),
        *call("MultiEdit", {"file_path": "a", "edits": [edit, 3]}, f"{SECRET[:9]}\x1b[0m{SECRET[9:]}"),
        *call("Write", {"file_path": "a", "content": pem}),
        {"type": "attachment", "attachment": {"type": "file", "content": SECRET}},
        user("patched", toolUseResult={"structuredPatch": [{"lines": [f"+{line}" for line in pem.split("\n")]}]}),
        *call("mcp__files__write", {"lines": pem.split("\n")}),
    )
    for line in range(1, 13):
        shown = json.dumps(opened(chat, line=line, mark="absent"))
        assert not [value for value in (SECRET[4:16], *body) if value in shown]
    assert masking.masked(SECRET) in targets(opened(chat, line=9, mark=masking.masked(SECRET)))[0]


def test_a_place_in_a_subagent_or_in_saved_output():
    chat = Transcript(user("go"), *call("Bash", {"command": "seq 9"}, "Full output saved to: tool-results/b7.txt"))
    saved = chat.beside("tool-results/b7.txt", "1\n2\n")
    subagent = chat.beside("subagents/agent-a.jsonl", chat.lines(user("Look around", isSidechain=True)))
    assert targets(opened(chat, file=saved, line=2, mark="2")) == ["Full output saved to: tool-results/b7.txt"]
    assert targets(opened(chat, file=subagent, line=1)) == ["Look around"]
    assert opened(chat)["subagents"] == [str(subagent)]


def test_a_bom_crlf_and_torn_lines_change_nothing():
    chat = Transcript(user("one"), answer("two"))
    chat.path.write_bytes(b"\xef\xbb\xbf" + chat.path.read_bytes().replace(b"\n", b"\r\n\r\n") + b'{"type":"us')
    assert [entry["parts"][0]["content"] for entry in opened(chat)["entries"]] == ["one", ["div", ["p", "two"]]]


def test_markdown_of_any_shape_is_a_shallow_tree_that_keeps_its_words():
    def words(node, depth=0):
        assert depth <= 42
        return "".join(words(child, depth + 1) for child in node[1:]) if isinstance(node, list) else str(node)

    dice = random.Random(1)
    pieces = ["*", "**", "_", "`", "\n", "\n\n", "> ", "- ", "1. ", "# ", "[", "](x)", "<b>", "~~", " ", " word "]
    sources = ["".join(dice.choices(pieces, k=30)) for _ in range(300)]
    for source in (*sources, "> " * 500 + "word", "*" * 900 + "word" + "*" * 900):
        assert words(markdown.tree(source)).count("word") == source.count("word"), source
