"""Reading one file for secrets and risky actions."""

import bisect
import re
from datetime import datetime

from msgspec.structs import replace

from ccmux import masking, text
from ccmux.audit import calls, excerpts, headings, prefilter, sources
from ccmux.audit.results import Leak, RiskyCall, Scanned
from ccmux.audit.sources import Source
from ccmux.checkpoints import thinning
from ccmux.claude import records
from ccmux.errors import CcmuxError
from ccmux.history import masked, transcripts
from ccmux.system.loose_json import Json, at, parse_object

_VALUE = re.compile(rb'"\w+"\s*:\s*"([\w-]{1,100})"')
# These repeat the start of a prompt, and half a secret would pass for another one.
_CUT_SHORT = ("last-prompt",)


def scan(job: tuple[Source, Scanned | None]) -> Scanned | str:
    """What the file holds, or why it can't be read. Only what was appended since the earlier result is read."""
    source, earlier = job
    try:
        if source.kind == sources.CHECKPOINTS:
            return _scan_checkpoints(source, earlier or Scanned())
        with source.open() as file:
            if not earlier or transcripts.checksum(file, earlier.read_to) != earlier.checksum:
                earlier = Scanned()
            reader = _Reader(source, earlier)
            file.seek(earlier.read_to)
            for block in prefilter.blocks(file):
                reader.read(block)
            reader.result.checksum = transcripts.checksum(file, reader.result.read_to)
    except FileNotFoundError:
        return Scanned()
    except (OSError, CcmuxError) as error:
        return sources.reason(error)
    return reader.result


def _scan_checkpoints(source: Source, earlier: Scanned) -> Scanned:
    names, known = thinning.blobs(source.store), set(earlier.blobs)
    leaks = [leak for leak in earlier.leaks if leak.blob in names]
    for blob, file in source.contents([blob for blob in names if blob not in known]):
        reader = _Reader(source, Scanned())
        for block in prefilter.blocks(file):
            reader.read(block)
        leaks += (replace(leak, blob=blob, path=masked.whole(names[blob])) for leak in reader.result.leaks)
    return Scanned((source.inode, source.size, source.changed), leaks=leaks, blobs=list(names))


