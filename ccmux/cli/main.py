"""The entry point, and the one place where an error becomes a message and an exit status."""

import errno
import gc
import importlib
import io
import os
import signal
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

import click

from ccmux import __version__, text
from ccmux.cli import catalog
from ccmux.errors import BadInput, CcmuxError
from ccmux.system import log

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


class Commands(click.Group):
    """Imports a command only when it is called."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(catalog.SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = catalog.ALIASES.get(cmd_name, cmd_name)
        if name in catalog.SUMMARIES:
            command: click.Command = importlib.import_module(f"ccmux.cli.commands.{name}").command
            if name in catalog.ON_HOSTS and not ctx.resilient_parsing and not ctx.obj:
                from ccmux.cli import forwarding

                return forwarding.to_hosts(command)
            return command
        if ctx.resilient_parsing or name.startswith("-"):
            return None
        raise BadInput(f"there is no command {name}", text.did_you_mean(name, catalog.SUMMARIES) or "see: ccmux --help")

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        named = {name: summary for name, summary in catalog.SUMMARIES.items() if name.startswith(incomplete)}
        options = click.Command.shell_complete(self, ctx, incomplete)
        return [CompletionItem(name, help=summary) for name, summary in named.items()] + options

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Every day"):
            formatter.write_dl([(name, catalog.SUMMARIES[name]) for name in catalog.DAILY])
        with formatter.section("More, each with its own --help"):
            rest = {
                title: [name for name in group if name not in catalog.DAILY] for title, group in catalog.GROUPS.items()
            }
            formatter.write_dl([(title.ljust(len("dashboard")), ", ".join(names)) for title, names in rest.items()])


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog='Start with: ccmux new "Fix the flaky login test"',
)
@click.version_option(__version__, "-V", "--version", message="ccmux %(version)s")
@click.pass_context
def ccmux(context: click.Context) -> None:
    """Run many Claude Code agents at once, each in a tmux window on its own git worktree."""
    if catalog.ALIASES.get(name := context.invoked_subcommand or "", name) in catalog.ON_SESSIONS:
        from ccmux.cli import recovery

        recovery.run()


def main() -> NoReturn:
    log.catch_crashes()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    # As an exception, these let a half-done step roll back.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    code = _run()
    try:
        sys.stdout.flush()
    except OSError:  # a closed pipe or a full disk, of which Python would complain again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()  # spares the collection at exit
    sys.exit(code)


def _dispatch() -> object:
    internal = {"__complete": _complete, "__run": _work_unattended, "__host": _serve}.get("".join(sys.argv[1:2]))
    arguments = sys.argv[1:] or ["dashboard"] * (os.isatty(0) and os.isatty(1))
    return internal(sys.argv[2:]) if internal else ccmux.main(arguments, prog_name="ccmux", standalone_mode=False)


def _run(job: Callable[[], object] = _dispatch) -> int:
    try:
        code = job()
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        return 2
    except click.UsageError as error:
        path = error.ctx.command_path if error.ctx else "ccmux"
        return _report(BadInput(error.format_message(), f"see: {path} --help"))
    except click.ClickException as error:
        return _report(CcmuxError(error.format_message()))
    except CcmuxError as error:
        return _report(error)
    except (click.Abort, KeyboardInterrupt):
        return 130
    except BrokenPipeError:
        return 1
    except Exception as error:
        return _report(_explained(error))
    return code if isinstance(code, int) else 0


def _complete(words: list[str]) -> int:
    from ccmux.cli import complete

    for line in complete.answer(ccmux, words):
        click.echo(line)
    return 0


def _work_unattended(arguments: list[str]) -> int:
    from ccmux.runs import runner

    return runner.main(arguments[0], arguments[1:])


def _serve(arguments: list[str]) -> int:
    from ccmux.cli import host

    return host.serve(arguments, ccmux, _run)


def _explained(error: Exception) -> CcmuxError:
    if isinstance(error, OSError) and error.strerror:
        fixes = {
            errno.ENOSPC: "free some space there, and try again",
            errno.EDQUOT: "free some space there, and try again",
            errno.EACCES: "check its owner and mode",
            errno.EROFS: "use a folder that is writable",
        }
        return CcmuxError(
            ": ".join(map(str, filter(None, (error.filename, error.strerror)))), fixes.get(error.errno or 0, "")
        )
    log.failure(error)
    return CcmuxError(
        f"unexpected {type(error).__name__}: {error}", f"this is a bug in ccmux; the details are in {log.path()}"
    )


def _report(error: CcmuxError) -> int:
    click.echo(f"ccmux: {text.plain(str(error))}", err=True)
    return error.exit_code
