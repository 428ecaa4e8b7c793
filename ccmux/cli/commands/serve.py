import os
import sys

import click

from ccmux import config, paths, text
from ccmux.cli import options, output, tables
from ccmux.display.columns import Column
from ccmux.errors import BadInput


@click.command("serve", epilog=options.examples("ccmux serve --init", "ccmux serve", "ccmux serve --deliveries"))
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="0 takes a free one. Default: n8n.servePort.")
@click.option("--init", is_flag=True, help="Make the secrets, print the settings to enter at GitHub, and exit.")
@click.option("--deliveries", is_flag=True, help="List the issues that were accepted, and exit.")
@options.json_flag
def command(port: int | None, init: bool, deliveries: bool, as_json: bool) -> None:
    """Turn GitHub issues into sandboxed runs, each in a tmux window on the branch ccmux/issue-N.

    It listens on 127.0.0.1 only. SIGHUP reloads the config. SIGTERM or Ctrl-C stops it; the runs go on.
    """
    options.one_of({"--init": init, "--deliveries": deliveries})
    if as_json and not deliveries:
        raise BadInput("--json goes with --deliveries", "add that, or leave --json out")
    if init:
        _init(port)
    elif deliveries:
        _list(as_json)
    else:
        _serve(port)


def _serve(port: int | None) -> None:
    from ccmux.server import daemon, log

    # Not through sys.stderr: Python aborts at exit if a thread is still blocked inside it.
    with log.written_by(lambda line: os.write(sys.stderr.fileno(), f"{line}\n".encode())):
        daemon.serve(port, lambda address: output.result(f"Listening on {address}"))


def _init(port: int | None) -> None:
    from ccmux.server import credentials, daemon, routes

    settings = credentials.generate()
    local = daemon.address(port or settings.n8n.serve_port, tls=bool(settings.n8n.tls.cert_file))
    output.say(f"The secrets are in {paths.tilde(config.path())}.")
    output.say("At GitHub, open the repository's Settings > Webhooks > Add webhook, and enter:\n")
    output.result(f"  Payload URL    https://YOUR-HOST{routes.WEBHOOK}")
    output.result("  Content type   application/json")
    output.result(f"  Secret         {settings.n8n.webhook_secret}")
    output.result("  Events         Let me select individual events > Issues")
    output.say(f"\nYOUR-HOST is a reverse proxy or a tunnel that leads to {local}.")
    output.say(f"There are examples, and a systemd unit, in {paths.tilde(paths.shipped('contrib'))}.")
    output.say("The token for /session/*: ccmux config get n8n.authToken --reveal")
    if not settings.projects:
        output.say("No project is registered yet. In your clone of the repository, run: ccmux init")
    output.say("Then start the server: ccmux serve")


def _list(as_json: bool) -> None:
    from ccmux.server import deliveries, log

    found = deliveries.everything()
    if as_json:
        output.result_json(
            [
                {
                    "repository": each.issue.repository or None,
                    "number": each.issue.number,
                    "title": each.issue.title,
                    "project": each.project.name,
                    "name": each.name,
                    "state": each.state,
                    "reason": each.reason,
                    "received": each.received_at,
                }
                for each in found
            ]
        )
    elif found:
        tables.show(
            [*map(Column, ("ISSUE", "SESSION", "STATE", "AGE")), Column("DETAIL", shrink=True)],
            [
                (
                    str(each.issue),
                    f"{each.project.name}:{each.name}",
                    each.state,
                    text.since(each.received_at),
                    text.one_line(log.safe(each.reason or each.issue.title), 300),
                )
                for each in found
            ],
        )
    else:
        output.say("No issue has been accepted yet.")
