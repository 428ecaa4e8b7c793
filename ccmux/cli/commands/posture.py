from collections.abc import Collection, Iterator
from pathlib import Path

import click

from ccmux import paths, text
from ccmux.audit import excerpts, posture, posture_fix, severity
from ccmux.cli import conversations, findings, options, output
from ccmux.cli.findings import styled
from ccmux.errors import CcmuxError
from ccmux.sessions import lookup


@click.command("posture", epilog=options.examples("ccmux posture --explain", "ccmux posture --fix"))
@findings.min_severity("low")
@click.option("-e", "--explain", is_flag=True, help="Say what to do about each kind of finding.")
@click.option("--fix", is_flag=True, help="Drop the worst allow rules and add deny rules, after asking.")
@options.yes_flag
@options.json_flag
def command(min_severity: str, explain: bool, fix: bool, yes: bool, as_json: bool) -> None:
    """Check Claude Code's settings, those of every project, and ccmux's own for risks."""
    options.one_of({"--fix": fix, "--json": as_json})
    projects = posture.projects(conversations.everything(), lookup.sandbox_at)
    if fix:
        _fix(projects, yes)
        return
    found = posture.check(projects)
    found = found._replace(findings=[it for it in found.findings if severity.at_least(it.severity, min_severity)])
    if as_json:
        output.result_json(found.as_json())
        return
    output.result_styled(list(_lines(found, explain)))
    if found.findings and not explain:
        output.say("For advice: ccmux posture --explain. To mend the worst: ccmux posture --fix")


def _lines(found: posture.Posture, explain: bool) -> Iterator[str]:
    width = max((len(finding.category) for finding in found.findings), default=0)
    for file in dict.fromkeys([*(finding.file for finding in found.findings), *found.files]):
        its = [finding for finding in found.findings if finding.file == file]
        note = "  nothing found" if not its else "" if file in found.files else "  does not exist"
        yield styled(paths.tilde(file), "bold" if its else "") + styled(note, "dim")
        yield from (findings.row(it.severity, f"{it.category:{width}}", styled(it.detail)) for it in its)
    if explain:
        for category, advice in {finding.category: finding.advice for finding in found.findings}.items():
            yield f"\n{styled(category, 'bold')}"
            yield click.wrap_text(advice, initial_indent="  ", subsequent_indent="  ")
    total = f"{text.count(len(found.findings), 'finding')} in {text.count(len(found.files), 'file')}"
    yield f"\n{total}{': ' * bool(found.findings)}{findings.tally(finding.severity for finding in found.findings)}."


def _fix(projects: Collection[Path], yes: bool) -> None:
    plan = posture_fix.plan(projects)
    for change in plan.changes:
        dropped = (styled(f"  - {text.one_line(excerpts.safe(rule))}", "red") for rule in change.dropped)
        denied = (styled(f"  + deny {rule}", "green") for rule in change.denied)
        output.result_styled([styled(paths.tilde(change.path), "bold"), *dropped, *denied])
    if plan.changes:
        output.require_yes(f"Change {text.count(len(plan.changes), 'file')}?", yes)
        for change, backup in zip(plan.changes, posture_fix.apply(plan.changes), strict=True):
            name = paths.tilde(change.path)
            output.say(f"Changed {name}; the old one is {backup.name}" if backup else f"Created {name}")
    elif not plan.refused:
        output.say("Nothing to fix.")
    if plan.refused:
        raise CcmuxError(
            "\n".join(f"{paths.tilde(path)} was left alone: {problem}" for path, problem in plan.refused.items()),
            "correct it by hand, and run ccmux posture --fix again",
        )
