"""git: other checkouts, shared config, and the commands that lose work."""

import os

from ccmux.guard.arguments import Arguments
from ccmux.guard.case import Case
from ccmux.guard.checks import branches, stash
from ccmux.guard.policy import TEMP, WORKTREE, WRITABLE
from ccmux.guard.shell import globs
from ccmux.guard.shell.command import Command
from ccmux.guard.shell.values import SOME_NAME, absolute, is_unknown, is_within

_GLOBAL_VALUED = "-C -c --git-dir --work-tree --namespace --config-env"
_VALUED = {
    "branch": "--contains --no-contains --merged --no-merged --points-at --sort --format -u",
    "checkout": "-b -B --orphan --conflict",
    "switch": "-c -C --create --force-create --orphan",
    "restore": "-s --source",
    "clean": "-e --exclude",
    "clone": "-b --branch -o --origin -c --config --depth --reference --filter -j --jobs --template",
    "init": "-b --initial-branch --template",
    "commit": "-m --message -F --file -C -c",
    "config": "-f --file --type --default",
    "push": "-o --push-option --repo",
    "stash": "-m --message",
    "tag": "--contains --points-at --sort --format --merged -m",
    "worktree": "-b -B --reason",
    "grep": "-e -A -B -C",
    **dict.fromkeys(("archive", "format-patch"), "-o --output --output-directory"),
}
_CHANGERS = """
    add am apply checkout checkout-index cherry-pick clean commit filter-branch filter-repo gc merge mv prune pull push
    read-tree rebase repack reset restore revert rm stage switch update-index update-ref
"""
# These change something only with one of their own subcommands.
_CHANGING_VERBS = {
    "bisect": "start good bad new old skip reset run",
    "lfs": "install uninstall track untrack pull checkout migrate prune",
    "notes": "add append edit remove",
    "reflog": "expire delete",
    "remote": "add remove rm rename set-url set-head set-branches prune",
    "sparse-checkout": "init set add reapply disable",
    "submodule": "add update init deinit sync set-url",
}
# Config that names a program, or changes which files git works on. The keys are in lower case.
_RUNS_CODE = """
    core.hookspath core.fsmonitor core.sshcommand core.editor core.pager core.askpass core.gitproxy core.worktree
    core.bare alias.* pager.* filter.* hook.* include.* includeif.* credential.*helper sequence.editor diff.external
    diff.*.command diff.*.textconv merge.*.driver difftool.*.cmd mergetool.*.cmd gpg.*program init.templatedir
    remote.*.uploadpack remote.*.receivepack url.*insteadof interactive.difffilter submodule.*.update protocol.*allow
"""
_DISCARDERS = "apply checkout-index clean mv read-tree restore rm sparse-checkout stash submodule worktree"
_REACHES_IGNORED = {"add": ("-f", "--force"), "diff": ("--no-index",), "grep": ("--no-index",)}
_WHOLE_TREE = (":/", ":/*", ":", ":(top)", "*", "./*", "**")


