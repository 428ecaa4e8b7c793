"""Which configured project an issue belongs to, and which branch of it."""

import re
import time

from ccmux import paths
from ccmux.config_schema import Config
from ccmux.server.github import Ignored, Issue
from ccmux.sessions import projects
from ccmux.sessions.projects import Project
from ccmux.system.git import Git

_FRESH_SECONDS = 10


class Router:
    """Remembers for a moment what git said, so that a burst of deliveries costs no git call each."""

    def __init__(self, settings: Config) -> None:
        self._settings = settings
        self._found: dict[str, tuple[float, Project]] = {}

    def project_of(self, issue: Issue) -> Project:
        expires, project = self._found.get(issue.repository, (0, None))
        if not project or expires < time.monotonic():
            project = projects.find(self._settings, self._key_of(issue.repository))
            self._found[issue.repository] = (time.monotonic() + _FRESH_SECONDS, project)
        if issue.labeled_by_stranger and _a_template_names(project, self._settings.webhook.label):
            raise Ignored("the label may have come from an issue template; someone other than the author must add it")
        return project

    def _key_of(self, repository: str) -> str:
        if not repository:
            if not self._settings.default_project:
                raise Ignored("the payload names no repository, and there is no defaultProject")
            return self._settings.default_project
        fits = [(fit, key) for key in self._settings.projects if (fit := self._fit(key, repository))]
        if not fits:
            raise Ignored("no project has this repository's name, or has it as a remote")
        return max(fits, key=lambda pair: pair[0])[1]

    def _fit(self, key: str, repository: str) -> int:
        """The higher, the surer. A bare name is the weakest, since many owners have an `app`."""
        if "/" in repository and key.lower() == repository:
            return 4
        remotes = [name for name, url in self._remotes(key) if repository_at(url) == repository]
        if remotes:
            return 3 if "origin" in remotes else 2
        return int(key.lower() == repository.rpartition("/")[2])

    def _remotes(self, key: str) -> list[tuple[str, str]]:
        listing = Git(paths.expand(self._settings.projects[key].path)).best_effort("remote", "-v")
        return re.findall(r"(?m)^(\S+)\t(.*) \(fetch\)", listing or "")


def repository_at(url: str) -> str:
    """OWNER/NAME from a remote's URL. The host is left out, because ssh aliases give it any name."""
    return "/".join(re.split("[/:]", url.lower().rstrip("/").removesuffix(".git"))[-2:])


def default_branch(git: Git) -> tuple[str, str] | None:
    """Its name, and where to start from it: the local branch, or else the remote's. None if nothing tells which."""
    local = git.branches()
    heads = git.run("for-each-ref", "--format=%(symref:strip=2)", "refs/remotes/*/HEAD").split()
    if head := min(heads, key=lambda head: not head.startswith("origin/"), default=""):
        name = head.partition("/")[2]
        return name, name if name in local else head
    usual = (git.maybe("config", "init.defaultBranch"), "main", "master")
    return next(((name, name) for name in usual if name in local), None)


def _a_template_names(project: Project, label: str) -> bool:
    """A template labels the issue of whoever uses it, and GitHub reports that as any other `labeled`."""
    git = Git(project.repo)
    # The remote's branch is what GitHub uses; the checkout may be behind it, or ahead.
    return any(
        git.commit_of(tree)
        and git.maybe("grep", "--quiet", "-iwF", "-e", label, tree, "--", ":(icase).github/ISSUE_TEMPLATE*") is not None
        for tree in ("HEAD", "refs/remotes/origin/HEAD", *(default_branch(git) or ())[1:])
    )
