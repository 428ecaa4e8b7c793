import re
import string
import sys
from pathlib import Path
from typing import Any

import click

from ccmux import config, paths, text
from ccmux.cli import conversation_table, options, output
from ccmux.cli.conversations import all_named, everything, named
from ccmux.cli.filters import filter_options, query_words
from ccmux.cli.parsing import ListByDefault, suspect_typo
from ccmux.cli.shell import Shell
from ccmux.display.columns import cut, width
from ccmux.display.export import markdown
from ccmux.errors import BadInput, Taken
from ccmux.history import search, selection
from ccmux.history.conversations import Conversation
from ccmux.history.conversations import as_json as to_json
from ccmux.history.selection import Filters
from ccmux.system import files
from ccmux.workflows import conversation_changes

_ids_flag = click.option("-q", "--ids", is_flag=True, help="Print only the ids.")
_tools_flag = click.option("--tools", is_flag=True, help="Include tool calls, their output and thinking, in full.")
_some_conversations = click.argument("conversations", nargs=-1, required=True, metavar="CONVERSATION...")


@click.group(
    "history",
    cls=ListByDefault,
    epilog=options.examples("ccmux history --here", "ccmux history grep connection pool", "ccmux history show 3f2a"),
)
def command() -> None:
    """Work with every Claude Code conversation on this machine. With no command, list them.

    A CONVERSATION is a session's name, the start of an id, a title, or a part of a title. A - reads ids from stdin.
    """


@command.command(
    "list",
    epilog=options.examples(
        "ccmux history list login --newer 7d",
        "ccmux history list --sort cost -n 10 --format '{short_id} {cost:.2f} {title}'",
    ),
)
@query_words
@filter_options
@_ids_flag
@click.option("--format", "template", metavar="TEMPLATE", help="A line each, such as '{short_id} {title}'.")
@options.json_flag
def list_(filters: Filters, ids: bool, template: str | None, as_json: bool) -> None:
    """List conversations, those with every word of QUERY in a title, directory, id, branch, or first or last prompt."""
    options.one_of({"-q": ids, "--format": template is not None, "--json": as_json})
    known = everything()
    matches = selection.matching(known, filters._replace(limit=None))
    found = matches[: filters.limit]
    if not found:
        suspect_typo(is_for_script=as_json or ids or template is not None)
    if as_json:
        output.result_json([to_json(each) for each in found])
    elif template is not None:
        output.result_styled([_formatted(template, each) for each in found])
    elif ids:
        output.result_styled([each.id for each in found])
    else:
        conversation_table.show(found)
        if sys.stdout.isatty():
            hidden = len(selection.matching(known, filters._replace(limit=None, hidden=True))) - len(matches)
            footer = f"{len(found):,} of " * (len(found) < len(matches)) + text.count(len(matches), "conversation")
            output.say(footer + f"; -a shows {hidden:,} more, with no prompt or continued in another" * bool(hidden))


def _formatted(template: str, conversation: Conversation) -> str:
    fields = to_json(conversation) | {"short_id": conversation.short_id, "prs": " ".join(conversation.prs)}
    parts = []
    try:
        for literal, name, spec, conversion in string.Formatter().parse(template):
            parts.append(literal)
            if name is not None and name not in fields:
                raise BadInput(f"--format has no field {name or '{}'}", f"there are: {', '.join(fields)}")
            if name is not None:
                value = string.Formatter().convert_field(fields[name], conversion)
                padded = re.match(r"(?:.?[<>^])?[ +0-]*(\d*)", spec or "")
                parts.append(" " * int((padded and padded[1]) or 0) if value is None else format(value, spec or ""))
    except ValueError as error:
        raise BadInput(f"--format can't be used: {error}", "write it as in Python: '{short_id} {title:.40}'") from None
    return text.plain("".join(parts))


@command.command(epilog=options.examples("ccmux history show 3f2a", "ccmux history show fix-login --tools"))
@_some_conversations
@click.option("--brief", is_flag=True, help="Only the facts, and the first and last prompt.")
@_tools_flag
@options.json_flag
def show(conversations: tuple[str, ...], brief: bool, tools: bool, as_json: bool) -> None:
    """Print the facts of conversations, and what was said, with secrets masked."""
    from ccmux.cli import conversation_view

    found = all_named(everything(), conversations, latest=True)
    if as_json:
        output.result_json([conversation_view.as_json(each, brief=brief, details=tools) for each in found])
        return
    screen, pricing = conversation_view.console(), config.load().cost
    for position, each in enumerate(found):
        if position:
            screen.print()
        conversation_view.show(screen, each, pricing, brief=brief, details=tools)


