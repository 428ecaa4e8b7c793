import click

from ccmux import config, paths
from ccmux.cli import options, output
from ccmux.errors import CcmuxError
from ccmux.sessions import lookup, project_file, projects, store
from ccmux.workflows import setup_offers


@click.command("init", epilog=options.examples("ccmux init", "ccmux init api", "ccmux init -y"))
@click.argument("name", required=False)
@options.yes_flag
def command(name: str | None, yes: bool) -> None:
    """Register this repository as a project, called NAME or after its folder, and approve its .ccmux.json.

    `ccmux new` works without this. A registered project can have setup commands, and be reached with -p.
    """
    project = projects.register(name)
    output.say(f"{paths.tilde(project.repo)} is the project {project.name}, in {paths.tilde(config.path())}")
    proposal = project_file.read(project.repo)
    is_inside = project_file.is_asked_by_an_agent() or lookup.current(store.opened())
    if not proposal:
        output.say(f'  give it a setup command: ccmux config set projects.{project.name}.setup "npm ci"')
    elif not project_file.is_approved(project.repo, proposal):
        output.say(str(proposal))
        if is_inside:
            raise CcmuxError(
                f"{project_file.NAME} can't be approved from inside a session",
                f"run this in a terminal of your own, in {paths.tilde(proposal.path.parent)}",
            )
        output.require_yes(project_file.QUESTION, yes)
        project_file.approve(project.repo, proposal)
        output.say(f"Approved {project_file.NAME}")
    if not is_inside and setup_offers.forget(project.repo):
        output.say("  the next session will ask again what to install and to copy")
