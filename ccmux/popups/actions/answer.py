"""Answering the request that is in the preview."""

import functools
from collections.abc import Sequence

from ccmux import text
from ccmux.agents import answer
from ccmux.agents.rows import Request, Row
from ccmux.display import sessions
from ccmux.hosts import verbs
from ccmux.popups.base import Action
from ccmux.popups.board import Board


def allow(verb: str, board: Board, row: Row) -> None:
    request = _seen(board, row)
    if request.format == "text" and board.turn_page():
        board.say("There was more of it to read. Press the key again at its end.")
        return
    _finish(board, row, [verb], f"Allowed {request.summary}" + f", and {request.always}" * (verb == "always"))


def deny(board: Board, row: Row) -> None:
    assert row.request
    about = text.one_line(row.request.summary, 200)
    message = board.ask(f"Deny {about}\nWhat should {row.name} do instead?", board.drafts.get(row.key, ""), lines=True)
    if message is not None:
        board.drafts[row.key] = message  # if the request has gone, Ctrl-S offers it as a prompt
        _finish(board, row, ["deny", message], f"Denied {about}")


def reply(digit: str, board: Board, row: Row) -> None:
    """A digit answers the first question at once, if that takes one option."""
    request, words = _seen(board, row), list[str]()
    for number, question in enumerate(request.questions, 1):
        typed, key = digit * (number == 1), f"{row.key} {request.id} {number}"
        if not typed or question.multiple:
            place = f" ({number} of {len(request.questions)})" * (len(request.questions) > 1)
            how = f"Type {'numbers, as in 1 3' if question.multiple else 'a number'}, or your own words."
            options = "\n".join([*sessions.options(question), "", how])
            default = f"{typed} " if typed else board.drafts.get(key, "")
            if not (typed := (board.ask(question.question + place, default, detail=options) or "").strip()):
                return
        board.drafts[key] = typed
        words.append(answer.AS_TEXT * (typed in ("allow", "always", "deny")) + typed)
    _finish(board, row, words, f"Answered {request.summary}")


def _seen(board: Board, row: Row) -> Request:
    assert row.request
    board.require_seen(row)
    return row.request


def _finish(board: Board, row: Row, words: Sequence[str], headline: str) -> None:
    """The words are the arguments of `ccmux answer NAME`."""
    assert row.request
    answer.require_the_user()  # a host could not tell
    board.do(row, verbs.answer_request, words, row.request.id)
    board.drafts.pop(row.key, None)
    board.move_on(row)
    board.say(text.one_line(f"{row.address}: {headline}", 150))


def _offers(verb: str, row: Row) -> bool:
    return bool(row.request and row.request.kind != "question" and verb in row.request.options)


def _has_option(number: int, row: Row) -> bool:
    return bool(row.request and row.request.kind == "question" and number <= len(row.request.options))


def can_be_answered(row: Row) -> bool:
    return bool(row.request and row.request.kind != "other")


_do = functools.partial
ACTIONS = (
    Action("ctrl+y", "allow", _do(allow, "allow"), help="Allow the request, once", when=_do(_offers, "allow")),
    Action("ctrl+a", "always", _do(allow, "always"), help="Allow it, and the like", when=_do(_offers, "always")),
    Action("ctrl+y", "answer", _do(reply, ""), help="Answer the question", when=_do(_has_option, 0)),
    Action("ctrl+k", "deny", deny, help="Refuse, and say what to do instead", when=can_be_answered),
    *(
        Action(key, f"option {key}", _do(reply, key), when=_do(_has_option, int(key)), footer=False)
        for key in "123456789"
    ),
)