@command.command(
    epilog=options.examples(
        "ccmux history grep leak 'connection pool'", "ccmux history grep -E 'ERR-[0-9]+' --tools --here"
    )
)
@click.argument("words", nargs=-1, required=True, metavar="TEXT...")
@click.option("-E", "--regex", is_flag=True, help="TEXT is a regular expression.")
@click.option("--tools", is_flag=True, help="Search commands, their output and thinking too. It is slower.")
@click.option("--max", "most", type=click.IntRange(min=0), default=3, metavar="N", help="Hits for each; 0 for all.")
@filter_options
@_ids_flag
@options.json_flag
def grep(
    words: tuple[str, ...], regex: bool, tools: bool, most: int, filters: Filters, ids: bool, as_json: bool
) -> None:
    """Find the conversations with all the words, in any order, in prompts and answers. Quotes make a phrase."""
    pattern = search.expression(" ".join(words)) if regex else search.query(selection.as_typed(words))
    chosen = selection.matching(everything(), filters._replace(hidden=True, limit=None))
    limit = 1 if ids else most or None
    if tools:
        hits = search.in_everything(pattern, chosen, limit, Shell())
    else:
        hits = search.in_messages(pattern, chosen, limit)
    found = [each for each in chosen if each.key in hits][: filters.limit]
    if as_json:
        output.result_json([to_json(each) | {"hits": list(map(_hit_json, hits[each.key]))} for each in found])
    elif ids:
        output.result_styled([each.id for each in found])
    elif not found:
        output.say("No conversation has that." + " --tools searches commands and their output too." * (not tools))
    else:
        screen, lines = output.screen_width(), []
        for each, row in zip(found, conversation_table.lines(found)[1:], strict=True):
            lines += [row, *(_hit_line(hit, screen) for hit in hits[each.key])]
        output.result_styled(lines)


def _hit_line(hit: search.Hit, screen: int) -> str:
    role, before, match, after = hit[:4]
    room = screen - len(f"    {role}: ")
    match = cut(match, room)
    room -= width(match)
    before = cut(before, max(room // 3, room - width(after)), keep_end=True)
    after = cut(after, room - width(before))
    return f"    {output.styled(f'{role}:', 'dim')} {before}{output.styled(match, 'bold red')}{after}"


def _hit_json(hit: search.Hit) -> dict[str, Any]:
    return {"role": hit.role, "text": hit.before + hit.match + hit.after}


@command.command(epilog=options.examples("ccmux history export fix-login -o fix-login.md"))
@_some_conversations
@click.option("-o", "--output", "file", type=click.Path(dir_okay=False, path_type=Path), help="Write this new file.")
@_tools_flag
def export(conversations: tuple[str, ...], file: Path | None, tools: bool) -> None:
    """Write conversations as Markdown, with secrets masked."""
    found = all_named(everything(), conversations, latest=True)
    paragraphs = (paragraph for each in found for paragraph in markdown(each, details=tools))
    parts = ("\n" * bool(position) + paragraph for position, paragraph in enumerate(paragraphs))
    if file is None or str(file) == "-":
        for part in parts:
            output.result(part)
        return
    if file.exists():
        raise Taken(f"{file} exists", "choose another name, or remove it")
    with files.replacing(file) as sink:
        sink.writelines(f"{part}\n".encode() for part in parts)
    output.say(f"Wrote {paths.tilde(file)}")


@command.command(epilog=options.examples("ccmux history rename 3f2a 'Login rewrite'"))
@click.argument("conversation")
@click.argument("title", nargs=-1, required=True)
def rename(conversation: str, title: tuple[str, ...]) -> None:
    """Give a conversation a title, which Claude Code uses too."""
    found = named(everything(), conversation)
    conversation_changes.rename(found, " ".join(title))
    output.say(f"Renamed {found.short_id}")


@command.command(epilog=options.examples("ccmux history rm 3f2a", "ccmux history rm --older 8w --unnamed"))
@click.argument("conversations", nargs=-1, metavar="[CONVERSATION]...")
@filter_options
@click.option("--empty", is_flag=True, help="Only those with no prompt. It is a filter like the others.")
@options.yes_flag
def rm(conversations: tuple[str, ...], filters: Filters, empty: bool, yes: bool) -> None:
    """Move conversations to the trash: those named, and those that the filters match."""
    if not (conversations or filters.narrows or empty):
        raise BadInput("nothing was chosen", "name conversations, or give a filter such as --older 8w or --empty")
    known = everything()
    by_name = all_named(known, conversations)
    conversation_changes.require_idle(by_name)
    candidates = [each for each in known if not (empty and each.prompts)] if filters.narrows or empty else []
    matched, busy = selection.matching(candidates, filters._replace(hidden=True)), conversation_changes.running()
    if skipped := [each.short_id for each in matched if each.key in busy]:
        output.warn(f"left alone, because running: {text.some(skipped)}")
    chosen = list({each.key: each for each in [*by_name, *matched] if each.key not in busy}.values())
    if not chosen:
        output.say("Nothing to remove.")
        return
    conversation_table.show(chosen)
    what = f"{text.count(len(chosen), 'conversation')} ({text.size(sum(each.size for each in chosen))})"
    output.require_yes(f"Move {what} to the trash?", yes)
    conversation_changes.remove(chosen)
    output.say(f"Moved {what} to the trash\n  bring one back: ccmux trash restore {chosen[0].id}")
