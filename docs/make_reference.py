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


def help_records(command):
    """The flags and the meaning of each option."""
    context = click.Context(command)
    records = (param.get_help_record(context) for param in command.params if isinstance(param, click.Option))
    return [(f"`{flags}`", meaning) for flags, meaning in filter(None, records)]


def commands():
    known = dict(every_command())
    filters = help_records(known["browse"])  # it has no other options
    common = [record for record in help_records(known["new"]) if record[0] in ("`--json`", "`-y, --yes`")]
    parts = ["# Commands", "Made from the help by `docs/make_reference.py`. `ccmux COMMAND --help` also has examples."]
    parts += ["These options mean the same wherever a usage line has them.", table(["Option", "Meaning"], common)]
    for title, group in catalog.GROUPS.items():
        parts.append(f"## {title}")
        for name in (name for first in group for name in known if name.split()[0] == first):
            command = known[name]
            own, usage = help_records(command), command.collect_usage_pieces(click.Context(command, info_name=name))
            shared = {"[FILTERS]": filters} | {f"[{record[0].strip('`').split(',')[0]}]": [record] for record in common}
            shared = {word: records for word, records in shared.items() if set(records) <= set(own)}
            own = [record for record in own if not any(record in records for records in shared.values())]
            words = ["ccmux", name, *shared, *(piece for piece in usage if piece != "[OPTIONS]")]
            parts += [f"### {name}", f"`{' '.join(words)}`"]
            for paragraph in inspect.cleandoc(command.help).split("\n\n"):
                is_laid_out = paragraph.startswith("\b")
                parts.append(f"```text{paragraph[1:]}\n```" if is_laid_out else " ".join(paragraph.split()))
            if own:
                parts.append(table(["Option", "Meaning"], own))
    parts += ["## Filters", "`[FILTERS]` choose conversations. All that you give must hold."]
    return "\n\n".join([*parts, table(["Option", "Meaning"], filters)]) + "\n"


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
