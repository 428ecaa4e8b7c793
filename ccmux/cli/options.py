"""Options and arguments that several commands share."""

import click

json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes_flag = click.option("-y", "--yes", is_flag=True, help="Don't ask.")
llm_choice = click.option(
    "--llm", type=click.Choice(["claude", "autoclaw"]), help="autoclaw is the local endpoint in your config."
)
session_name = click.argument("name", required=False)
session_names = click.argument("names", nargs=-1, metavar="[NAME]...")


def examples(*lines: str) -> str:
    """For a command's `epilog`."""
    return f"\b\nExample{'s' * (len(lines) > 1)}:\n" + "\n".join(f"  {line}" for line in lines)
