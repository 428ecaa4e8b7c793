import click

from ccmux import config, text
from ccmux.agents import status
from ccmux.cli import options, output, tables
from ccmux.cli.durations import DAY, Duration
from ccmux.display.columns import Column
from ccmux.errors import BadInput, CcmuxError
from ccmux.runs import logs
from ccmux.sessions import lookup

_DEFAULT_LINES = 50


@click.command(
    "logs",
    epilog=options.examples("ccmux logs upgrade -f", "ccmux logs -a", "ccmux logs --clean --older-than 7 --dry-run"),
)
@options.session_name
@click.option("-f", "--follow", is_flag=True, help="Go on printing until the run ends.")
@click.option(
    "-n", "--lines", type=click.IntRange(0), metavar="N", help=f"Print the last N lines. Default: {_DEFAULT_LINES}."
)
@click.option("-a", "--all", "listing", is_flag=True, help="List the logs of all runs, closed ones too.")
@click.option("--clean", is_flag=True, help="Delete the logs past logs.maxAgeDays or logs.maxSizeMB, but no live one.")
@click.option("--older-than", type=Duration(DAY), metavar="DAYS", help="With --clean: instead of maxAgeDays.")
@click.option("--dry-run", is_flag=True, help="With --clean: only say what would go.")
@options.json_flag
def command(
    name: str | None,
    follow: bool,
    lines: int | None,
    listing: bool,
    clean: bool,
    older_than: float | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Print the end of a run's log: what its window showed, with secrets masked."""
    for option, is_given in {"NAME": name is not None, "-f": follow, "-n": lines is not None}.items():
        options.one_of({option: is_given, "-a": listing, "--clean": clean})
    if not clean and (dry_run or older_than is not None):
        raise BadInput("--older-than and --dry-run need --clean", "add it: ccmux logs --clean --dry-run")
    options.one_of({"-f": follow, "--json": as_json})
    if clean:
        _clean(older_than, dry_run, as_json)
    elif listing:
        _list(logs.everything(), as_json, "No run has a log. Start one: ccmux auto --prompt TEXT")
    else:
        _print(name, _DEFAULT_LINES if lines is None else lines, follow, as_json)


def _print(name: str | None, lines: int, follow: bool, as_json: bool) -> None:
    session = lookup.find(name, closed=True, prefix=True)
    if not session.run:
        raise CcmuxError(f"{session.name} is not a run, so it has no log", f"see its screen: ccmux peek {session.name}")
    if not logs.is_live(session) and not any(path.exists() for path in logs.parts(session)):
        raise CcmuxError(
            f"{session.name} has no log: it never got as far as its task, or the log was cleaned away",
            "its conversation may still be there: ccmux history list",
        )
    found = logs.read(session, lines, follow=follow)
    if as_json:
        output.result_json(list(found))
    else:
        for line in found:
            output.result(line)


def _clean(older_than: float | None, dry_run: bool, as_json: bool) -> None:
    old = logs.expired(config.load().logs, older_than)
    for log in () if dry_run else old:
        logs.remove(log)
    _list(old, as_json, "No log is past the limits.")
    if old:
        size = text.size(sum(log.size for log in old))
        output.say(f"{'Would delete' if dry_run else 'Deleted'} {text.count(len(old), 'log')} ({size})")


def _list(found: list[logs.Log], as_json: bool, if_none: str) -> None:
    rows = [(log, status.read(log.session).state) for log in found]
    if as_json:
        output.result_json(
            [
                {
                    "name": log.session.name,
                    "project": log.session.project,
                    "status": state,
                    "file": log.session.files.log,
                    "bytes": log.size,
                    "modified": log.modified,
                }
                for log, state in rows
            ]
        )
    elif not rows:
        output.say(if_none)
    else:
        tables.show(
            [Column("RUN", shrink=True), Column("STATUS"), Column("SIZE", right=True), Column("WRITTEN", right=True)],
            [(log.session.label, state, text.size(log.size), f"{text.since(log.modified)} ago") for log, state in rows],
        )
