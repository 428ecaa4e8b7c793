import click

from ccmux import config, paths
from ccmux.cli import options, output
from ccmux.sessions import projects


@click.command("init", epilog=options.examples("ccmux init", "ccmux init api"))
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """Register the repository that you are in as a project, called NAME or after its folder.

    `ccmux new` works without this. A registered project can have setup commands, and be reached with -p.
    """
    project = projects.register(name)
    output.say(f"{paths.tilde(project.repo)} is the project {project.name}, in {paths.tilde(config.path())}")
    output.say(f'  give it a setup command: ccmux config set projects.{project.name}.setup "npm ci"')
