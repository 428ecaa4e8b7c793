"""A group of commands in which `list` may be left out."""

import click


class ListByDefault(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, "list" if cmd_name == "ls" else cmd_name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_named = args and (args[0] in ctx.help_option_names or self.get_command(ctx, args[0]))
        stands_alone = not args and (self.invoke_without_command or ctx.resilient_parsing)
        return super().parse_args(ctx, args if is_named or stands_alone else ["list", *args])
