"""The stash is one stack for all the worktrees of a repository."""

import os

from ccmux.guard.arguments import Arguments
from ccmux.guard.case import Case
from ccmux.guard.checks import branches
from ccmux.guard.policy import Policy
from ccmux.guard.shell.command import Command

_DETACHED = "(no branch)"
_MAX_LOG = 1 << 20
_LEAVE_IT_CLEAN = ("stash", "status", "log", "diff", "show", "fetch", "branch", "rev-parse")


def check(parsed: Arguments, command: Command, case: Case) -> None:
    verb, policy = parsed.first, case.policy
    if verb == "clear":
        case.report("shared-stash", command.text, "All worktrees share the stash. Drop your own entries one by one.")
    if not policy or verb == "clear":
        return
    is_first = case.stash is None
    stack = case.stash = _entries(policy) if case.stash is None else case.stash
    own = (branches.current(case) or _DETACHED, policy.branch, *case.new_branches)
    if verb not in ("pop", "apply", "drop", "branch"):
        # With nothing to save, `git stash` makes no entry, and the `pop` after it takes someone else's.
        if not (is_first and stack) or stack[0] in own or _has_changes(parsed, case, policy):
            stack.insert(0, own[0])
        return
    named = "".join(parsed.operands[2 if verb == "branch" else 1 :][:1]) or "0"
    number = named.removeprefix("refs/").removeprefix("stash").removeprefix("@{").removesuffix("}") or "0"
    if not (number.isascii() and number.isdigit() and len(number) < 9):
        if verb != "apply" and any(branch not in own for branch in stack):
            case.report("shared-stash", f"{command.text}, which may be another branch's entry")
    elif (index := int(number)) < len(stack):
        if stack[index] not in own:
            case.report("shared-stash", f"stash@{{{index}}} was made on {stack[index]}")
        if verb != "apply":
            del stack[index]


def _entries(policy: Policy) -> list[str]:
    """The branch that each entry was made on, newest first."""
    log = f"{policy.git_dir}/logs/refs/stash"
    if os.path.isdir(f"{policy.git_dir}/reftable"):
        subjects = branches.ask_git(policy, "stash", "list", "--format=%gs").splitlines()
    elif os.path.isfile(log):
        with open(log, "rb") as file:
            file.seek(max(0, os.path.getsize(log) - _MAX_LOG))
            subjects = [os.fsdecode(line.partition(b"\t")[2]) for line in reversed(file.readlines())]
    else:
        subjects = []
    return [subject.partition(":")[0].removeprefix("WIP on ").removeprefix("On ").strip() for subject in subjects]


def is_untouched(case: Case) -> bool:
    """So far the call has put no change in the worktree, so what git says of it now will hold."""
    for earlier in case.judged:
        verb = Arguments(earlier.args, "-C").first
        is_git = earlier.program == "git" and verb in _LEAVE_IT_CLEAN and not {"pop", "apply"} & {*earlier.args}
        if not (is_git or earlier.program in ("cd", "echo", "ls")) or set(earlier.writes) - {"/dev/null"}:
            return False
    return True


def _has_changes(push: Arguments, case: Case, policy: Policy) -> bool:
    untracked = "normal" if push.has("-u", "--include-untracked", "-a", "--all") else "no"
    status = ("status", "--porcelain", "--ignore-submodules=all", f"--untracked-files={untracked}")
    return not is_untouched(case) or bool(branches.ask_git(policy, *status))
