"""Command lines that click would not read as they are meant."""

import click

from ccmux import text
from ccmux.cli import output
from ccmux.errors import BadInput


class _WithTail(click.Command):
    """It passes on all that follows `--`. click itself would drop that, and take the next word for a NAME."""

    parameter: str
    metavar: str

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        takes_value = {flag for param in self.params if not getattr(param, "is_flag", True) for flag in param.opts}
        ends = (at for at, arg in enumerate(args) if arg == "--" and not (at and args[at - 1] in takes_value))
        end = next(ends, len(args))
        rest = super().parse_args(ctx, args[:end])
        ctx.params[self.parameter] = tuple(args[end + 1 :])
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), f"[-- {self.metavar}]"]


class WithClaudeArguments(_WithTail):
    parameter, metavar = "claude_args", "CLAUDE ARGS"


class WithPaths(_WithTail):
    parameter, metavar = "paths", "PATH..."

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args[-1:] == ["--"] and not ctx.resilient_parsing:  # an empty $FILE must not come to mean everything
            raise click.UsageError("no path follows --", ctx)
        return super().parse_args(ctx, args)


class ListByDefault(click.Group):
    """A group of commands in which `list` may be left out."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, "list" if cmd_name == "ls" else cmd_name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_named = args and (args[0] in ctx.help_option_names or self.get_command(ctx, args[0]))
        stands_alone = not args and (self.invoke_without_command or ctx.resilient_parsing)
        if args and not is_named and not args[0].startswith("-"):
            ctx.meta["first word"] = args[0], list(self.commands)
        return super().parse_args(ctx, args if is_named or stands_alone else ["list", *args])


def suspect_typo(*, is_for_script: bool) -> None:
    """For a `list` that was left out and has found nothing: its first word may have been meant for a command."""
    word, commands = click.get_current_context().meta.get("first word", ("", []))
    if near := text.did_you_mean(word, commands):
        if not is_for_script:
            raise BadInput(f"there is no command {word}, and nothing has that word", near)
        output.say(near)
