"""What a new worktree may need and only the user can allow. Each is offered once for a project."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from ccmux import config_schema, text
from ccmux.config_schema import Config
from ccmux.reporter import Reporter
from ccmux.sessions import project_file, projects
from ccmux.sessions.projects import Project
from ccmux.system.git import Git
from ccmux.worktrees import dependencies, furnishing
from ccmux.worktrees.furnishing import Source


def commands(
    settings: Config, project: Project, sources: Sequence[Source], start: str, reporter: Reporter, *, trusted: bool
) -> None:
    """`start` is what the worktree will be checked out from. A sandbox has no network to install by."""
    has_setup = config_schema.commands(project_file.effective(settings, project.repo, reporter).setup)
    if not trusted or not sources:
        return
    answers, source = projects.answers(project.repo), sources[0]
    installs = {} if has_setup else _installs(source, project.subfolder, start, answers)
    if installs:
        line = " && ".join(f"({each})" if each.startswith("cd ") else each for each in installs.values())
        agreed = _ask(f"Run `{line}` in each new worktree that needs it?", reporter)
        if agreed is None:
            reporter.note(f"its dependencies are not installed; in the worktree, run: {line}")
        else:
            projects.remember(project.repo, {key: agreed and command for key, command in installs.items()})


def env_files(project: Project, sources: Sequence[Source], reporter: Reporter) -> None:
    """Not for a sandbox, which gets no secrets."""
    included = {name for source in sources for name in source.included}
    found = [name for source in sources[:1] for name in source.env_files if name not in included]
    if found and furnishing.ENV_FILES not in projects.answers(project.repo):
        listed = text.some(found)
        agreed = _ask(f"Copy {listed} into each new worktree? Agents can then use the secrets in it.", reporter)
        if agreed is None:
            reporter.note(f"{listed}: ignored, and so not copied; to have it next time, list it in .worktreeinclude")
        else:
            projects.remember(project.repo, {furnishing.ENV_FILES: agreed})


def forget(repo: Path) -> bool:
    """Have them made again. Returns whether any had been answered."""
    answered = dict.fromkeys(projects.answers(repo).keys() - {project_file.NAME})
    if answered:
        projects.remember(repo, answered)
    return bool(answered)


def _ask(question: str, reporter: Reporter) -> bool | None:
    return None if project_file.is_asked_by_an_agent() else reporter.offer(question)


def _installs(source: Source, subfolder: str, start: str, answers: dict[str, object]) -> dict[str, str]:
    """For the top, the user's subfolder, and each folder in which they have installed something."""
    made, found = dependencies.installed(source.ignored), {}
    for folder in dict.fromkeys([Path(), Path(subfolder), *(path.parent for path in made)]):
        for lock, command in dependencies.installs(source.folder / folder).items():
            key, modules = dependencies.ANSWER + str(folder / lock), folder / dependencies.MODULES
            if key in answers:
                continue
            if lock in dependencies.NODE and modules in made and not os.path.islink(source.folder / modules):
                comparison = ("diff", "--quiet", "--end-of-options", start, "--", f":(literal){folder / lock}")
                if Git(source.folder).attempt(*comparison).code != 1:
                    continue  # it will be copied
            found[key] = f"cd {shlex.quote(f'./{folder}')} && {command}" if folder.name else command
    return found
