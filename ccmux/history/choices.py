"""Names for shell completion, which has no time to update the index."""

import contextlib
import sqlite3

from ccmux import text
from ccmux.claude import folders
from ccmux.history import database

_NEWEST = """
    SELECT substr(conversation, 1, 8),
        coalesce(nullif(user_title, ''), nullif(agent_title, ''), nullif(ai_title, ''), first_prompt)
    FROM files JOIN facts ON file = id WHERE prompts AND continued_in = '' ORDER BY active DESC LIMIT 200"""


def conversations() -> dict[str, str]:
    """The short ids of the newest, each with its title if the index has it."""
    with contextlib.suppress(sqlite3.Error):
        with contextlib.closing(sqlite3.connect(f"{database.path().as_uri()}?mode=rw", uri=True, timeout=0.05)) as db:
            found = {name: text.one_line(title, 60) for name, title in db.execute(_NEWEST)}
        if found:
            return found
    names = (path.stem for path in folders.config_dir().glob("projects/*/*.jsonl"))
    return {name[:8]: "" for name in names if folders.is_conversation_id(name)}


def memories() -> dict[str, str]:
    """Each file's stem, with the name of its project's folder."""
    home = folders.config_dir()
    found = {path.stem: "global" for path in home.glob("memory/*.md")}
    found |= {path.stem: path.parents[1].name.lstrip("-") for path in home.glob("projects/*/memory/*.md")}
    return {name: project for name, project in found.items() if name != "MEMORY"}
