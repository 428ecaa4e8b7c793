import click

from ccmux import config
from ccmux.cli import new_session, options
from ccmux.cli.shell import Shell
from ccmux.errors import BadInput
from ccmux.sessions import lookup
from ccmux.workflows import fork


@click.command(
    "fork",
    epilog=options.examples("ccmux fork fix-login try-oauth", 'ccmux fork fix-login "Use OAuth instead"'),
)
@click.argument("names", nargs=-1, metavar='[NAME] (NEW | "A PROMPT")')
@click.option("--prompt", default="", help="The copy's first prompt.")
@click.option("--turn", type=click.IntRange(1), metavar="N", help="Copy it as it was just before this turn.")
@options.detach_flag
@options.yes_flag
@options.json_flag
def command(names: tuple[str, ...], prompt: str, turn: int | None, detach: bool, yes: bool, as_json: bool) -> None:
    """Copy a session's conversation, commits and uncommitted work into a new session called NEW.

    An argument with white space is the copy's first prompt, and the name is made from it.
    """
    if len(names) not in (1, 2):
        raise BadInput("fork takes the session to copy, and a name for the copy", "see: ccmux fork --help")
    source = lookup.find(names[0] if len(names) == 2 else None)
    if new_session.is_the_prompt(name := names[-1], has_another=bool(prompt)):
        name, prompt = "", name
    settings, shell = config.load(), Shell(yes)
    if turn:
        session = fork.at_turn(settings, source, turn, name, shell, prompt=prompt)
    else:
        session = fork.fork(settings, source, name, shell, prompt=prompt)
    new_session.announce(session, shell, detach=detach, as_json=as_json)
