import sys
from collections.abc import Sequence
from pathlib import Path

import click

from ccmux import paths, text
from ccmux.cli import options, output, tables
from ccmux.cli.parsing import ListByDefault, suspect_typo
from ccmux.display import labels
from ccmux.display.columns import Column
from ccmux.errors import BadInput, NotFound
from ccmux.history import masked, memory_changes, selection
from ccmux.history import memories as library
from ccmux.history.memories import Memory
from ccmux.popups import overlay

_FINISHED = "ccmux.memory.finished"
_some_memories = click.argument("memories", nargs=-1, required=True, metavar="MEMORY...")


@click.group(
    "memory",
    cls=ListByDefault,
    invoke_without_command=True,
    epilog=options.examples("ccmux memory", "ccmux memory list --here", "ccmux memory promote app/feedback_tests"),
)
@click.pass_context
def command(context: click.Context) -> None:
    """Manage Claude Code's memories, keeping each MEMORY.md in step. With no command, do it on one screen.

    A MEMORY is its name, its file's name, or a part of its PROJECT/FILE label.
    """
    if (finished := memory_changes.finish()) is not None:
        context.meta[_FINISHED] = finished
        output.say("Finished a change of memories that had been cut short.")
    if context.invoked_subcommand:
        return
    if not output.has_terminal():
        context.invoke(list_, query=())
        return

    if not overlay.reopen("memory"):
        from ccmux.popups.memory import Memories

        Memories().run()


@command.command("list", epilog=options.examples("ccmux memory list --type feedback", "ccmux memory list --gone"))
@click.argument("query", nargs=-1)
@click.option("--type", "kind", metavar="TYPE", help="user, feedback, project or reference.")
@click.option("--under", metavar="PATH", help="Of projects in or below this folder.")
@click.option("--here", is_flag=True, help="Of the project that you are in, and those below.")
@click.option("--gone", is_flag=True, help="Of projects whose folder is gone.")
@options.json_flag
def list_(query: tuple[str, ...], kind: str | None, under: str | None, here: bool, gone: bool, as_json: bool) -> None:
    """List memories, those with every word of QUERY."""
    if not (found := _with_words(query)):
        suspect_typo(is_for_script=as_json)
    for folder in filter(None, (under, str(memory_changes.project_root(Path.cwd())) if here else None)):
        found = [memory for memory in found if library.place_under(memory, folder) is not None]
    found = [
        each for each in found if (each.gone or not gone) and (not kind or each.type.casefold() == kind.casefold())
    ]
    if as_json:
        output.result_json([library.as_json(memory) for memory in found])
        return
    _table(found)
    if sys.stdout.isatty():
        projects = text.count(len({memory.path.parent for memory in found}), "project")
        output.say(f"{text.count(len(found), 'memory', 'memories')} in {projects}")
        if any(memory.marker == "not in index" for memory in found):
            output.say("  Claude Code won't find those that are not in their index: ccmux memory fix")


@command.command(epilog=options.examples("ccmux memory show feedback_tests"))
@click.argument("memory")
@options.json_flag
def show(memory: str, as_json: bool) -> None:
    """Print a memory, with secrets masked."""
    shown = library.as_json(_warned([library.find(library.load(), memory)])[0])
    if as_json:
        output.result_json(shown)
        return
    shown |= {key: shown[key] and paths.tilde(shown[key]) for key in ("project", "path")}
    for key in ("name", "type", "project", "path", "marker", "description"):
        if shown[key]:
            output.result(f"{key.title():<13}{text.one_line(shown[key])}")
    output.result(f"\n{shown['body']}")


@command.command(epilog=options.examples("ccmux memory grep pytest fixtures"))
@click.argument("words", nargs=-1, required=True, metavar="WORD...")
@options.json_flag
def grep(words: tuple[str, ...], as_json: bool) -> None:
    """Find the memories with all the words, and print their lines that have any."""
    wanted = selection.terms(selection.as_typed(words).casefold())
    found = [
        (memory, [line for line in masked.whole(memory.body).split("\n") if any(w in line.casefold() for w in wanted)])
        for memory in _with_words(words)
    ]
    if as_json:
        output.result_json([library.as_json(memory) | {"lines": lines} for memory, lines in found])
        return
    for memory, lines in found:
        output.result("\n    ".join([f"{memory.label}  {masked.line(memory.description, 100)}".rstrip(), *lines]))
    if not found:
        output.say("No memory has all those words.")


@command.command(epilog=options.examples("ccmux memory dupes"))
@options.json_flag
def dupes(as_json: bool) -> None:
    """Group the memories that have the same name in several projects, or the same content."""
    groups = library.duplicates(_warned(library.load()))
    if as_json:
        output.result_json([group._asdict() | {"memories": list(map(library.as_json, group[2]))} for group in groups])
        return
    for group in groups:
        output.result("\n    ".join([group.title, *(memory.label for memory in group.memories)]))
    output.say("To keep one for all projects: ccmux memory promote MEMORY --move" if groups else "No duplicates.")


@command.command(epilog=options.examples("ccmux memory promote feedback_tests --move"))
@_some_memories
@click.option("--move", is_flag=True, help="Then move them to the trash.")
@options.yes_flag
def promote(memories: tuple[str, ...], move: bool, yes: bool) -> None:
    """Append memories to your own CLAUDE.md, which Claude Code reads in every project."""
    if _was_finished(asked := ["promote", *memories]):
        return
    chosen, where = _named(memories), paths.tilde(memory_changes.instructions())
    output.result(masked.whole(memory_changes.promotion(chosen)))
    output.require_yes(f"Append this to {where}{', and move the memories to the trash' * move}?", yes)
    backup = memory_changes.promote(chosen, move=move, asked=asked)
    output.say(f"Appended to {where}" + (f"; the old file is {paths.tilde(backup)}" if backup else ""))


