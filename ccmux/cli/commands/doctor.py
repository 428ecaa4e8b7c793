import click

from ccmux import doctor, text
from ccmux.cli import options, output

_MARKS = {"ok": ("✓", "green"), "warn": ("!", "yellow"), "fail": ("✗", "red")}


@click.command("doctor", epilog=options.examples("ccmux doctor"))
@options.json_flag
def command(as_json: bool) -> int:
    """Check tmux, git, Claude Code, the config and the guard. Exits with 1 if something is broken."""
    findings = doctor.examine()
    if as_json:
        output.result_json([finding._asdict() for finding in findings])
    else:
        for finding in findings:
            mark = output.styled(*_MARKS[finding.status])
            output.result_styled([f"{mark} {finding.name}: {text.one_line(finding.detail)}"])
            for line in (finding.fix or "").splitlines():
                output.result(f"    {line.strip()}")
    return int(any(finding.status == "fail" for finding in findings))
