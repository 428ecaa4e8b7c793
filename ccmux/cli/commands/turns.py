import click

from ccmux import text
from ccmux.agents import checkpointing
from ccmux.checkpoints.store import Checkpoint, Kind
from ccmux.cli import options, output, tables
from ccmux.display.columns import Column
from ccmux.sessions import lookup
from ccmux.workflows import turn_list

_WHEN = {Kind.START: "before", Kind.END: "end of a turn", Kind.REVIEW: "review"}


@click.command("turns", epilog=options.examples("ccmux turns fix-login", "ccmux turns fix-login --all"))
@options.session_name
@click.option("-a", "--all", "everything", is_flag=True, help="List every checkpoint, also of turns that were rewound.")
@options.json_flag
def command(name: str | None, everything: bool, as_json: bool) -> None:
    """List a session's turns, with their prompts and the files that each changed."""
    session = lookup.find(name, closed=True, prefix=True)
    if everything:
        _checkpoints([one for one in checkpointing.store_of(session).read() if one.kind is not Kind.LOOK], as_json)
        return
    listed = turn_list.of(session)
    if as_json:
        output.result_json([one._asdict() for one in listed])
        return
    if not listed:
        output.say(f"{session.name} has no turns yet; {checkpointing.why_no_turns(session)}")
        return
    rows: list[list[str | tuple[str, str]]] = []
    for one in listed:
        changed = tables.cell(f"no checkpoint: {one.problem}", "red") if one.problem else text.some(one.files)
        rows.append([str(one.turn), text.since(one.started), one.prompt, changed])
        rows += [
            [f"@{call['checkpoint']}", "", tables.cell(f"before: {call['call']}", "dim"), ""] for call in one.calls
        ]
    titles = [Column("TURN", right=True), Column("AGE"), Column("PROMPT", shrink=True), Column("FILES", shrink=True)]
    tables.show(titles, rows)
    if too_large := sorted({path for one in listed for path in one.too_large}):
        output.warn(f"too large or unreadable, and so in no checkpoint: {text.some(too_large, 10)}")


def _checkpoints(log: list[Checkpoint], as_json: bool) -> None:
    if as_json:
        keys = ("kind", "at", "label", "head", "problem")
        output.result_json([{"checkpoint": one.id} | {key: getattr(one, key) for key in keys} for one in log])
        return
    titles = [
        Column("", right=True),
        Column("AGE"),
        Column("HEAD"),
        Column("TAKEN", shrink=True),
        Column("GONE", shrink=True),
    ]
    when = (f"{_WHEN.get(one.kind, 'before')}{': ' * bool(one.label)}{one.label}" for one in log)
    tables.show(
        titles,
        (
            [f"@{one.id}", text.since(one.at), one.head[:7], said, one.problem]
            for one, said in zip(log, when, strict=True)
        ),
    )
