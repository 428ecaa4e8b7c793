import click

from ccmux.cli import options, output
from ccmux.cli.shell import Shell


@click.command("ui", epilog=options.examples("ccmux ui", "ccmux ui --port 8400 --no-open"))
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="The default is any free one.")
@click.option("--no-open", is_flag=True, help="Only print the address.")
def command(port: int, no_open: bool) -> None:
    """Show the audit, posture, cost and conversations on a read-only page, until Ctrl-C.

    The page is served on 127.0.0.1 only. Its address holds a token that is new on every run.
    """
    from ccmux.web import browser, data, server  # aiohttp is slow to load

    with server.listen(port) as listener:
        site = server.Site(listener, data.Snapshot(Shell()))
        output.result(site.url)
        output.say("Press Ctrl-C to stop.")
        if no_open:
            site.serve()
        else:
            with browser.opening(site.url):
                site.serve()
