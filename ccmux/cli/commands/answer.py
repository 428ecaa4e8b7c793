import click

from ccmux.agents import answer, details, rows
from ccmux.cli import options, output
from ccmux.sessions import lookup


@click.command(
    "answer",
    epilog=options.examples(
        "ccmux answer fix-login allow",
        'ccmux answer fix-login deny "Use make test"',
        "ccmux answer fix-login 2",
        'ccmux answer fix-login 1,3 "Ask me later"',
    ),
)
@click.argument("name")
@click.argument("words", nargs=-1, required=True, metavar="ANSWER...")
@click.option("--request", "request_id", metavar="ID", help="Answer only the request with this id in list --json.")
@options.json_flag
def command(name: str, words: tuple[str, ...], request_id: str | None, as_json: bool) -> None:
    """Answer what an agent is waiting for. `ccmux peek NAME` shows it.

    \b
    allow        go ahead, this once
    always       and allow the like until Claude Code exits; for a plan, accept its edits
    deny [TEXT]  refuse, and tell the agent what to do instead
    NUMBER|TEXT  for each question: an option, several as 1,3, or your own words
    """
    session = lookup.find(name)
    request = answer.answer(session, words, request_id)
    if as_json:
        output.result_json(rows.as_json(details.row(session)) | {"answered": request.id})
    else:
        output.say(f"Answered {session.name} ({request.summary})")