@command.command(epilog=options.examples("ccmux memory rm app/project_old_plan"))
@_some_memories
@options.yes_flag
def rm(memories: tuple[str, ...], yes: bool) -> None:
    """Move memories to the trash, and take them out of MEMORY.md."""
    if _was_finished(asked := ["rm", *memories]):
        return
    chosen = _named(memories)
    _table(chosen)
    what = text.count(len(chosen), "memory", "memories")
    output.require_yes(f"Move {what} to the trash?", yes)
    memory_changes.remove(chosen, asked)
    output.say(f"Moved {what} to the trash\n  bring one back: ccmux trash restore {chosen[0].label}")


@command.command(
    epilog=options.examples("ccmux memory mv feedback_tests --to ~/code/api", "ccmux memory mv --dir ~/old --to ~/code")
)
@click.argument("memories", nargs=-1, metavar="[MEMORY]...")
@click.option("--dir", "old", metavar="OLD", help="Move all those of this project, and of the projects below it.")
@click.option("--to", "folder", metavar="FOLDER", required=True, help="The project's folder.")
@options.yes_flag
def mv(memories: tuple[str, ...], old: str | None, folder: str, yes: bool) -> None:
    """Move memories to another project, as after its folder was renamed."""
    if bool(memories) == bool(old):
        raise BadInput("give either memories or --dir", "see: ccmux memory mv --help")
    if _was_finished(asked := ["mv", *memories, old or "", folder]):
        return
    if old:
        chosen = [(each, place) for each in library.load() if (place := library.place_under(each, old)) is not None]
        if unsure := [each for each, place in chosen if each.guessed and place != Path()]:  # app-v2 may be app/v2
            labelled = text.some([memory.label for memory in unsure])
            output.warn(f"left alone, because their projects may not have been in {old}; name them instead: {labelled}")
            chosen = [(each, place) for each, place in chosen if each not in unsure]
        if not chosen:
            raise NotFound(f"no project in {old} has memories", "see which do: ccmux memory list --json")
    else:
        chosen = [(memory, Path()) for memory in _named(memories)]
    if not (moves := memory_changes.plan_moves(chosen, folder)):
        output.say("They are there already.")
        return
    for move in moves:
        there = " (it has the same file, so this one goes to the trash)" * move.is_there
        output.result(f"{move.memory.label} → {labels.folder(str(move.project))}{there}")
    what = text.count(len(moves), "memory", "memories")
    output.require_yes(f"Move {what}?", yes)
    memory_changes.move(moves, asked)
    output.say(f"Moved {what}")


@command.command(epilog=options.examples("EDITOR=nano ccmux memory edit feedback_tests"))
@click.argument("memory")
def edit(memory: str) -> None:
    """Open a memory in your editor. A new name or description is carried over to MEMORY.md."""
    memory_changes.edit(library.find(library.load(), memory))


@command.command(epilog=options.examples("ccmux memory fix", "ccmux memory fix --dry-run --json"))
@click.option("--dry-run", is_flag=True, help="Only show what would change.")
@options.yes_flag
@options.json_flag
def fix(dry_run: bool, yes: bool, as_json: bool) -> None:
    """Repair each MEMORY.md: list the memories that it lacks, and drop dead links and repeated lines."""
    repairs = memory_changes.plan_repairs()
    if as_json:
        shown = [(repair.path, *(list(map(masked.whole, lines)) for lines in repair[1:])) for repair in repairs]
        output.result_json([dict(zip(memory_changes.Repair._fields, row, strict=True)) for row in shown])
    for repair in () if as_json else repairs:
        output.result(repair.summary)
    what = text.count(len(repairs), "index", "indexes")
    unreadable = library.problems(library.load())
    if not repairs and not unreadable:
        output.say("Every index is in step.")
    elif repairs and not dry_run:
        output.require_yes(f"Repair {what}?", yes)
        memory_changes.repair(repairs)
        output.say(f"Repaired {what}")
    if unreadable:
        raise BadInput("\n".join(unreadable))


def _was_finished(asked: list[str]) -> bool:
    """The same command, run again after a kill, has nothing left to do."""
    return click.get_current_context().meta.get(_FINISHED) == asked


def _warned(found: list[Memory]) -> list[Memory]:
    for problem in library.problems(found):
        output.warn(problem)
    return found


def _named(names: Sequence[str]) -> list[Memory]:
    known = library.load()
    return list(dict.fromkeys(library.find(known, name) for name in names))


def _with_words(query: Sequence[str]) -> list[Memory]:
    words = selection.terms(selection.as_typed(query).casefold())
    return [memory for memory in _warned(library.load()) if not words or all(map(memory.words.__contains__, words))]


def _table(found: Sequence[Memory]) -> None:
    rows = [
        (masked.line(each.type, 12), each.label, masked.line(each.description, 200), tables.cell(each.marker, "yellow"))
        for each in found
    ]
    if rows:
        tables.show(
            [Column("TYPE"), Column("MEMORY", shrink=True), Column("DESCRIPTION", shrink=True), Column("")], rows
        )
