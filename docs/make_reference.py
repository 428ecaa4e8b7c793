"""Writes the reference pages that come from the code: .venv/bin/python -m docs.make_reference"""

import inspect
import json
import re
from pathlib import Path

import click
import msgspec

from ccmux import config_schema
from ccmux.cli import catalog
from tests.support.commands import every_command

FOLDER = Path(__file__).with_name("reference")


def table(heading, rows):
    lines = [heading, ["---"] * len(heading), *([cell.replace("|", "\\|") for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def commands():
    known = dict(every_command())
    parts = ["# Commands", "Made from the help by `docs/make_reference.py`. `ccmux COMMAND --help` also has examples."]
    for title, group in catalog.GROUPS.items():
        parts.append(f"## {title}")
        for name in (name for first in group for name in known if name.split()[0] == first):
            command = known[name]
            context = click.Context(command, info_name=name)
            usage = " ".join(piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]")
            parts += [f"### {name}", f"`{f'ccmux {name} {usage}'.strip()}`"]
            for paragraph in inspect.cleandoc(command.help).split("\n\n"):
                is_laid_out = paragraph.startswith("\b")
                parts.append(f"```text{paragraph[1:]}\n```" if is_laid_out else " ".join(paragraph.split()))
            options = [param.get_help_record(context) for param in command.params if isinstance(param, click.Option)]
            if rows := [(f"`{flags}`", meaning) for flags, meaning in filter(None, options)]:
                parts.append(table(["Option", "Meaning"], rows))
    return "\n\n".join(parts) + "\n"


def config_keys(kind=config_schema.Config, prefix=""):
    """Each dotted key, its default, and the `#:` comment above it."""
    meanings = re.findall(r"((?:^ +#: .*\n)*)^ +(\w+):", inspect.getsource(kind), re.MULTILINE)
    meanings = {name: " ".join(comment.replace("#:", "").split()) for comment, name in meanings}
    for field in msgspec.inspect.type_info(kind).fields:
        inner = getattr(field.type, "value_type", None) or getattr(field.type, "item_type", None)
        key = prefix + field.encode_name
        if isinstance(inner or field.type, msgspec.inspect.StructType):
            yield from config_keys((inner or field.type).cls, key + (".*." if inner else "."))
        else:
            default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
            shown = "Required" if field.required else f"`{json.dumps(default, ensure_ascii=False)}`"
            yield f"`{key}`", "" if default in (None, "", [], {}) else shown, meanings[field.name]


def config():
    lead = (
        "Made from `ccmux/config_schema.py` by `docs/make_reference.py`. `*` is a name of yours, or a place in a list."
    )
    how = "[Configuration](../configuration.md) says how to set them."
    return f"# Config keys\n\n{lead}\n{how}\n\n{table(['Key', 'Default', 'Meaning'], config_keys())}\n"


PAGES = {"commands.md": commands, "config.md": config}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (FOLDER / name).write_text(page())