class _Reader:
    def __init__(self, source: Source, earlier: Scanned) -> None:
        self.source, self.offset = source, earlier.read_to
        self.result = Scanned(
            stamp=(source.inode, source.size, source.changed),
            read_to=earlier.read_to,
            lines=earlier.lines,
            # A last line that had no end yet is read again.
            leaks=[leak for leak in earlier.leaks if leak.line <= earlier.lines],
            risky_calls=[risky for risky in earlier.risky_calls if risky.line <= earlier.lines],
            heading=earlier.heading,
        )
        self.is_bypassed = any(risky.category == calls.BYPASS for risky in self.result.risky_calls)
        self.waiting: dict[str, list[RiskyCall]] = {}
        for risky in self.result.risky_calls:
            if risky.outcome == calls.UNKNOWN:
                self.waiting.setdefault(risky.call, []).append(risky)

    def read(self, block: bytes) -> None:
        secrets, marks = prefilter.sift(block)
        self.block = block
        self.unnumbered: list[tuple[int, Leak | RiskyCall]] = []
        if self.source.kind == sources.TRANSCRIPT:
            headings.read_ends(self.result.heading, block)
            self._follow(marks)
        while secrets:
            start, end = self._line_at(secrets[-1].start)
            first = bisect.bisect_left(secrets, start, key=lambda secret: secret.start)
            self._note_secrets(block[start:end], secrets[first:])
            del secrets[first:]
        counted = 0
        for position, finding in sorted(self.unnumbered, key=lambda item: item[0]):
            self.result.lines += _newlines(block[counted:position])
            finding.line, counted = self.result.lines + 1, position
            if isinstance(finding, Leak):
                self.result.leaks.append(finding)
        self.result.lines += _newlines(block[counted:])
        if last := block.rfind(b"\n") + 1:
            self.result.read_to = self.offset + last
        self.offset += len(block)

    def _line_at(self, position: int) -> tuple[int, int]:
        return self.block.rfind(b"\n", 0, position) + 1, self.block.find(b"\n", position) + 1 or len(self.block)

    def _follow(self, marks: list[tuple[int, bytes]]) -> None:
        calls_read_to = news_read_to = 0  # a line is decoded once, however many marks it has
        for position, mark in marks:
            if mark in prefilter.CALLS:
                if position >= calls_read_to:
                    start, calls_read_to = self._line_at(position)
                    self._note_calls(self.block[start:calls_read_to], start)
            elif self._is_news(position, mark) and position >= news_read_to:
                start, news_read_to = self._line_at(position)
                if mark in prefilter.NOTES:
                    headings.read_note(self.result.heading, self.block[start:news_read_to])
                else:
                    self._note_news(self.block[start:news_read_to], start)

    def _is_news(self, position: int, mark: bytes) -> bool:
        if mark is prefilter.RESULT:
            return bool(self.waiting) and self._value(position) in self.waiting
        if mark is not prefilter.MODE:
            return True
        mode = self._value(position)
        if mode not in self.result.heading.modes and mode.isalpha() and len(mode) < 20:
            self.result.heading.modes.append(mode)
        return mode == "bypassPermissions" and not self.is_bypassed

    def _value(self, position: int) -> str:
        match = _VALUE.match(self.block, position)
        return match[1].decode() if match else ""

    def _note(self, risky: RiskyCall, position: int) -> None:
        self.result.risky_calls.append(risky)
        self.unnumbered.append((position, risky))

    def _note_calls(self, line: bytes, start: int) -> None:
        if (record := records.parse(line)) and record.type == "assistant":
            for call in records.blocks(record):
                for risk in calls.risks(call, record.cwd):
                    risky = RiskyCall(*risk, call.id, _seconds(record.timestamp))
                    self._note(risky, start)
                    self.waiting.setdefault(call.id, []).append(risky)

    def _note_news(self, line: bytes, start: int) -> None:
        record, parsed = _document(line), records.parse(line)

        def note(category: str, severity: str, detail: str, call: str) -> None:
            time = _seconds(parsed.timestamp if parsed else None)
            self._note(RiskyCall(category, severity, detail, call, time, calls.RAN), start)

        for block in at(record, "message.content", list):
            for risky in self.waiting.pop(at(block, "tool_use_id", str), ()):
                risky.outcome = calls.outcome(record, block)
        if at(record, "permissionMode") == "bypassPermissions" and not self.is_bypassed:
            self.is_bypassed = True
            note(calls.BYPASS, "high", "tool calls ran without asking", "")
        hook = at(record, "attachment", dict)
        if hook.get("type") in ("hook_non_blocking_error", "hook_cancelled"):
            name = at(hook, "hookName", str) or at(hook, "hookEvent", str)
            if name.startswith("PreToolUse"):
                why = "timed out or was cancelled" if hook["type"] == "hook_cancelled" else "failed"
                detail = excerpts.of_command(f"{name} {why}: {at(hook, 'command', str)} {at(hook, 'stderr', str)}")
                call = text.one_line(at(hook, "toolUseID", str), 100)
                note("hook failed open", "medium", detail.removesuffix(":"), call)

    def _note_secrets(self, line: bytes, secrets: list[masking.Secret]) -> None:
        kind, time, conversation = self.source.kind, None, ""
        seen_in: dict[str, str] = {}
        where, reached, echo = kind, kind in ("memory", sources.PROMPT_HISTORY), False
        if kind == sources.PROMPT_HISTORY:
            entry = _document(line)
            time = at(entry, "timestamp", int) % 10**13 / 1000 or None
            conversation = name if transcripts.is_id(name := at(entry, "sessionId", str)) else ""
        elif self.source.path.endswith(".jsonl") and kind in (sources.TRANSCRIPT, sources.TRASHED):
            record, reached = records.parse(line), True  # of a torn record, the worse must be assumed
            if record and record.type in _CUT_SHORT:
                return
            if record:
                time, seen_in = _seconds(record.timestamp), _sent(record)
                where = "tool output" if record.type == "user" else excerpts.of_command(record.type)[:30] or kind
                reached = record.type.startswith(("attachment", "api-request"))
                echo = record.type not in ("user", "assistant", "attachment")
        for value, secret in {secret.value: secret for secret in reversed(secrets)}.items():
            leak = Leak(
                fingerprint=masking.fingerprint(value),
                masked=secret.masked.encode(errors="replace").decode(),
                shape=masking.SHAPES.index(secret.shape),
                name=excerpts.safe(secret.name),
                offset=self.offset + secret.start,
                where=kind if kind == sources.TRASHED else seen_in.get(value, where),
                reached_model=reached or value in seen_in,
                echo=echo,
                time=time,
                conversation=conversation,
            )
            self.unnumbered.append((secret.start, leak))


def _sent(record: records.Record) -> dict[str, str]:
    """The secrets in the part of a record that the model saw, each with the name of its place."""
    found: dict[str, str] = {}
    for block in records.blocks(record):
        said = "prompt" if record.type == "user" else "assistant"
        where = {"tool_result": "tool output", "tool_use": "tool input"}.get(block.type, said)
        parts = (block.text.encode(errors="replace"), bytes(block.content), bytes(block.input), bytes(block.thinking))
        found |= {secret.value: where for secret in prefilter.sift(b"\n".join(parts)).secrets}
    return found


def _newlines(content: bytes) -> int:
    """`replace` finds them with memchr, and so is three times as fast as `count`."""
    return len(content) - len(content.replace(b"\n", b""))


def _document(line: bytes) -> Json:
    return parse_object(line.decode("utf-8-sig", "replace"))


def _seconds(time: datetime | None) -> float | None:
    return time.timestamp() if time else None
