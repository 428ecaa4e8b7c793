import sys
from pathlib import Path

import click

from ccmux import config, isolation, masking, paths, text
from ccmux.agents import guard_policy
from ccmux.cli import options, output, tables
from ccmux.cli.shell import Shell
from ccmux.display.columns import Column
from ccmux.errors import BadInput
from ccmux.guard import denials, judge
from ccmux.guard.policy import Policy
from ccmux.sessions import lookup, store

_session_option = click.option("-s", "--session", "name", metavar="NAME", help="By default, the one you are in.")


@click.group("guard", epilog=options.examples("ccmux guard check 'rm -rf ../old'", "ccmux guard log"))
def command() -> None:
    """The guard judges each tool call of an agent, and stops its mistakes."""


@command.command(epilog=options.examples("ccmux guard check 'git push -f'", "ccmux guard check -s api 'touch ~/x'"))
@click.argument("line", metavar="COMMAND")
@_session_option
@options.json_flag
def check(line: str, name: str | None, as_json: bool) -> int:
    """Explain the verdict on a shell command, without running it. Exits with 1 unless it passes.

    Outside a session, this repository stands for the worktree. A COMMAND of - is read from stdin.
    """
    policy = _policy(name)
    cwd = Path.cwd() if Path.cwd().is_relative_to(policy.worktree) else Path(policy.worktree)
    verdict = judge.verdict(policy, "Bash", {"command": sys.stdin.read() if line == "-" else line}, str(cwd))
    findings = [vars(finding) | {"words": masking.mask(text.plain(finding.words))} for finding in verdict.findings]
    if as_json:
        output.result_json({"verdict": verdict.action, "worktree": policy.worktree, "findings": findings})
    elif not findings:
        output.result(f"pass: it breaks no rule, with {paths.tilde(policy.worktree)} as the worktree")
    else:
        for found in findings:
            output.result(f"{verdict.action}: it {found['summary']} ({found['rule']})")
            output.result(f"  {text.one_line(found['words'])}\n  {found['advice']}")
    return int(bool(findings))


@command.command(epilog=options.examples("ccmux guard rules", "ccmux guard rules -s api --json"))
@_session_option
@options.json_flag
def rules(name: str | None, as_json: bool) -> None:
    """List the rules, and whether each one denies, asks or is off."""
    policy = _policy(name)
    rows = [
        {"name": rule, **vars(details), "action": policy.action(rule)}
        for rule, details in guard_policy.rules(policy.block).items()
    ]
    if as_json:
        output.result_json(rows)
    else:
        columns = [Column("RULE"), Column("ACTION"), Column("STOPS A CALL THAT", shrink=True)]
        tables.show(columns, [(row["name"], row["action"], row["summary"]) for row in rows])


@command.command(
    epilog=options.examples("ccmux guard allow api --path ~/notes", "ccmux guard allow api --rule hard-reset")
)
@options.session_name
@click.option("--path", "places", multiple=True, type=click.Path(), help="A file or folder that the agent may change.")
@click.option("--rule", "lifted", multiple=True, metavar="RULE", help="A rule to turn off.")
def allow(name: str | None, places: tuple[str, ...], lifted: tuple[str, ...]) -> None:
    """Widen the guard for one session. It holds at once, and for as long as the session lasts."""
    if not (places or lifted) or "" in places:
        raise BadInput("there is nothing to allow", "give --path PATH or --rule RULE")
    session = lookup.to_change(name, Shell())
    guard_policy.widen(session, [paths.expand(place) for place in places], lifted)
    for place in places:
        output.say(f"{session.name} may now change {paths.tilde(paths.expand(place))}")
    for rule in lifted:
        output.say(f"{rule} is now off for {session.name}")
    if places and not isolation.of(session).trusted:
        output.warn("its sandbox still keeps it to the worktree")


@command.command(epilog=options.examples("ccmux guard log", "ccmux guard log api -n 100 --json"))
@options.session_name
@click.option("-n", "--limit", type=click.IntRange(min=1), default=20, show_default=True, help="Show the last N.")
@options.json_flag
def log(name: str | None, limit: int, as_json: bool) -> None:
    """Show what the guard has stopped, with secrets masked. Outside a session, NAME defaults to all of them."""
    sessions = store.sessions()
    if one := lookup.find(name, closed=True) if name else lookup.current(sessions):
        sessions = [one]
    found = [(denial, session) for session in sessions for denial in denials.read(session.files.denials, limit)]
    found = sorted(found, key=lambda pair: pair[0].at)[-limit:]
    if as_json:
        output.result_json([{"session": s.name, "project": s.project, **denial._asdict()} for denial, s in found])
    elif not found:
        output.say("The guard has stopped nothing.")
    else:
        tables.show(
            [Column("AGE", right=True), Column("SESSION", shrink=True), Column("RULE"), Column("CALL", shrink=True)],
            [
                (
                    text.since(denial.at),
                    session.name,
                    denial.rule + " (asked)" * (denial.action == "ask"),
                    denial.call if denial.tool in judge.SHELL_TOOLS else f"{denial.tool} {paths.tilde(denial.call)}",
                )
                for denial, session in found
            ],
        )


def _policy(name: str | None) -> Policy:
    if session := lookup.find(name) if name else lookup.current(store.sessions()):
        return guard_policy.policy_of(session)
    return guard_policy.policy_for_folder(config.load(), paths.nearest_checkout(Path.cwd()))
