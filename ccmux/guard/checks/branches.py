"""Whose branch it is, and what may be done to it, here and on a remote."""

import os

from ccmux.guard.arguments import Arguments
from ccmux.guard.case import Case
from ccmux.guard.places import first_line
from ccmux.guard.policy import Policy
from ccmux.guard.shell.command import Command
from ccmux.guard.shell.values import is_unknown

_TRUNKS = ("main", "master", "develop", "trunk", "production")
_HEADS = "refs/heads/"
_GIT_SECONDS = 10


def current(case: Case) -> str:
    """The branch that the worktree is on, by the time that this part of the call runs. Empty if it is on none."""
    if case.moved_to:
        return case.moved_to
    if case.new_branches or not (case.policy and case.places):
        return "".join(case.new_branches[-1:])
    head = first_line(f"{case.places.own_git_dir()}/HEAD")
    if head.endswith("/.invalid"):  # reftable keeps the real one elsewhere
        case.reftable_head = case.reftable_head or ask_git(case.policy, "branch", "--show-current") + "\n"
        return case.reftable_head.strip()
    return head.partition(f"ref: {_HEADS}")[2]


def ask_git(policy: Policy, *args: str) -> str:
    import subprocess  # slow to import, and seldom needed

    command = [policy.git, "-C", policy.worktree, "--no-optional-locks", "-c", "core.fsmonitor=false", *args]
    done = subprocess.run(
        command, env={"HOME": policy.home}, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_SECONDS
    )
    return os.fsdecode(done.stdout)


def is_trunk(branch: str, case: Case) -> bool:
    return branch in _TRUNKS or bool(case.policy and branch == case.policy.target != case.policy.branch)


def _is_own(ref: str, case: Case) -> bool:
    branch = current(case) if ref in ("HEAD", "@") else ref.removeprefix(_HEADS)
    if is_trunk(branch, case):
        return False
    return not case.policy or branch in (case.policy.branch, current(case), *case.new_branches)


def check_push(parsed: Arguments, command: Command, case: Case) -> None:
    if parsed.has("-n", "--dry-run"):
        return
    refspecs = parsed.operands[1:]
    targets = [refspec.rpartition(":")[2] for refspec in refspecs] or ["HEAD"]
    all_own = not parsed.has("--all", "--branches") and all(_is_own(ref, case) or is_unknown(ref) for ref in targets)
    forced = parsed.has("-f", "--force", "--mirror") or any(refspec.startswith("+") for refspec in refspecs)
    if forced or (parsed.has("--force-with-lease") and not all_own):
        case.report("force-push", command.text)
    pushed = [current(case) if ref in ("HEAD", "@") else ref.removeprefix(_HEADS) for ref in targets]
    only_tags = parsed.has("--tags") and not refspecs
    is_shared = parsed.has("--all", "--branches") or (not only_tags and any(is_trunk(name, case) for name in pushed))
    if is_shared and (case.policy or "force-push" not in case.findings):
        case.report("push-target", command.text)
    deleted = refspecs if parsed.has("-d", "--delete") else [ref[1:] for ref in refspecs if ref.startswith(":")]
    if parsed.has("--prune") or not all(_is_own(ref, case) for ref in deleted):
        case.report("delete-branch", command.text)


def rule_for(name: str, parsed: Arguments, case: Case) -> str:
    """The rule that a local command breaks, if any."""
    forced, overwritten = parsed.has("-f", "--force"), []
    if name in ("checkout", "switch"):
        case.new_branches += parsed.values("-b", "-B", "-c", "-C", "--create", "--force-create")
        if parsed.operands[1:] == [] and parsed.after_dashes is None:
            is_move = is_trunk(parsed.first, case) and not parsed.has("-b", "-B", "-c", "-C", "--create", "--detach")
            case.moved_to = parsed.first * is_move
        overwritten = parsed.values("-B", "-C", "--force-create")
    elif name == "branch":
        if parsed.has("-D") or (forced and parsed.has("-d", "--delete")):
            return "" if parsed.has("-r", "--remotes") else "delete-branch"
        renames = parsed.has("-m", "-M", "--move")
        overwritten = parsed.operands[-1:] if parsed.has("-M", "-C") else []
        overwritten += parsed.operands[:1] if forced or (renames and len(parsed.operands) > 1) else []
    elif name == "update-ref":
        if parsed.has("-d") and parsed.first.startswith((_HEADS, "HEAD", "refs/stash")):
            return "delete-branch"
        overwritten = [parsed.first.removeprefix(_HEADS)]
    return "delete-branch" if any(is_trunk(branch, case) for branch in overwritten) else ""
