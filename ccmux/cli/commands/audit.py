import sys
from collections.abc import Callable

import click

from ccmux import paths, text
from ccmux.audit import dismissals, report
from ccmux.cli import browsing, conversations, findings, options, output
from ccmux.cli.filters import filter_options
from ccmux.history import selection
from ccmux.popups import overlay
from ccmux.workflows import audit as audit_workflow


class _Audit(click.Group):
    """The words after `audit` are a query, unless the first is a subcommand."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] in self.commands:
            return super().parse_args(ctx, args)
        ctx.allow_interspersed_args = True
        return click.Command.parse_args(self, ctx, args)


@click.group(
    "audit",
    cls=_Audit,
    invoke_without_command=True,
    subcommand_metavar="[QUERY]...",
    epilog=options.examples("ccmux audit", "ccmux audit --here --newer 7d -i", "ccmux audit --json --fail-on high"),
)
@click.option("-i", "--interactive", is_flag=True, help="Go through the findings on one screen.")
@click.option("--only", type=click.Choice(["secret", "action"]), help="Report one kind of finding.")
@findings.min_severity("medium")
@click.option("--fail-on", type=findings.SEVERITY, help="Exit with 1 if there is a finding this severe.")
@click.option("--dismissed", is_flag=True, help="Report dismissed findings too.")
@click.option(
    "--max",
    "most",
    type=click.IntRange(min=1),
    default=15,
    metavar="N",
    help="Lines for each secret or conversation (15). JSON has them all.",
)
@options.json_flag
@filter_options
def command(
    interactive: bool,
    only: str | None,
    min_severity: str,
    fail_on: str | None,
    dismissed: bool,
    most: int,
    as_json: bool,
    filters: selection.Filters,
) -> None:
    """Find leaked secrets and risky actions in all conversations, or in those that the filters choose.

    A secret is shown only masked, with a fingerprint by which `redact` and `audit dismiss` know it.
    """
    context = click.get_current_context()
    if context.invoked_subcommand:
        return
    filters = filters._replace(query=tuple(context.args), hidden=True)
    options.one_of({"-i": interactive, "--json" if as_json else "--fail-on": as_json or fail_on})
    if interactive and _reopened(filters):
        return
    chosen = None
    if filters.narrows or filters.limit is not None:
        chosen = {each.id for each in selection.matching(conversations.everything(), filters)}
    everything = findings.audit(chosen)
    if interactive:
        _go_through(lambda: audit_workflow.make(chosen).narrowed(min_severity, only, dismissed=True), dismissed)
        return
    shown = everything.narrowed(min_severity, only, dismissed)
    if as_json:
        output.result_json(shown.as_json())
    else:
        findings.show_audit(shown, everything.narrowed("low", only, dismissed=True), most)
    for path, reason in everything.unreadable.items():
        output.warn(f"could not scan {paths.tilde(path)}: {reason}")
    if fail_on and (everything.narrowed(fail_on, only).findings or everything.unreadable):
        context.exit(1)


@command.command(epilog=options.examples("ccmux audit dismiss 3fa1c2d4e5f6", "ccmux audit dismiss --undo 3fa1"))
@click.argument("fingerprints", nargs=-1, required=True, metavar="FINGERPRINT...")
@click.option("--undo", is_flag=True, help="Report them again.")
def dismiss(fingerprints: tuple[str, ...], undo: bool) -> None:
    """Stop reporting findings that you have dealt with."""
    audit = findings.audit()
    if undo:
        chosen = report.resolve(fingerprints, dismissals.load(), "dismissed finding")
        dismissals.remove(every := audit.with_repeats(chosen))
        output.say(f"{text.count(len(every), 'finding')} will be reported again.")
        return
    known = {finding.fingerprint for finding in audit.findings}
    chosen = report.resolve(fingerprints, known | dismissals.load(), "finding")
    dismissals.add(every := audit.with_repeats(chosen))
    output.say(f"Dismissed {text.count(len(every), 'finding')}. Undo: ccmux audit dismiss --undo {' '.join(chosen)}")


def _reopened(filters: selection.Filters) -> bool:
    return filters.ids is None and overlay.reopen(*sys.argv[1:])  # a popup could not read piped ids again


def _go_through(make: Callable[[], report.Report], dismissed: bool) -> None:
    from ccmux.popups.audit import Audit

    conversations.everything()  # its keys need the index, which only now can be built on all cores
    if outcome := (screen := Audit(make, dismissed)).run():
        browsing.go(outcome, screen.reporter)