def check(command: Command, case: Case) -> None:
    if command.program != "git":
        return
    outer = Arguments(command.args, _GLOBAL_VALUED, in_order=True)
    name, parsed = outer.first, Arguments(outer.operands[1:], _VALUED.get(outer.first, "--output"))
    cwd = command.cwd
    for folder in outer.values("-C"):
        cwd = absolute(folder, cwd)[:4096]
    if outer.has("--help") or parsed.has("--help", "-h"):
        return
    _read(name, parsed, cwd, case)
    if name == "push":
        branches.check_push(parsed, command, case)
    about_remotes = name in ("push", "remote") or (name == "config" and "remote." in " ".join(parsed.operands[:2]))
    if case.policy and case.policy.unattended and about_remotes and _changes(name, parsed):
        case.report("unattended", command.text)
    if command.place:
        return
    for path in _written(name, parsed):
        case.write(path, cwd)
    if name == "config":
        _check_users_config(parsed, command, case)
    kinds = {place: _kind(place, case) for place in _repositories(outer, command, cwd)}
    if not _changes(name, parsed) or set(kinds.values()) == {TEMP}:  # a scratch repository is the agent's to ruin
        return
    case.destroys |= _touches_files(name, parsed)
    if name == "worktree":
        _check_worktree(parsed, command, cwd, case)
        return
    for place, kind in kinds.items():
        if kind and kind not in WRITABLE:
            case.report("other-checkout", f"git {name} in {os.path.normpath(place)}")
    if rule := _loses_work(name, parsed, cwd, case) or branches.rule_for(name, parsed, case):
        case.report(rule, command.text)
    if parsed.has("--ignore-other-worktrees"):
        case.report("other-checkout", command.text)
    if name == "stash":
        stash.check(parsed, command, case)
    for path in parsed.operands if name == "clean" and not rule else ():
        case.replace(path, cwd)
    if name in ("rm", "mv", "checkout", "restore") and not parsed.has("--cached", "--staged", "--ours", "--theirs"):
        for path in parsed.operands if name != "checkout" else parsed.after_dashes or ():
            if ".claude" in path:
                case.replace(path, cwd)


def _repositories(outer: Arguments, command: Command, cwd: str) -> list[str]:
    def given(flag: str, variable: str) -> list[str]:
        return [absolute(path, cwd) for path in outer.values(flag) or [command.variable(variable, "")] if path]

    git_dirs = given("--git-dir", "GIT_DIR")
    return git_dirs + (given("--work-tree", "GIT_WORK_TREE") or [cwd]) + given("", "GIT_INDEX_FILE")


def _kind(place: str, case: Case) -> str:
    if case.places and place.startswith("/"):
        own = (f"{case.worktree}/.git", os.path.normpath(case.places.own_git_dir()))
        if os.path.normpath(place) in own or place.endswith(f"/worktrees/{SOME_NAME}"):
            return WORKTREE
    return case.kind_of(place)


def _changes(name: str, parsed: Arguments) -> bool:
    if parsed.has("--dry-run") or (name in ("clean", "add", "rm", "mv", "push", "prune") and parsed.has("-n")):
        return False
    if name in _CHANGING_VERBS:
        return parsed.first in _CHANGING_VERBS[name].split()
    if name in ("stash", "worktree"):
        return parsed.first not in ("list", "show", "create")
    if name == "branch" and parsed.has("-d", "-D", "--delete", "-m", "-M", "--move", "-C", "-f", "--force"):
        return True
    if name in ("branch", "tag"):
        return bool(parsed.operands) and not parsed.has("-l", "--list", "-v", "--show-current", "--contains", "-n")
    if name == "config":
        return _config_key(parsed) is not None
    if name == "symbolic-ref":
        return len(parsed.operands) > 1
    if name == "apply" and parsed.has("--check", "--stat", "--numstat"):
        return False
    return name in _CHANGERS.split()


def _touches_files(name: str, parsed: Arguments) -> bool:
    """Whether uncommitted work, or the only way back to it, could go."""
    if name in ("merge", "rebase", "cherry-pick", "revert", "am"):
        return parsed.has("--abort", "--skip")
    if name in ("checkout", "switch"):
        is_plain = name == "switch" or parsed.has("-b", "-B")
        return not is_plain or parsed.has("-f", "--force", "--discard-changes")
    if name == "reset":
        return parsed.has("--hard", "--merge", "--keep")
    return name in _DISCARDERS.split() and not parsed.has("--cached")


def _config_key(parsed: Arguments) -> str | None:
    """The key or section that `git config` would change; empty for any."""
    words = parsed.operands
    if parsed.has("-e", "--edit") or parsed.first == "edit":
        return ""
    if parsed.first in ("get", "list") or any(flag.startswith("--get") for flag in parsed.flags):
        return None
    if parsed.first in ("set", "unset", "remove-section", "rename-section"):
        return "".join(words[1:2]).lower()
    return parsed.first.lower() if len(words) > 1 or parsed.has("--unset", "--unset-all", "--remove-section") else None


