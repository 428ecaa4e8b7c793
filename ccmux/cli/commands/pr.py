import click

from ccmux.cli import options, output
from ccmux.cli.shell import Shell
from ccmux.sessions import lookup
from ccmux.workflows import pull_requests


@click.command("pr", epilog=options.examples("ccmux pr fix-login", "ccmux pr fix-login --draft --reviewer octocat"))
@options.session_name
@click.option("--draft", is_flag=True, help="Open it as a draft.")
@click.option("--reviewer", "reviewers", metavar="USER", multiple=True, help="Ask for a review. Can be repeated.")
@click.option("--title", help="Default: the subject of the session's first commit.")
@click.option("--target", metavar="BRANCH", help="The branch to merge into. Default: the one the session came from.")
@options.json_flag
def command(
    name: str | None, draft: bool, reviewers: tuple[str, ...], title: str | None, target: str | None, as_json: bool
) -> None:
    """Push a session's branch, and open a pull request with gh. The session stays open.

    Run it again to push further commits.
    """
    opened = pull_requests.open_for(
        lookup.find(name), shell := Shell(), draft=draft, reviewers=reviewers, title=title, target=target
    )
    outcome = "and opened a pull request" if opened.is_new else "where it already has a pull request"
    shell.done(f"Pushed {opened.branch} to {opened.remote}, {outcome}")
    if as_json:
        output.result_json({"url": opened.url, "new": opened.is_new, "branch": opened.branch, "remote": opened.remote})
    else:
        output.result(opened.url)
