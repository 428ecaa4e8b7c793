"""The little that a report says about a conversation. Building the history index for it would double a first audit."""

import itertools
import re
from io import BytesIO

from ccmux.audit.results import Heading
from ccmux.claude import records
from ccmux.history import masked, transcripts

_TIME = re.compile(rb'"timestamp"\s*:\s*"([\dT:-]{19})')
_OPENING_LINES = 30
_WIDTH = 80


def read_ends(heading: Heading, block: bytes) -> None:
    """The first records give the start and the first prompt, and the last one the latest activity."""
    for line in () if heading.title else itertools.islice(BytesIO(block), _OPENING_LINES):
        if record := records.parse(line):
            heading.started = heading.started or (record.timestamp.timestamp() if record.timestamp else None)
            heading.conversation = record.session_id if transcripts.is_id(record.session_id) else heading.conversation
            heading.directory = heading.directory or masked.whole(record.cwd[:4096])
            if record.type == "user" and (prompt := records.prompt(record)):
                heading.title = masked.line(prompt, _WIDTH)
                break
    if latest := _TIME.match(block, max(0, block.rfind(b'"timestamp"'))):
        heading.active = latest[1].decode()


def read_note(heading: Heading, line: bytes) -> None:
    if record := records.parse(line):
        heading.is_continued |= bool(record.continued_in_session_id)
        for rank, title in enumerate((record.ai_title, record.agent_name, record.custom_title), 1):
            if title and rank >= heading.rank:
                heading.title, heading.rank = masked.line(title, _WIDTH), rank
