import os
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import click

from ccmux import hosts
from ccmux.agents import rows, send, status
from ccmux.claude import program
from ccmux.cli import options, output
from ccmux.cli.durations import SECOND, Duration
from ccmux.errors import BadInput, CcmuxError
from ccmux.sessions import lookup, store
from ccmux.sessions.record import Session


class _EndingInAPrompt(click.Command):
    """Its function gets only names as `names`, and the `prompt`, wherever that came from."""

    def invoke(self, ctx: click.Context) -> Any:
        names, to_all = ctx.params["names"], ctx.params["to_all"]
        if to_all and len(names) > 1:
            raise BadInput("--all takes no names", "quote the prompt, so that it is one argument")
        if not to_all and not names:
            raise BadInput("name a session, or use --all", 'for example: ccmux send fix-login "Now add a test"')
        has_text = bool(names) if to_all else len(names) > 1 and not _names_a_session_for_stdin(names[-1])
        names, given = (names[:-1], names[-1]) if has_text else (names, None)
        if given is None and sys.stdin.isatty():
            raise BadInput("there is no prompt", "give it as the last argument, or on stdin")
        ctx.params |= {"names": names, "prompt": _from_stdin() if given in (None, "-") else given}
        return super().invoke(ctx)


@click.command(
    "send",
    cls=_EndingInAPrompt,
    epilog=options.examples(
        'ccmux send fix-login "Now add a test"',
        "ccmux send api docs /compact",
        "git diff | ccmux send review",
        'ccmux send --all "Rebase on main"',
    ),
)
@click.argument("names", nargs=-1, metavar="NAME... [TEXT]")
@click.option("-a", "--all", "to_all", is_flag=True, help="Send to every running agent but the one that asks.")
@click.option(
    "--timeout",
    type=Duration(SECOND, may_be_zero=False),
    default=send.TIMEOUT,
    help="Give an agent so long to start, and to answer each step. Default: 60s.",
)
@options.json_flag
def command(names: tuple[str, ...], prompt: str, to_all: bool, timeout: float, as_json: bool) -> int:
    """Send a prompt to one or more agents, and see that it arrives.

    The last argument is the prompt. If it is -, or the arguments are all names, the prompt is read from stdin.
    An agent that has a dialog open is sent nothing. A prompt that starts with / runs that slash command.
    """
    sessions = _running() if to_all else list({found.id: found for found in map(lookup.find, names)}.values())
    send.as_typed(prompt)

    def deliver(session: Session) -> send.Delivery | CcmuxError:
        try:
            return send.send(session, prompt, timeout)
        except CcmuxError as error:
            return error

    with ThreadPoolExecutor(8) as pool:
        results = list(
            zip(sessions, pool.map(deliver, sessions) if sessions[1:] else map(deliver, sessions), strict=True)
        )
    for session, result in results:
        if isinstance(result, CcmuxError):
            output.warn(str(result))
        elif not as_json:
            output.say(f"{'Queued for' if result.queued else 'Sent to'} {session.name}")
    if as_json:
        output.result_json([_as_json(*pair) for pair in results])
    return int(any(isinstance(result, CcmuxError) for _, result in results))


def _names_a_session_for_stdin(last: str) -> bool:
    """In `git diff | ccmux send a b`, b is not the prompt."""
    if stat.S_IFMT(os.fstat(0).st_mode) not in (stat.S_IFIFO, stat.S_IFREG) or " " in last:
        return False
    return any(last in (row.name, row.label, row.address) for row in (*rows.here(), *hosts.rows()))


def _running() -> list[Session]:
    asker = os.environ.get("CCMUX_AGENT") if "CLAUDECODE" in os.environ else None
    found = [session for session in store.opened() if session.id != asker and status.read(session).interactive]
    if not found:
        raise CcmuxError("no agent is running", "see them all: ccmux list")
    return found


def _from_stdin() -> str:
    return sys.stdin.buffer.read(program.MAX_PROMPT_BYTES + 4).decode("utf-8", "surrogateescape")


def _as_json(session: Session, result: send.Delivery | CcmuxError) -> dict[str, object]:
    failed = isinstance(result, CcmuxError)
    return {
        "name": session.name,
        "project": session.project,
        "delivered": not failed,
        "queued": isinstance(result, send.Delivery) and result.queued,
        "error": result.problem if isinstance(result, CcmuxError) else None,
    }