def _check_users_config(parsed: Arguments, command: Command, case: Case) -> None:
    if _config_key(parsed) is None:
        return
    for flag, path in (("--global", f"{command.variable('HOME')}/.gitconfig"), ("--system", "/etc/gitconfig")):
        if parsed.has(flag):
            case.write(command.variable(f"GIT_CONFIG_{flag[2:].upper()}", path), command.cwd)


def _read(name: str, parsed: Arguments, cwd: str, case: Case) -> None:
    if name in ("show", "cat-file"):
        for operand in parsed.operands:
            case.read(operand.partition(":")[2], cwd)
    elif name == "blame" or parsed.has(*_REACHES_IGNORED.get(name, ())):
        for path in parsed.operands[name == "grep" :]:
            case.read(path, cwd)


def _written(name: str, parsed: Arguments) -> list[str]:
    """Paths that it is told to write, apart from the checkout that it works in."""
    words = parsed.operands
    if name == "clone":
        return words[1:2] or ["."]
    if name == "init":
        return words[:1] or ["."]
    if (name, parsed.first) in (("worktree", "add"), ("bundle", "create")):
        return words[1:2]
    if name == "config":
        return parsed.values("-f", "--file") if _config_key(parsed) is not None else []
    if name == "checkout-index":
        return parsed.values("--prefix")
    return parsed.values("--output", "--output-directory") + parsed.values("-o") * (name != "push" and name != "clone")


def _check_worktree(parsed: Arguments, command: Command, cwd: str, case: Case) -> None:
    if parsed.first not in ("remove", "move") or not case.places:
        return
    for word in parsed.operands[1:]:
        path = absolute(word, cwd)
        if not path.startswith("/"):
            case.report("unknown-target", command.source)
            continue
        real = case.places.resolve(path)
        kind = case.places.listed(real)[0]
        # Without --force, git removes only a clean one. A bare word may be the name of any worktree.
        is_scratch = kind == TEMP and parsed.first == "remove" and not parsed.has("-f", "--force")
        is_nested = kind == WORKTREE and real != case.worktree and ("/" in word or os.path.isdir(real))
        if not (is_scratch or is_nested or case.kind_of(path) == TEMP):
            case.report("other-checkout", f"git worktree {parsed.first} {word}")


def _loses_work(name: str, parsed: Arguments, cwd: str, case: Case) -> str:
    """The rule that the command breaks, if any."""
    if name == "reset" and parsed.has("--hard"):
        return "" if _resets_nothing_away(parsed.first or "HEAD", cwd, case) else "hard-reset"
    if name == "read-tree" and parsed.has("--reset") and parsed.has("-u"):
        return "hard-reset"
    if name == "clean":
        return (
            "hard-reset" if _cleans_among_sources(parsed.operands or ["."], cwd, case) and not parsed.has("-i") else ""
        )
    only_index = name == "restore" and parsed.has("-S", "--staged") and not parsed.has("-W", "--worktree")
    if only_index or (name in ("checkout", "restore") and parsed.has("-p", "--patch", "--ours", "--theirs")):
        return ""
    if name in ("checkout", "switch", "restore", "rm", "checkout-index") and _discards(name, parsed, cwd, case):
        return "discard-changes"
    if name in ("checkout", "restore") and _discards_a_file(parsed, cwd, case):
        return "discard-file"
    if name in ("filter-branch", "filter-repo", "prune", "reflog"):
        return "" if parsed.has("--analyze") else "erase-history"
    if name == "gc" and {"now", "all"}.intersection(parsed.values("--prune")):
        return "erase-history"
    if name == "config" and not parsed.has("-f", "--file"):
        key = _config_key(parsed) or "alias.any"
        return "git-internals" if any(globs.matches(key, pattern) for pattern in _RUNS_CODE.split()) else ""
    return ""


