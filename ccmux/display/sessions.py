"""What `list`, the dashboard and the sidebar say of a row."""

import itertools
import re

from ccmux import text
from ccmux.agents.rows import Question, Request, Row
from ccmux.display import styles
from ccmux.sessions.lifecycle import State

_MARKUP = re.compile(r"(?m)^#+ |^```.*|\*\*|`")


def name(row: Row, *, with_project: bool) -> str:
    return f"{row.project}:" * with_project + row.address


def state(row: Row) -> tuple[str, str]:
    """A word, and its style."""
    is_unread = row.unread and row.status in (State.IDLE, State.DONE)
    word, style = ("unread", "bold green") if is_unread else (row.status, styles.STATES[row.status])
    return (f"{word}, unguarded", "bold red") if row.unguarded and row.window else (word, style)


def summary(row: Row) -> str:
    """What the agent asks or is doing, or else the start of its last message."""
    if row.request and row.request.kind != "other":
        return row.request.summary
    if row.resumes_at:
        return f"until {text.clock(row.resumes_at)}"
    if row.status is State.WORKING:
        return row.doing or row.detail
    said = row.last_message if row.status is State.IDLE else row.detail
    return " · ".join([*addresses(row), *filter(None, [text.one_line(_MARKUP.sub("", (said or "")[:1000]), 200)])])


def addresses(row: Row) -> list[str]:
    where = "sandbox" if row.sandboxed else row.host or "localhost"
    return [f"{where}:{port}" for port in row.serving]


def changes(row: Row) -> str:
    if not (counts := row.changes):
        return row.uncounted or ""
    marked = zip("±↑↓", (counts.uncommitted, counts.ahead, counts.behind), strict=True)
    return " ".join(f"{mark}{number}" for mark, number in marked if number) or "none"


def asked(request: Request) -> str:
    """All of it, as plain text."""
    lines = [
        f"Asks: {request.tool or request.summary}",
        request.reason and f"The guard: {request.reason}",
        request.text,
    ]
    for question in request.questions:
        lines += [question.question + " (one or more)" * question.multiple, *options(question)]
    return "\n".join(filter(None, [*lines, request.always and f"always allows {request.always}"]))


def options(question: Question) -> list[str]:
    described = itertools.zip_longest(question.options, question.descriptions)
    return [f"{at}. {label}{f': {more}' if more else ''}" for at, (label, more) in enumerate(described, 1)]
