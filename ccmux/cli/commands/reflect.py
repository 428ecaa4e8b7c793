from pathlib import Path

import click

from ccmux import config, paths
from ccmux.cli import options, output
from ccmux.errors import BadInput
from ccmux.runs import reflection, rules
from ccmux.sessions import lookup
from ccmux.system import files


@click.command(
    "reflect", epilog=options.examples("ccmux reflect fix-login", "ccmux reflect fix-login --apply --llm autoclaw")
)
@options.session_name
@click.option("--apply", is_flag=True, help="Add the rules to the project's CLAUDE.md, after showing the diff.")
@click.option("--output-file", type=click.Path(dir_okay=False, path_type=Path), help="Also save the rules here.")
@options.llm_choice
@options.yes_flag
@options.json_flag
def command(name: str | None, apply: bool, output_file: Path | None, llm: str | None, yes: bool, as_json: bool) -> None:
    """Have Claude draw up to 10 rules from the conversation of a session, open or closed.

    It reads the conversation with its secrets masked, and has no tools. --apply edits only ccmux's marked block.
    """
    settings, session = config.load(), lookup.find(name, closed=True)
    # What can be refused is refused before the answer is paid for.
    target = rules.file_of(session) if apply else None
    if target:
        rules.merged(rules.read(target), [], target)
    if output_file and not (output_file.is_file() if output_file.exists() else output_file.parent.is_dir()):
        raise BadInput(f"{output_file} can't be saved", "give --output-file a plain file in a folder that exists")
    llm = llm or reflection.default_llm(settings, session)
    output.say(f"Asking {llm} about {session.name}…")
    found = reflection.reflect(settings, session, llm)
    if as_json:
        output.result_json({"name": session.name, "project": session.project, "rules": found})
    if not found:
        output.say("It found nothing worth a rule.")
        return
    if not as_json and not target:
        output.result(rules.as_list(found).rstrip("\n"))
    if output_file:
        _save(output_file, rules.as_list(found))
    if target:
        _apply(target, found, yes, as_json)


def _apply(target: Path, found: list[str], yes: bool, as_json: bool) -> None:
    before = rules.read(target)
    if (after := rules.merged(before, found, target)) == before:
        output.say(f"{paths.tilde(target)} has all these rules already.")
        return
    (output.say if as_json else output.result)(rules.diff(target, before, after))
    output.require_yes(f"Change {paths.tilde(target)}?", yes)
    _save(target, rules.merged(rules.read(target), found, target))  # it may have been edited while we asked


def _save(path: Path, content: str) -> None:
    backup = files.write_users_file(path, content)
    output.say(f"Wrote {paths.tilde(path)}" + (f"; it was first copied to {backup.name}" if backup else ""))
