"""What GitHub knows of pull requests: their state, their failing checks' logs, and what reviewers still want."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ccmux.errors import CcmuxError
from ccmux.integrations import github

PAGE = 100
PATIENCE = 30  # seconds, for one call

_FIELDS = (
    "number,url,state,isDraft,closedAt,headRefName,headRefOid,headRepositoryOwner,baseRefName,mergeCommit,"
    "reviewDecision,statusCheckRollup"
)
_FAILED = ("FAILURE", "ERROR", "TIMED_OUT", "CANCELLED", "ACTION_REQUIRED", "STARTUP_FAILURE")
_PASSED = ("SUCCESS", "NEUTRAL", "SKIPPED")
# gh follows the first pageInfo that it meets, so only the threads have one.
_THREADS = """query($owner: String!, $name: String!, $number: Int!, $endCursor: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $endCursor) {
      pageInfo { hasNextPage endCursor }
      nodes { isResolved path line comments(first: 100) { nodes { author { login } body } } } }
    latestOpinionatedReviews(first: 100) { nodes { author { login } body state } } } } }"""


class Check(msgspec.Struct, rename="camel", frozen=True):
    """A check run has the first six fields, and a commit status the rest."""

    name: str = ""
    workflow_name: str | None = None
    conclusion: str | None = None
    details_url: str | None = None
    started_at: str | None = None
    status: str | None = None
    context: str = ""
    state: str | None = None
    target_url: str | None = None

    @property
    def title(self) -> str:
        return self.name or self.context

    @property
    def outcome(self) -> str:
        word = self.conclusion or self.state
        return "failing" if word in _FAILED else "passing" if word in _PASSED else "pending"


class Pull(msgspec.Struct, rename="camel", frozen=True):
    number: int
    url: str
    state: str  # OPEN, CLOSED or MERGED
    head_ref_name: str
    head_ref_oid: str = ""
    head_repository_owner: dict[str, Any] | None = None
    base_ref_name: str = ""
    is_draft: bool = False
    closed_at: str | None = None
    merge_commit: dict[str, str] | None = None
    review_decision: str | None = None
    status_check_rollup: list[Check] | None = None

    @property
    def owner(self) -> str:
        return str((self.head_repository_owner or {}).get("login", "")).lower()

    @property
    def checks(self) -> list[Check]:
        """The last run of each: GitHub lists those that were run again too."""
        ordered = sorted(
            self.status_check_rollup or [], key=lambda one: (one.outcome == "pending", one.started_at or "")
        )
        return list({(one.workflow_name, one.title): one for one in ordered}.values())

    @property
    def failing(self) -> list[Check]:
        return [one for one in self.checks if one.outcome == "failing"]

    def as_json(self) -> dict[str, Any]:
        outcomes = {one.outcome for one in self.checks}
        return {
            "number": self.number,
            "url": self.url,
            "state": self.state.lower(),
            "draft": self.is_draft,
            "checks": next((word for word in ("failing", "pending", "passing") if word in outcomes), None),
            "failing": [one.title for one in self.failing],
            "review": (self.review_decision or "").lower() or None,
        }


class Comment(NamedTuple):
    author: str
    place: str
    body: str


def listed(repo: Path, branch: str | None) -> list[Pull]:
    """The newest of a repository, or of one branch, newest first."""
    arguments = ["--state=all", f"--limit={PAGE}", f"--json={_FIELDS}", *([f"--head={branch}"] if branch else [])]
    try:
        return msgspec.json.decode(github.gh(repo, "pr", "list", *arguments, seconds=PATIENCE), type=list[Pull])
    except msgspec.MsgspecError as error:
        raise CcmuxError(f"gh pr list did not print the JSON that was asked for ({error})", "upgrade gh") from None


def commits(repo: Path, pull: Pull) -> set[str]:
    return {one["oid"] for one in github.gh_json(repo, dict, "pr", "view", pull.url, "--json=commits")["commits"]}


def failed_log(repo: Path, pull: Pull, check: Check) -> str | None:
    """None for a check that is not of GitHub Actions."""
    home = pull.url.rpartition("/pull/")[0]
    if not (found := re.match(rf"{re.escape(home)}/actions/runs/(\d+)(?:/job/(\d+))?", check.details_url or "")):
        return None
    which = f"--job={found[2]}" if found[2] else found[1]
    log = github.gh(repo, "run", "view", which, "--log-failed", f"--repo={home.partition('://')[2]}", seconds=120)
    return re.sub(r"(?m)^[^\t\n]*\t[^\t\n]*\t\ufeff?(\d{4}-\S+Z )?", "", log)  # each line's job, step and time


def open_comments(repo: Path, pull: Pull) -> list[Comment]:
    """Those in unresolved threads, and the reviews that ask for changes. Anyone may have written them."""
    host, owner, name = _home(pull)
    fields = [f"--raw-field={field}" for field in (f"query={_THREADS}", f"owner={owner}", f"name={name}")]
    arguments = [f"--hostname={host}", "--paginate", f"--field=number={pull.number}", *fields]
    found: list[Comment] = []
    try:
        pages = [page["data"]["repository"]["pullRequest"] for page in _documents(repo, "graphql", *arguments)]
        for review in pages[0].get("latestOpinionatedReviews", {}).get("nodes", []):
            found += [_comment(review, "the whole change")] * (review["state"] == "CHANGES_REQUESTED")
        for thread in (thread for page in pages for thread in page["reviewThreads"]["nodes"]):
            place = thread["path"] + (f":{thread['line']}" if thread["line"] else "")
            found += [_comment(one, place) for one in thread["comments"]["nodes"] if not thread["isResolved"]]
    except (LookupError, TypeError, ValueError):
        raise CcmuxError("gh api did not print the JSON that was asked for", "upgrade gh") from None
    return [one for one in found if one.body.strip()]


def may_write(repo: Path, pull: Pull, login: str) -> bool:
    """Not by a comment's authorAssociation: a MEMBER may only read, and a private member shows as NONE."""
    host, owner, name = _home(pull)
    if not re.fullmatch(r"[\w-]+", login):
        return False
    path = f"repos/{owner}/{name}/collaborators/{login}/permission"
    try:
        return github.gh_json(repo, dict, "api", path, f"--hostname={host}").get("permission") in ("admin", "write")
    except CcmuxError as error:
        if "HTTP 404" in error.fix:  # a bot
            return False
        raise


def _home(pull: Pull) -> list[str]:
    return pull.url.split("/")[2:5]


def _comment(node: dict[str, Any], place: str) -> Comment:
    return Comment((node["author"] or {}).get("login", ""), place, node["body"])


def _documents(repo: Path, *arguments: str) -> Iterator[Any]:
    """gh prints the pages one after another."""
    rest = github.gh(repo, "api", *arguments, seconds=PATIENCE * 4)
    while rest := rest.lstrip():
        document, end = json.JSONDecoder().raw_decode(rest)
        yield document
        rest = rest[end:]
