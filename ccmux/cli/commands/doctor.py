import click

from ccmux import doctor
from ccmux.cli import options, output

_MARKS = {"ok": ("✓", "green"), "warn": ("!", "yellow"), "fail": ("✗", "red")}


@click.command("doctor", epilog=options.examples("ccmux doctor"))
@options.json_flag
def command(as_json: bool) -> int:
    """Check tmux, git, Claude Code, the config and the guard. Exits with 1 if something is broken."""
    from ccmux.cli import tables

    findings = doctor.examine()
    if as_json:
        output.result_json([finding._asdict() for finding in findings])
    else:
        screen = tables.console()
        for finding in findings:
            screen.print(
                tables.cell(*_MARKS[finding.status]), tables.cell(f"{finding.name}: {finding.detail}"), soft_wrap=True
            )
            if finding.fix:
                output.result(f"    {finding.fix}")
    return int(any(finding.status == "fail" for finding in findings))
