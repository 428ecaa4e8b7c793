import contextlib
import functools
from typing import Any

import click

from ccmux import config
from ccmux.agents import stop
from ccmux.cli import daemonize, merges, options, output
from ccmux.cli.shell import Shell
from ccmux.display import wording
from ccmux.errors import BadInput, CcmuxError
from ccmux.hosts import work
from ccmux.sessions import lookup
from ccmux.workflows import candidates, merge
from ccmux.worktrees.combine import How

_WAYS: dict[str, How] = {"--squash": "squash", "--rebase": "rebase", "--no-ff": "no-ff", "--ff": "merge"}


@click.command(
    "merge",
    epilog=options.examples(
        "ccmux merge fix-login docs api --squash --commit",
        "ccmux merge speed-2 --close-others",
        "ccmux merge docs --target release --keep",
    ),
)
@options.session_names
@click.option("--squash", is_flag=True, help="Add one commit with all of a session's changes.")
@click.option("--rebase", is_flag=True, help="Add a copy of each commit on top of the target.")
@click.option("--no-ff", is_flag=True, help="Make a merge commit even if the target has not moved.")
@click.option("--ff", is_flag=True, help="Merge as git does, whatever projects.*.merge says.")
@merges.commit_options
@click.option("--keep", is_flag=True, help="Leave the session open.")
@click.option("--close-others", is_flag=True, help="Close the other attempts of its group.")
@click.option("--no-verify", is_flag=True, help="Skip git's hooks. preMerge still runs.")
@click.option("-y", "--yes", is_flag=True, help="Hand a conflict or a failing test to the agent without asking.")
@options.json_flag
def command(
    names: tuple[str, ...], keep: bool, close_others: bool, no_verify: bool, yes: bool, as_json: bool, **given: Any
) -> int:
    """Merge sessions, in order, into the branches that they came from, and close them.

    The project's preMerge tests the result first. One that conflicts or fails stays open, and holds up no other. Your
    checkout stays on its branch and keeps its uncommitted work.
    """
    way = options.one_of({flag: given.pop(flag[2:].replace("-", "_")) for flag in _WAYS})
    asked = merges.options(**given)._replace(how=_WAYS[way] if way else None, verify=not no_verify)
    if asked.message and len(names) > 1:
        raise BadInput("-m is for one session", "use --edit to write a message for each")
    settings, shell = config.load(), Shell(yes)
    here = functools.partial(lookup.find, closed=(several := len(names) > 1))
    sessions = [work.find(settings, name, here, hurried=several) for name in names] or [lookup.to_change(None, shell)]
    outcomes = merge.merge(settings, sessions, shell, asked)
    if as_json:
        shell.result_json([one.as_json() for one in outcomes])
    code = merges.tell_failures(outcomes, shell, yes)
    merged = [one for one in outcomes if one.result == "merged"]
    if not merged:
        return code
    records = list(map(candidates.record_of, sessions))
    own = next(filter(stop.is_called_by_its_agent, records), records[0])
    with contextlib.nullcontext() if keep and not close_others else daemonize.if_called_by_its_agent(own):
        closed, losers = [], []
        for one in merged * (not keep):
            try:
                closed += [one.name] * merge.close_after(settings, one, shell)
            except CcmuxError as error:
                output.warn(str(error))
                code = 1
        try:
            others = functools.partial(work.other_attempts, settings)
            losers = merge.close_others(settings, outcomes, others, shell) if close_others else []
        finally:
            shell.done(wording.merged(merged, [*closed, *(loser.name for loser in losers)]))
        if code:
            raise click.exceptions.Exit(code)
    return 0
