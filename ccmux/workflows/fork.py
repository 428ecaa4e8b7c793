"""A new session that starts where another, or any conversation, stands now."""

from dataclasses import replace
from pathlib import Path

from ccmux import isolation, text
from ccmux.agents import checkpointing, status
from ccmux.checkpoints import restore
from ccmux.checkpoints.store import plain_git
from ccmux.claude import folders, truncation
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError
from ccmux.reporter import Reporter
from ccmux.sessions import names, projects, store
from ccmux.sessions.lifecycle import Phase
from ccmux.sessions.record import Session
from ccmux.system.git import Git
from ccmux.workflows import create, rewind
from ccmux.workflows.restore import check_conversation_is_in_reach
from ccmux.worktrees import linked, uncommitted


def fork(
    settings: Config, source: Session, name: str, reporter: Reporter, *, prompt: str = "", conversation: str = ""
) -> Session:
    """Copy the conversation, the commits and the uncommitted work. The source is not changed."""
    request = _request(settings, source, name, prompt)
    linked.validate(source)
    if not conversation:
        check_conversation_is_in_reach(source)
    isolation.of(source).collect(reporter)
    with uncommitted.of(isolation.of(source).git(), source.git_dir, reporter) as work:
        request = replace(request, base=work.head, forked_from=conversation or _written_conversation(source))
        return create.create(settings, request, reporter, work.copy_to)


def name_for(source: str, prompt: str) -> str:
    """For a fork that is given none."""
    return names.suggest(prompt) if prompt.strip() else f"{source[:100]}-fork"


def at_turn(
    settings: Config, source: Session, turn: int, name: str, reporter: Reporter, *, prompt: str = ""
) -> Session:
    """Copy the session as it was just before that turn."""
    request = _request(settings, source, name, prompt)
    start, kept = checkpointing.find(source, str(turn))[0], checkpointing.store_of(source)
    if not start.head:
        raise CcmuxError(f"{source.name} was on a branch without commits then", "fork from another turn")
    transcript, origin = rewind.transcript_of(source, start), checkpointing.source_of(settings, source)
    isolation.of(source).collect(reporter)
    details = kept.details(start)._replace(operation={}, tips={})
    trusted = isolation.of(source).trusted
    restore.put_objects(kept, origin._replace(agent_git=plain_git(source.git_dir)), start, details, check=not trusted)

    def fill(session: Session) -> None:
        admin_dir, todo = linked.validate(session), restore.from_checkout(kept, start, details)
        if left := restore.put_files(kept, str(session.worktree), todo, details) + todo.spared:
            reporter.note(f"the checkpoint could not give it {text.some(left)}")
        git = plain_git(admin_dir, "-C", str(session.worktree), "--work-tree=.")
        restore.put_index(git, start.head, details if trusted else details._replace(intended={}), todo)
        place = isolation.of(session).claude_dir, folders.slug(session.worktree / session.subfolder)
        truncation.copy_before(transcript, start.prompt_id, start.at, *place, session.first_conversation)

    return create.create(settings, replace(request, base=start.head, from_checkpoint=True), reporter, fill)


def of_conversation(settings: Config, conversation: str, folder: Path, name: str, reporter: Reporter) -> Session:
    """Go on with a copy of any conversation, in a new worktree of the project at `folder`."""
    owner = _owner(conversation)
    if owner and owner.phase is Phase.OPEN and owner.worktree.exists():
        return fork(settings, owner, name, reporter, conversation=conversation)
    if owner:
        request = replace(_like(owner, name), base=Git(owner.repo).tip(owner.branch), forked_from=conversation)
        return create.create(settings, request, reporter)
    if not folders.transcript(conversation, folders.config_dir()):
        raise CcmuxError(f"the conversation {conversation} is not in {folders.config_dir()}")
    project, git = projects.find(settings, str(folder)), Git(folder)
    base = git.current_branch() or git.commit_of("HEAD")
    return create.create(settings, create.Request(name, project, base=base, forked_from=conversation), reporter)


def _request(settings: Config, source: Session, name: str, prompt: str) -> create.Request:
    names.check(name := name or create.free_name(settings, projects.of(source), name_for(source.name, prompt)))
    if source.phase is not Phase.OPEN:
        raise CcmuxError(f"{source.name} is {source.phase}, so there is nothing to copy")
    return replace(_like(source, name), prompt=prompt, like=source.worktree if isolation.of(source).trusted else None)


def _like(source: Session, name: str) -> create.Request:
    return create.Request(
        name=name,
        project=replace(projects.of(source), subfolder=source.subfolder),
        target=source.target,
        claude_args=source.claude_args,
        llm=source.llm,
        sandboxed=source.sandboxed,
    )


def _written_conversation(source: Session) -> str | None:
    """A conversation has no transcript until its first prompt, and that goes for a copy too."""
    current = status.read(source).conversation
    if folders.transcript(current, isolation.of(source).claude_dir):
        return current
    return source.forked_from if current == source.first_conversation else None


def _owner(conversation: str) -> Session | None:
    """By where the transcript lies, if that is a sandbox: its agent can claim any conversation as its own."""
    sessions = store.sessions(closed=True)[::-1]
    on_host = folders.transcript(conversation, folders.config_dir())
    for session in sessions:
        isolated = isolation.of(session)
        if isolated.trusted and on_host and conversation in status.read(session).conversations:
            return session
        if not on_host and folders.transcript(conversation, isolated.claude_dir):
            return session
    return None
