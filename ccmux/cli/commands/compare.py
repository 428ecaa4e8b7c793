import click

from ccmux import config
from ccmux.cli import options, output, tables
from ccmux.cli.shell import Shell
from ccmux.display import attempts
from ccmux.hosts import work
from ccmux.workflows import compare


@click.command("compare", epilog=options.examples("ccmux compare speed", "ccmux compare with-cache without-cache"))
@click.argument("names", nargs=-1, metavar="[GROUP|NAME]...")
@options.json_flag
def command(names: tuple[str, ...], as_json: bool) -> None:
    """Test each attempt as it would land, uncommitted work included, and rank them.

    Those that pass preMerge come first, then the smaller change. Nothing is changed.
    """
    settings = config.load()
    ranked = compare.compare(settings, work.attempts(settings, names), shell := Shell())
    if as_json:
        output.result_json([one.as_json() for one in ranked])
        return
    tables.show(attempts.COLUMNS, [attempts.cells(one, settings.cost) for one in ranked])
    for one in ranked:
        if one.problem:
            first, *excerpt = one.problem.split("\n")
            output.say("\n".join([f"{one.session.name}: {first}", *excerpt[-3:]]))
    if (best := ranked[0]).passed is not False and best.files:
        others = " --close-others" * bool(best.session.group)
        shell.done(f"To land the first: ccmux merge {best.session.name} --commit{others}")
