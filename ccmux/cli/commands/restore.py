import click

from ccmux import config
from ccmux.agents import rows
from ccmux.cli import options, output
from ccmux.cli.shell import Shell
from ccmux.errors import CcmuxError
from ccmux.sessions import lookup
from ccmux.workflows import restore


@click.command("restore", epilog=options.examples("ccmux restore", "ccmux restore fix-login"))
@options.session_names
@options.json_flag
def command(names: tuple[str, ...], as_json: bool) -> int:
    """Bring back every session whose window is gone, or those named, each in its conversation and under the guard.

    Each goes back to its tmux session. It names the agents that were cut off mid-turn, and the queued prompts that
    were lost. A run that was interrupted goes on. One that had ended is not run again.
    """
    sessions = [lookup.find(name) for name in names] or restore.windowless()
    settings, shell, restored, failed = config.load(), Shell(), [], False
    for session in sessions:
        try:
            was_cut_off = restore.was_cut_off(session)
            if restore.restore(settings, session, shell):
                shell.done(f"Restored {session.name}")
                restored.append((session, was_cut_off))
            else:
                output.say(f"{session.name} has its window already")
        except CcmuxError as error:  # it does not hold up the rest
            output.warn(f"{session.name} was not restored: {error}")
            failed = True
    if as_json:
        output.result_json([rows.as_json(rows.of(session)) | {"cut_off": cut} for session, cut in restored])
    elif restored:
        output.say(f"  go to {'them: ccmux dashboard' if restored[1:] else f'it: ccmux attach {restored[0][0].name}'}")
    elif not sessions:
        output.say("Nothing to restore: no session has lost its window.")
    return int(failed)
