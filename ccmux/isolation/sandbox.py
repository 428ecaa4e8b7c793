"""The sandbox of a session: whether there can be one, and making it ready for a start."""

import contextlib
import shutil
from collections.abc import Mapping
from pathlib import Path

from ccmux.claude import folders
from ccmux.config_schema import Config
from ccmux.errors import NotFound
from ccmux.sandbox import bubblewrap, choosing, commits, credentials, installation, private_git, probe
from ccmux.sessions.store import Session
from ccmux.system import files


def check(settings: Config, env: Mapping[str, str]) -> None:
    bubblewrap.find()
    claude = installation.command()
    probe.start_one(choosing.from_config(settings, claude), claude)
    credentials.find(env)


def prepare(settings: Config, session: Session, registration: Path) -> tuple[str, list[str]]:
    """Returns the path of Claude Code inside, and what to tell the user."""
    claude = installation.command()
    general = choosing.from_config(settings, claude)
    box = general._replace(
        folder=str(session.files.folder),
        worktree=str(session.worktree),
        git_dir=str(session.git_dir),
        registration=str(registration),
        branch=session.branch,
        target=session.target,
        objects=private_git.object_stores(session.git_dir / "objects"),
        hidden=[*general.hidden, str(session.repo), str(session.git_dir)],
    )
    bubblewrap.furnish(box)
    notes = commits.prepare(box)
    box.save()
    return claude, notes


def lend_conversation(session: Session, conversation: str) -> str:
    """Give the sandbox a copy of the conversation that it forks from. Returns what `--resume` takes for it."""
    copy = session.files.given / f"{conversation}.jsonl"
    if copy.exists():
        return str(copy)
    for folder in folders.all_dirs():
        for original in folder.glob(f"projects/*/{copy.name}"):
            with contextlib.suppress(OSError), files.open_untrusted(original) as source:
                really = Path(f"/proc/self/fd/{source.fileno()}").readlink()
                if folder == folders.config_dir() or really.is_relative_to(folder.resolve()):
                    with files.replacing(copy) as sink:
                        shutil.copyfileobj(source, sink)
                    return str(copy)
    raise NotFound(f"the conversation {conversation} has no transcript to fork from", "start a new session instead")
