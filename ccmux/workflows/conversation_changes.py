"""Renaming and removing conversations. Neither touches one that is running."""

import os
from collections.abc import Sequence
from pathlib import Path

from ccmux import isolation, text, trash
from ccmux.agents import status
from ccmux.claude import folders, records
from ccmux.errors import BadInput, Taken
from ccmux.history import conversations, index
from ccmux.history.conversations import Conversation, Key
from ccmux.sessions import store
from ccmux.sessions.lifecycle import State

MAX_TITLE = 200


def running() -> set[Key]:
    """A run has no process of Claude Code's between two turns, so the sessions are asked too."""
    statuses = (status.read(session) for session in store.sessions() if isolation.of(session).trusted)
    held = {
        ("", now.conversation)
        for now in statuses
        if now.interactive or now.state in (State.STARTING, State.WORKING, State.LIMITED)
    }
    return held | conversations.running().keys()


def require_idle(chosen: Sequence[Conversation]) -> None:
    busy = running()
    for conversation in chosen:
        if conversation.key in busy:
            fix = (
                "close its session first" if conversation.sandbox else "exit it first, or rename it there with /rename"
            )
            raise Taken(f"the conversation {conversation.short_id} is running, so it is left alone", fix)


def rename(conversation: Conversation, title: str) -> None:
    title = text.one_line(title)
    if not 0 < len(title) <= MAX_TITLE:
        raise BadInput(f"the name is {'too long' if title else 'empty'}", f"give one of 1 to {MAX_TITLE} characters")
    require_idle([conversation])
    with open(conversation.file.descriptor(os.O_RDWR | os.O_APPEND), "ab") as file:
        size = os.fstat(file.fileno()).st_size
        is_torn = size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"
        file.write(b"\n" * is_torn + records.title_line(conversation.id, title))


def remove(chosen: Sequence[Conversation]) -> None:
    """Each goes to the trash as one item, with its subagents, saved tool output and copies of edited files."""
    require_idle(chosen)
    files = conversations.files_of(chosen)
    for conversation in chosen:
        if conversation.sandbox:
            conversation.file.open().close()  # proves that no folder on the way is a link
        own = [file for file in files[conversation.key] if file.path == f"{file.base}.jsonl"]
        places = [conversation.path, *(file.path for file in own), *(file.base for file in files[conversation.key])]
        places.append(conversation.file.base)
        if not conversation.sandbox:  # where a link could stand for the folder
            places.append(str(folders.config_dir() / "file-history" / conversation.id))
        name = text.one_line(conversation.title, 60) or conversation.id
        trash.put("conversation", name, list(map(Path, dict.fromkeys(places))), {"alias": conversation.id})
    index.update()  # so that their text leaves the index now
