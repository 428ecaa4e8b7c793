"""One page of a conversation, read straight from its file. All its text is masked."""

import difflib
import os
from collections.abc import Iterator
from io import BufferedReader
from typing import Any, NamedTuple

from ccmux.audit import calls
from ccmux.claude import records
from ccmux.claude.records import Block, Record
from ccmux.history import masked, reading
from ccmux.system.loose_json import Json, at, parse_object
from ccmux.web import markdown, paging

PAGE = 100  # records that show something
_LEAD = 8  # of them, before a place that is asked for
_PAGE_BYTES = 8_000_000
_SHOWN, _SHOWN_AT_THE_PLACE = 10_000, 1_000_000  # characters of one text
_MAX_COMPARED = 2000  # lines; difflib can take quadratic time
_MAX_EXTRA = 20  # results after the end of a page, whose calls are on it


class Place(NamedTuple):
    """A page is around `target`, or ends `before` an offset, or else begins at `start`."""

    start: int = 0
    before: int | None = None
    target: int | None = None
    mark: str = ""  # what is looked for at the target


def page(file: BufferedReader, place: Place) -> Json:
    size = os.fstat(file.fileno()).st_size
    start, end, target = paging.start_of_line(file, min(place.start, size)), size, -1
    if place.target is not None:
        target = paging.start_of_line(file, min(place.target, size))
        start = _back(file, target, _LEAD)
    elif place.before is not None:
        end = min(place.before, size)
        start = _back(file, end, PAGE)
    entries, queue, shown = _Entries(), records.Queue(), 0
    offset = file.seek(start)
    for line in records.lines(file):
        record = queue.follow(records.parse(line) or Record())
        is_full = offset >= end or (place.before is None and (shown >= PAGE or offset - start >= _PAGE_BYTES))
        if is_full and offset > target and not (entries.awaits(record) and shown < PAGE + _MAX_EXTRA):
            break
        entries.add(record, line, offset, place.mark if offset == target else None)
        shown += bool(records.blocks(record))
        offset += len(line)
    return {"entries": entries.found, "start": start, "end": offset, "size": max(size, offset)}


def _back(file: BufferedReader, end: int, count: int) -> int:
    """The offset of so many records before `end`. It goes on to a result's call, if that is near."""
    start = end
    while start and count > -_MAX_EXTRA and end - start < _PAGE_BYTES:
        start = file.seek(paging.start_of_line(file, start - 1))
        if blocks := records.blocks(records.parse(file.readline(records.MAX_LINE)) or Record()):
            count -= 1
            if count <= 0 and blocks[0].type != "tool_result":
                break
    return start


class _Entries:
    """Prompts, answers and tool calls. Each has parts: a call has its input, and its result."""

    def __init__(self) -> None:
        self.found: list[Json] = []
        self._calls: dict[str, Json] = {}

    def awaits(self, record: Record) -> bool:
        return any(block.tool_use_id in self._calls for block in records.blocks(record))

    def add(self, record: Record, line: bytes, offset: int, mark: str | None) -> None:
        """`mark` is None except at the target. If that shows nothing, or not the mark, the whole record is added."""
        is_target, texts = mark is not None, []
        limit = _SHOWN_AT_THE_PLACE if is_target else _SHOWN

        def put(entry: Json, form: str, said: str) -> None:
            texts.append(said)
            content = markdown.tree(said[:limit]) if form == "markdown" else said[:limit]
            part = {"form": form, "content": content, "offset": offset, "more": max(0, len(said) - limit)}
            entry["parts"].append(part | {"target": is_target})

        for entry, form, said in self._parts(record, line):
            put(entry, form, said)
        if mark is not None and not any(" ".join(mark.split()) in " ".join(said.split()) for said in texts):
            document = parse_object(line)
            raw = reading.call_text("", document).lstrip() if document else line.decode(errors="replace")
            put(self._new("record", record, at(document, "type", str)), "text", masked.whole(raw))

    def _new(self, role: str, record: Record, title: str = "") -> Json:
        time = record.timestamp.isoformat() if record.timestamp else None
        entry = {"role": role, "time": time, "subagent": record.is_sidechain, "title": masked.line(title, 200)}
        self.found.append(entry | {"parts": []})
        return self.found[-1]

    def _parts(self, record: Record, line: bytes) -> Iterator[tuple[Json, str, str]]:
        if prompt := records.prompt(record):
            yield self._new("user", record), "text", masked.whole(prompt)
        for block in () if prompt else records.blocks(record):
            if block.type == "tool_use":
                yield from self._call(record, block)
            elif block.type == "tool_result":
                entry = self._calls.pop(block.tool_use_id, None) or self._new("output", record)
                entry |= {"outcome": _outcome(block, line), "failed": bool(block.is_error)}
                yield entry, "output", masked.whole(reading.output_text(block))
            elif block.type == "thinking" and (thought := str(records.value(block.thinking) or "").strip()):
                yield self._new("thinking", record, thought), "markdown", masked.whole(thought)
            elif block.text.strip() and record.type == "assistant":
                yield self._new("assistant", record), "markdown", masked.whole(block.text)
            elif block.text.strip():
                yield self._new("note", record, block.text), "text", masked.whole(block.text)

    def _call(self, record: Record, block: Block) -> Iterator[tuple[Json, str, str]]:
        given = records.value(block.input)
        changes = _take_changes(block.name, given) if isinstance(given, dict) else []
        said = masked.whole(reading.call_text("", given)).strip()
        entry = self._calls[block.id] = self._new("tool", record, said.partition("\n\n")[0])
        entry["tool"] = masked.line(block.name, 80)
        yield entry, "input", said
        for old, new in changes:
            yield entry, "diff", _diff(masked.whole(old), masked.whole(new))


def _outcome(block: Block, line: bytes) -> str:
    if not block.is_error:
        return calls.RAN
    return calls.outcome(parse_object(line), {"is_error": True, "content": records.value(block.content)})


def _take_changes(tool: str, given: Json) -> list[tuple[str, str]]:
    """The old and new texts of a call that changes a file. They are taken out of its arguments."""
    if tool == "Write" and isinstance(given.get("content"), str):
        return [("", given.pop("content"))]
    edits: list[Any] = [given] if tool == "Edit" else at(given, "edits", list) if tool == "MultiEdit" else []
    whole = (edit for edit in edits if all(isinstance(at(edit, key), str) for key in ("old_string", "new_string")))
    return [(edit.pop("old_string"), edit.pop("new_string")) for edit in whole]


def _diff(old: str, new: str) -> str:
    """Every line of both, since a finding may be in one that did not change."""
    before, after = old.splitlines(), new.splitlines()
    steps: list[tuple[str, int, int, int, int]] = [("replace", 0, len(before), 0, len(after))]
    if len(before) + len(after) <= _MAX_COMPARED:
        steps = list(difflib.SequenceMatcher(None, before, after).get_opcodes())
    lines: list[str] = []
    for step, old_start, old_end, new_start, new_end in steps:
        lines += (("  " if step == "equal" else "- ") + line for line in before[old_start:old_end])
        lines += (f"+ {line}" for line in after[new_start:new_end] if step != "equal")
    return "\n".join(lines)
