"""Going back to a conversation, and reviewing a folder. A session's conversation comes back only in a session."""

import os
from pathlib import Path
from typing import NamedTuple

from ccmux import paths, text
from ccmux.agents import environment, status, windows
from ccmux.agents.conversations import Owners
from ccmux.claude import program
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError, NotFound, Taken
from ccmux.history.conversations import Conversation
from ccmux.reporter import Reporter
from ccmux.sessions import lookup, names, store
from ccmux.sessions.record import Session
from ccmux.system import processes
from ccmux.system.git import REPOSITORY_VARIABLES, Git
from ccmux.system.tmux import Tmux, current_socket
from ccmux.workflows import fork, reopen, restore

_OF_A_SESSION = (environment.MARKER, "CCMUX_SESSION", "CCMUX_WORKTREE", "CCMUX_PORT")


class Launch(NamedTuple):
    command: list[str]
    folder: Path
    env: dict[str, str]


class Outcome(NamedTuple):
    """In tmux the user is there already. Outside it, the caller has yet to attach, or to become Claude Code."""

    message: str = ""
    attach: list[str] | None = None
    launch: Launch | None = None


class FolderGone(NotFound):
    pass


def resume(
    settings: Config, conversation: Conversation, reporter: Reporter, *, copy: bool = False, folder: Path | None = None
) -> Outcome:
    """With `copy`, in a fork of it. With a `folder`, there and outside any session."""
    owner, process = owner_of(conversation), conversation.process
    if conversation.sandbox and (folder or not owner):
        raise CcmuxError(
            f"{conversation.short_id} is from a sandbox, and what it read there could steer an agent outside one",
            f"resume it in its session: ccmux resume {conversation.short_id}"
            if owner
            else f"its session is gone, but you can read it: ccmux history show {conversation.short_id}",
        )
    if owner and copy and not folder:
        return into_worktree(settings, conversation, fork_name(conversation), reporter)
    if not copy:
        now = status.read(owner) if owner else None
        if owner and now and now.window and now.conversation == conversation.id:
            return _jump(now.window, f"It is open in the session {owner.name}")
        if process and process.pid and process.kind == "bg":
            here = Path(conversation.directory) if os.path.isdir(conversation.directory) else Path.home()
            return _launch(conversation.title, here, ["attach", conversation.id])
        if process and process.pid:
            return _jump_to_process(conversation, process.pid)
        if owner and not folder:
            return _in_its_session(settings, owner, conversation, reporter)
    flags = ["--resume", conversation.id, *["--fork-session"] * copy]
    return _launch(conversation.title, folder or _directory(conversation), flags)


def into_worktree(
    settings: Config, conversation: Conversation, name: str, reporter: Reporter, folder: Path | None = None
) -> Outcome:
    """Fork it into a new session, of its own project or of the one at `folder`."""
    owner = owner_of(conversation)
    if conversation.sandbox and not owner:
        raise CcmuxError(f"{conversation.short_id} is from a sandbox whose session is gone, so it can't be forked")
    if owner and (conversation.sandbox or not (folder or os.path.isdir(conversation.directory))):
        folder = owner.repo
    folder = folder or _directory(conversation)
    _require_outside_sandboxes(folder)
    session = fork.of_conversation(settings, conversation.id, folder, name, reporter)
    return _jump(windows.require(session), f"Forked it into the session {session.name}")


def fork_name(conversation: Conversation) -> str:
    """One that no session has had."""
    owner, taken = owner_of(conversation), {session.name for session in store.sessions(closed=True)}
    stem = fork.name_for(owner.name, "") if owner else names.suggest(conversation.title)
    return names.first_free(stem, taken)


def owner_of(conversation: Conversation) -> Session | None:
    owners = Owners(store.sessions(closed=True))
    return owners.of(conversation.sandbox, conversation.id, conversation.directory, conversation.started)


