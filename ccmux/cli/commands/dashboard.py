import contextlib
import gc
import os

import click

from ccmux.agents import sidebar, status, unread
from ccmux.cli import options, output
from ccmux.errors import CcmuxError
from ccmux.popups import overlay
from ccmux.sessions import lookup, store
from ccmux.system import locks
from ccmux.system.tmux import Tmux, current_socket


@click.command("dashboard", epilog=options.examples("ccmux dashboard", "ccmux dashboard --sidebar"))
@click.option("--new", is_flag=True, help="Begin by asking for a new session, and go to it.")
@click.option("--sidebar", "beside", is_flag=True, help="Show or hide a narrow list beside whichever window is shown.")
@click.option("--in-pane", is_flag=True, hidden=True)  # be that list
def command(new: bool, beside: bool, in_pane: bool) -> None:
    """See who needs you, and answer, review and land: in a popup inside tmux, on the whole terminal outside it.

    `ccmux` alone opens it too. Type to filter; Ctrl-P lists every action. Under CHANGES, ± counts uncommitted files,
    ↑ the commits that the target branch lacks, and ↓ those that the session lacks.
    """
    if beside and not current_socket():
        raise CcmuxError("the sidebar is a tmux pane, and you are not inside tmux", "go there first: ccmux attach NAME")
    if beside and in_pane:
        from ccmux.popups.sidebar import Sidebar

        Sidebar().run()
    elif beside:
        sidebar.toggle(Tmux())
    elif not overlay.reopen("dashboard", *["--new"] * new):
        _show(new)


def _show(new: bool) -> None:
    gc.disable()  # modules are no garbage, and searching them for it takes a sixth of the time to load
    from ccmux.popups.dashboard import Dashboard

    gc.freeze()
    gc.enable()
    tag = lookup.window_tag()
    current = (tag and store.get(tag)) or lookup.current(store.opened())
    covered = current if tag and "TMUX_PANE" not in os.environ else None  # a popup has no pane
    with contextlib.ExitStack() as stack:
        if covered:
            with contextlib.suppress(BlockingIOError):  # another client's dashboard has it
                stack.enter_context(locks.held(covered.files.covered, wait=False))
        attach = Dashboard(new=new, current=current.id if current else None).run()
    if attach:
        output.hand_over(attach)
    if covered and lookup.window_tag() == tag:
        unread.clear(covered.files, status.read(covered).window)
