"""What tables, popups and exports call things."""

import functools
import time
from datetime import datetime

from ccmux import paths, text
from ccmux.history import days
from ccmux.history.conversations import Conversation

SPEAKERS = {"user": "You", "assistant": "Claude"}
ORIGINS = {"user": "named by you", "agent": "named by an agent", "ai": "made up by Claude", "prompt": "first prompt"}
TITLE_STYLES = {"user": "bold", "agent": "bold", "prompt": "dim"}

_RECENT = 14 * 86400


def moment(when: float | None) -> str:
    return datetime.fromtimestamp(when, days.zone()).strftime("%Y-%m-%d %H:%M") if when else ""


def last_active(conversation: Conversation) -> str:
    if conversation.active and (idle := time.time() - conversation.active) < _RECENT:
        return text.age(idle)
    return datetime.fromtimestamp(conversation.active, days.zone()).date().isoformat() if conversation.active else ""


@functools.cache
def folder(directory: str) -> str:
    return text.one_line(paths.tilde(directory))