def review(target: Conversation | Path, focus: str = "") -> Outcome:
    """Start Claude Code's /security-review in a folder, or in that of a conversation."""
    if isinstance(target, Path):
        folder, label = target, target.name
    else:
        if target.sandbox:  # the directory that it names is the sandbox's word
            if not (owner := owner_of(target)):
                raise CcmuxError(f"{target.short_id} is from a sandbox whose session is gone")
            raise _sandboxed(owner)
        folder, label = Path(target.directory), target.title or os.path.basename(target.directory)
    if not os.path.isdir(folder):
        raise NotFound(f"{paths.tilde(folder)} is gone", "give the folder to review: ccmux review FOLDER")
    _require_outside_sandboxes(folder)
    if Git(folder).attempt("rev-parse", "--is-inside-work-tree").out != "true\n":
        raise CcmuxError(
            f"{paths.tilde(folder)} is not in a git work tree", "/security-review reads a branch's changes"
        )
    name = f"security-review {text.one_line(label)[:40]}".rstrip()
    return _launch(name, folder, ["-n", name, f"/security-review {focus}".rstrip()])


def _in_its_session(settings: Config, session: Session, conversation: Conversation, reporter: Reporter) -> Outcome:
    if session.is_closed:
        if not session.git_dir.is_dir() and not conversation.sandbox:
            raise _gone(conversation, session.repo)
        session = reopen.reopen(settings, session, reporter, conversation=conversation.id)
        return _jump(windows.require(session), f"Reopened {session.name}")
    if status.read(session).window:
        raise Taken(
            f"the session {session.name} has gone on to another conversation",
            f"type /resume {conversation.id} in its window, or fork it: ccmux resume {conversation.short_id} --fork",
        )
    if not os.path.lexists(session.worktree) and not conversation.sandbox:
        raise _gone(conversation, session.worktree)
    status.make_current(session.files, conversation.id)
    restore.restore(settings, session, reporter)
    return _jump(windows.require(session), f"Restored {session.name}")


def _jump(window: status.Window, message: str) -> Outcome:
    return Outcome(message, attach=windows.focus(window))


def _jump_to_process(conversation: Conversation, pid: int) -> Outcome:
    terminal, tmux = processes.terminal(pid), Tmux()
    fields = "#{pane_tty} #{window_id} #{pane_id} #{pane_dead} #{socket_path}"
    for line in (tmux.maybe("list-panes", "-a", "-F", fields) or "").splitlines():
        its_terminal, window, pane, dead, socket = line.split(" ", 4)
        if its_terminal == terminal and dead != "1":
            attach = windows.focus(status.Window(socket, window, pane, pid))
            return Outcome(f"It is open in the window {window}", attach=attach)
    raise Taken(
        f"{conversation.short_id} is open in process {pid}{f', on {terminal}' if terminal else ''}",
        f"go on there, or in a copy: ccmux resume {conversation.short_id} --fork",
    )


def _directory(conversation: Conversation) -> Path:
    if not os.path.isdir(conversation.directory):
        raise _gone(conversation, Path(conversation.directory))
    return Path(conversation.directory)


def _gone(conversation: Conversation, folder: Path) -> FolderGone:
    return FolderGone(
        f"the folder of {conversation.short_id} is gone ({paths.tilde(folder)})",
        f"resume it in another: ccmux resume {conversation.short_id} --in FOLDER",
    )


def _require_outside_sandboxes(folder: Path) -> None:
    """A sandboxed agent may have left hooks in its worktree, which a Claude Code outside would run."""
    if session := lookup.sandbox_at(folder):
        raise _sandboxed(session)


def _sandboxed(session: Session) -> CcmuxError:
    return CcmuxError(
        f"{session.name} is sandboxed, so ccmux starts no Claude Code on its files outside the sandbox",
        f"ask its own agent: ccmux send {session.name} TEXT",
    )


def _launch(name: str, folder: Path, arguments: list[str]) -> Outcome:
    if not os.path.isdir(folder):
        raise NotFound(f"{paths.tilde(folder)} is not a folder", "give one that exists")
    _require_outside_sandboxes(folder)
    dropped = (*_OF_A_SESSION, *REPOSITORY_VARIABLES)
    env = {key: value for key, value in program.environment(os.environ).items() if key not in dropped}
    if env.get("CLAUDE_CONFIG_DIR"):  # a relative one would mean another folder there
        env["CLAUDE_CONFIG_DIR"] = str(paths.expand(env["CLAUDE_CONFIG_DIR"]))
    launch = Launch([program.find(), *arguments], folder, env | {"PWD": str(folder)})
    if not current_socket():
        return Outcome(launch=launch)
    windows.open_plain(text.one_line(name, 24) or "claude", folder, launch.command, launch.env)
    return Outcome(f"Opened a window in {paths.tilde(folder)}")
