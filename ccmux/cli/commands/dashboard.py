import click

from ccmux.cli import options, output
from ccmux.popups import overlay


@click.command("dashboard", epilog=options.examples("ccmux dashboard"))
@click.option("--new", is_flag=True, help="Begin by asking for a new session, and go to it.")
def command(new: bool) -> None:
    """Watch and steer all the sessions on one screen: a popup inside tmux, the whole terminal outside it.

    Type to filter. The footer names the other keys. Under CHANGES, ± counts uncommitted files, ↑ the commits that the
    target branch lacks, and ↓ those that the session lacks.
    """
    if overlay.reopen("dashboard", *["--new"] * new):
        return
    from ccmux.popups.dashboard import Dashboard

    if attach := Dashboard(new=new).run():
        output.hand_over(attach)
