"""Commands that take paths after `--`, as git's do."""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from ccmux.errors import BadInput
from ccmux.sessions.record import Session


class WithPaths(click.Command):
    """It passes them as `paths`. click itself would drop the `--`, and take the first of them for a NAME."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        at = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:at])
        if args[at:] == ["--"] and not ctx.resilient_parsing:  # an empty $FILE must not come to mean everything
            raise click.UsageError("no path follows --", ctx)
        ctx.params["paths"] = args[at + 1 :]
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- PATH...]"]


def from_top(session: Session, paths: Sequence[str]) -> list[str]:
    """They are relative to the working folder if that is in the worktree, and else to the worktree's top."""
    top, found = session.worktree.resolve(), []
    here = Path.cwd() if Path.cwd().is_relative_to(top) else top
    for path in paths:
        whole = Path(os.path.normpath(here / path))
        inside = next((whole.relative_to(root) for root in (top, session.worktree) if whole.is_relative_to(root)), None)
        if not path or inside is None:
            raise BadInput(f"{path!r} is not in the worktree of {session.name}", "give a path such as src/app.py")
        found.append(str(inside))
    return found
