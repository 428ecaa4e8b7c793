import click

from ccmux import config, text
from ccmux.agents import rows, stop
from ccmux.cli import daemonize, options
from ccmux.cli.shell import Shell
from ccmux.display import wording
from ccmux.errors import CcmuxError
from ccmux.sessions import lookup
from ccmux.workflows import close


@click.command("close", epilog=options.examples("ccmux close fix-login docs", "ccmux close -f experiment"))
@options.session_names
@click.option("-f", "--force", is_flag=True, help="Close it despite uncommitted work, which is saved.")
@click.option("--no-handoff", is_flag=True, help="Write no handoff note.")
@options.json_flag
def command(names: tuple[str, ...], force: bool, no_handoff: bool, as_json: bool) -> None:
    """End a session's processes and window, and remove its worktree. `ccmux reopen` undoes it.

    Everything that can't be rebuilt goes to the trash first, ignored files such as .env included. The branch is
    deleted only if its work is in its target. Of several sessions, one that can't be closed holds up no other.
    """
    settings, shell = config.load(), Shell()
    sessions = list({one.id: one for one in (lookup.to_change(name, shell) for name in names or [None])}.values())
    if sessions[1:]:  # ours goes last, as it takes our folder and our terminal with it
        sessions.sort(key=lambda one: (stop.is_called_by_its_agent(one), bool(lookup.current([one]))))
    with daemonize.if_called_by_its_agent(sessions[-1]):
        closed, kept = [], []
        for session in sessions:
            try:
                closed.append(close.close(settings, session, shell, force=force, handoff=not no_handoff))
                shell.done(wording.closed(session.name, can_reopen=closed[-1].has_started))
            except CcmuxError as error:
                if not names[1:]:
                    raise
                shell.note(str(error))
                shell.flush()
                kept.append(session.name)
        if as_json:
            shown = [rows.as_json(rows.of(one)) for one in closed]
            shell.result_json(shown if names[1:] else shown[0])
        if kept:
            raise CcmuxError(f"not closed: {text.some(kept)}")
