import click

from ccmux import config, paths
from ccmux.cli import options, output
from ccmux.errors import BadInput
from ccmux.workflows import swap


@click.command("swap", epilog=options.examples("ccmux swap api", "ccmux swap --undo"))
@click.argument("project", required=False)
@click.option("--undo", is_flag=True, help="Put your own files and default project back.")
@options.yes_flag
def command(project: str | None, undo: bool, yes: bool) -> None:
    """Make PROJECT the default, and install its claudeMd and settings as your own Claude Code files.

    What they replace is backed up. The change applies to every Claude Code that you run, in ccmux or not.
    """
    if undo == (project is not None):
        raise BadInput("swap takes a project, or --undo", "see: ccmux swap --help")
    if project is None:
        changes, project = swap.undo()
    else:
        settings = config.load()
        replaced = " and ".join(paths.tilde(file) for file in swap.sources(settings, project))
        if replaced:
            output.require_yes(f"Install the files of {project} as {replaced}, with backups?", yes)
        changes = swap.swap(settings, project)
    output.say(f"The default project is {project}" if project else "There is no default project")
    for change in changes:
        backup = f"; what it held is in {change.backup.name}" if change.backup else ""
        output.say(f"  {paths.tilde(change.file)} {change.what}{backup}")
