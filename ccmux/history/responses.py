"""The responses among a transcript's records, with their tokens."""

import collections
from datetime import UTC, datetime

import msgspec

from ccmux.claude.records import Message, Progress, Record, Usage
from ccmux.history import ledger, masked, prices
from ccmux.history.database import QUARTER
from ccmux.history.prices import BAND, FAST, REGIONAL, VERTEX

# A time outside these is from a wrong clock.
EARLIEST, LATEST = datetime(2000, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)

_PRIME = 7640891576956012829  # the remainder of an id is its hash


class Responses:
    def __init__(self) -> None:
        # By id: the usage, the model, the time, the conversation that asked, and the model that it asked for. Not the
        # record, which would keep its whole line in memory.
        self.found: dict[str, tuple[Usage, str, datetime | None, str, str]] = {}

    def add(self, record: Record, conversation: str) -> None:
        time = record.timestamp
        if type(record.data) is Progress and type(record.data.message) is Record:
            record = record.data.message
            time = record.timestamp or time
        if record.type != "assistant" or type(message := record.message) is not Message or not (usage := message.usage):
            return
        name = message.id
        # Anthropic's ids are unique, but a gateway may give every response the same one, or none.
        if len(name) < 28 or name[:5] != "msg_0" or (record.request_ref and not record.request_id):
            asked = record.request_ref or record.request_id
            name = name or asked or record.uuid or f"{conversation} {time}"
            name = f"{name} {asked or (usage.input_tokens, usage.cache_read_input_tokens)}"
        # One response is a record for each block. Their counts of output grow, so the highest is the true one.
        if not (seen := self.found.get(name)) or usage.output_tokens >= seen[0].output_tokens:
            asker = record.request_session_id or record.session_id
            self.found[name] = usage, message.model, time, asker, record.requested_model

    def packed(self, conversation: str) -> bytes:
        """As a batch for the ledger. Empty if there are none."""
        advice = {
            f"{name} advice {number}": (step, step.model or "", *seen[2:])
            for name, seen in self.found.items()
            if seen[0].iterations  # the other kinds of step repeat the usage
            for number, step in enumerate(step for step in seen[0].iterations if step.type == "advisor_message")
        }
        batch: ledger.Batch = collections.defaultdict(list)
        for name, (usage, model, time, asker, requested) in (self.found | advice).items():
            written, cache_read = usage.cache_creation_input_tokens or 0, usage.cache_read_input_tokens or 0
            fresh, output, for_an_hour = usage.input_tokens, usage.output_tokens, 0
            if split := usage.cache_creation:
                for_an_hour = split.ephemeral_1h_input_tokens
                written = written - for_an_hour if written > for_an_hour else split.ephemeral_5m_input_tokens
            prompt = fresh + cache_read + written + for_an_hour
            if not (prompt or output):
                continue  # an API error, in the guise of a response
            quarter = 0
            if time and EARLIEST < time < LATEST:
                since = time - prices.EPOCH  # several times as quick as time.timestamp()
                quarter = (since.days * 86400 + since.seconds) // QUARTER
            searches = usage.server_tool_use.web_search_requests if usage.server_tool_use else 0
            # Past spending is stored under these keys, so a copy would count twice if they were made in another way.
            key, is_own = int.from_bytes(name.encode()) % _PRIME, asker == conversation or not asker
            mode = FAST * (usage.speed == "fast") | REGIONAL * (usage.inference_geo == "us")
            mode |= (requested and prices.place(requested)) or VERTEX * (name[:9] == "msg_vrtx_")
            group = quarter, masked.name(model) or "unknown", mode, prompt and (prompt - 1) // BAND
            batch[group].append((key, is_own, fresh, output, cache_read, written, for_an_hour, searches))
        return msgspec.msgpack.encode(batch) if batch else b""
