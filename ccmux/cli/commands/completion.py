import click

from ccmux import paths
from ccmux.cli import options

_SCRIPTS = {"bash": "ccmux.bash", "zsh": "_ccmux", "fish": "ccmux.fish"}


@click.command(
    "completion", epilog=options.examples('eval "$(ccmux completion bash)"', "ccmux completion fish | source")
)
@click.argument("shell", type=click.Choice(list(_SCRIPTS)))
def command(shell: str) -> None:
    """Print the script that completes commands, options, sessions, projects, conversations and memories."""
    click.echo(paths.shipped(f"completions/{_SCRIPTS[shell]}").read_text(), nl=False)