def _cleans_among_sources(paths: list[str], cwd: str, case: Case) -> bool:
    """Of named files, or of a folder in which git tracks nothing, `git clean` is no more than `rm -r`."""
    if _has_whole_tree(paths, cwd, case) or any(is_unknown(absolute(path, cwd)) for path in paths):
        return True
    if not (case.policy and os.path.isdir(cwd)):
        return _has_folder(paths, cwd, case)
    return bool(branches.ask_git(case.policy, "-C", cwd, "ls-files", "--", *paths))


def _resets_nothing_away(commit: str, cwd: str, case: Case) -> bool:
    """`git status` lists nothing, and another ref holds each commit that the branch would lose."""
    if not case.policy or not is_within(cwd, case.worktree) or not stash.is_untouched(case):
        return False
    is_stashed = any(other.args in (["stash", "-u"], ["stash", "--include-untracked"]) for other in case.judged)
    status = branches.ask_git(case.policy, "-C", cwd, "status", "--porcelain", "--branch", "--untracked-files=normal")
    if not (is_stashed or status.count("\n") == 1):
        return False
    others = (commit, f"--exclude={branches.current(case)}", "--branches", "--remotes", "--tags")
    return branches.ask_git(case.policy, "-C", cwd, "rev-list", "--count", "HEAD", "--not", *others) == "0\n"


def _discards(name: str, parsed: Arguments, cwd: str, case: Case) -> bool:
    forced = parsed.has("-f", "--force", "--discard-changes")
    if name == "switch" or name == "checkout-index":
        return forced and (name == "switch" or parsed.has("-a", "--all"))
    if name == "rm":
        return forced and not parsed.has("--cached") and _has_whole_tree(parsed.operands, cwd, case)
    paths, sources = parsed.operands, parsed.values("-s", "--source")
    if name == "checkout" and parsed.after_dashes is not None:
        paths, sources = parsed.after_dashes, parsed.operands[: len(parsed.operands) - len(parsed.after_dashes)]
    elif name == "checkout":  # the first operand may be a branch
        sources = paths[:1] if not parsed.first.endswith(("/", ".", "*")) else []
        paths = paths[len(sources) :]
    is_a_file = case.places and any(os.path.isfile(absolute(word, cwd)) for word in sources)
    if _has_whole_tree(paths, cwd, case) or (forced and not paths and not is_a_file):
        return True
    return sources in ([], ["HEAD"]) and _has_folder(paths, cwd, case)


def _discards_a_file(parsed: Arguments, cwd: str, case: Case) -> bool:
    if not case.policy or parsed.has("-m", "--merge", "-b", "-B"):
        return False
    if case.stash is not None or any(other.args[:1] == ["commit"] for other in case.judged):  # it is saved by then
        return False
    paths = [absolute(path, cwd) for path in parsed.after_dashes or parsed.operands]
    paths = [path for path in paths if is_within(path, case.worktree) and (os.path.lexists(path) or "*" in path)]
    if not paths:
        return False
    from_index = not parsed.has("-s", "--source", "-S", "--staged") and len(paths) == len(parsed.operands)
    states = [line[:2] for line in branches.ask_git(case.policy, "status", "--porcelain", "--", *paths).splitlines()]
    return any("U" not in state and (state[1] == "M" or (state[0] == "M" and not from_index)) for state in states)


def _has_folder(paths: list[str], cwd: str, case: Case) -> bool:
    return any(path.endswith("/") or (case.places and os.path.isdir(absolute(path, cwd))) for path in paths)


def _has_whole_tree(paths: list[str], cwd: str, case: Case) -> bool:
    """A lone SOME_NAME is each file that `git diff --name-only` lists."""
    tops = (os.path.normpath(cwd), case.worktree)
    return any(path in (*_WHOLE_TREE, SOME_NAME) or os.path.normpath(absolute(path, cwd)) in tops for path in paths)
