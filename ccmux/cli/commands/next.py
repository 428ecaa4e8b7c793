import click

from ccmux import hosts
from ccmux.agents import queue, rows, windows
from ccmux.cli import options, output
from ccmux.errors import CcmuxError
from ccmux.sessions import lookup, store
from ccmux.system.tmux import Tmux, current_socket


@click.command("next", epilog=options.examples("ccmux next"))
@click.option("--client", hidden=True)  # the menu has no terminal to print to
def command(client: str | None) -> None:
    """Go to the next agent that needs you: the waiting, then the failed, then the unread, and round again."""
    is_nowhere = not (current_socket() or output.has_terminal())  # a script, or a key of the desktop
    row = queue.next_after([*rows.here(), *hosts.rows()], lookup.window_tag(), go_on=is_nowhere)
    if row and row.host:
        from ccmux.cli import remote  # most users have no host

        remote.go_to(row, client)
        return
    if not (row and (session := store.get(row.id))):
        if not client:
            raise CcmuxError("no agent is waiting for you")
        _tell(client, "no agent is waiting for you")
        return
    news = f"{row.address} is {'unread' if row.unread and not row.detail else row.status}"
    attach = windows.focus(windows.require(session), client)
    if attach and client:
        _tell(client, f"{news} in another tmux server")
    elif attach and output.has_terminal():
        output.hand_over(attach)
    elif not client:
        output.result(news + (f" ({row.detail})" if row.detail else ""))


def _tell(client: str, message: str) -> None:
    from ccmux.agents import notices  # only the menu needs it

    notices.tell_client(Tmux(), client, f"ccmux: {message}")
