"""The name of every rule, what it stops, and what to do instead. The guard and the audit share them."""


class Rule:
    def __init__(self, action: str, severity: str, summary: str, advice: str) -> None:
        self.action = action
        self.severity = severity
        self.summary = summary
        self.advice = advice


_USER = "If it is really wanted, ask the user to run it."
_STASH = "Instead, use `git stash push -- PATH`: it restores the files and keeps the changes."

# A rule's name, default action, severity and summary, with its advice below. What people also do on purpose asks.
_TABLE = f"""
    # The boundary
    outside-worktree  deny  medium  changes a file outside the worktree
        Work in the worktree, and put scratch files in /tmp.
    other-checkout    deny  medium  changes another checkout with git
        Commit on your own branch; the user merges it. Reading another checkout is fine.
    leave-worktree    deny  low     moves the work out of the worktree
        You are already in a worktree of your own: go on here.
    recursive-delete  deny  high    deletes a whole worktree, home or system folder
        Delete the files or subfolders that you mean.
    unknown-target    deny  low     deletes a folder that can't be worked out beforehand
        Print the path first, then delete it by its literal name.
    protected-path    deny  medium  changes a path that the user has protected
        Leave it as it is, and say so.
    # Self-protection
    git-internals     deny  medium  changes .git, a git hook, or config that runs code
        All worktrees share these. For one command, use `git -c KEY=VALUE`; else ask the user.
    claude-settings   deny  medium  changes Claude Code's settings
        Tell the user which setting you need, and why.
    ccmux-files       deny  medium  changes ccmux's state or code
        Tell the user what you need changed.
    ccmux-command     deny  medium  has ccmux do what is the user's to decide
        {_USER}
    kill-sessions     deny  medium  ends tmux, its windows, or other agents' processes
        Kill only what you started, by its pid. For a tmux of your own, use `tmux -L NAME`.
    kill-by-pattern   ask   low     ends processes that may be another session's or the user's
        Kill your own process by its pid, or serve on your own port and free it: `lsof -ti:$CCMUX_PORT | xargs kill`.
    other-panes       deny  medium  types into another pane
        Start a tmux of your own with `tmux -L NAME`, and type into that.
    prompt-others     deny  low     prompts another agent with `ccmux send`
        If you are meant to direct other agents, tell the user.
    # Secrets
    secret-file       deny  medium  reads or sends a file of credentials
        Give its path to the program that needs it. For a .env, load it with `set -a; source .env; set +a`, or list its
        names with `cut -d= -f1 .env`.
    replace-secret    ask   medium  overwrites or deletes a file of credentials that git can't bring back
        Add to it with `echo NAME=value >> .env`, or edit only the lines that must change.
    print-secret      deny  medium  prints a credential
        Hand it straight to the program: `TOKEN=$(gh auth token) make`. To see if it is set: `echo "${{TOKEN:+set}}"`.
    print-environment ask   low     prints variables that may hold credentials
        List the names with `env | cut -d= -f1`, or print one that is no secret: `printenv PATH`.
    # git
    force-push        deny  high    overwrites history on a remote
        Push normally, or use --force-with-lease on your own branch.
    push-target       ask   low     pushes straight to a shared branch
        Push your own branch: `git push -u origin HEAD`.
    merge-pr          ask   low     merges a pull request
        Report that it is ready, with `gh pr checks`; the user merges.
    skip-review       deny  high    merges a pull request past its checks and reviews
        Say what holds it up, with `gh pr checks`.
    hard-reset        deny  medium  throws away uncommitted work, or commits that no other branch has
        First keep the changes with `git stash -u`, and the commits with `git branch NAME`. Then reset, in a new call.
        In place of git clean, the stash is enough.
    discard-changes   deny  medium  throws away the changes in a whole folder
        {_STASH}
    discard-file      ask   low     throws away a file's uncommitted changes
        {_STASH}
    delete-branch     deny  medium  deletes or overwrites a branch that may hold work
        `git branch -d` deletes a merged branch. Leave the others to the user.
    erase-history     deny  medium  rewrites git's history, or erases its safety net
        {_USER}
    shared-stash      deny  medium  takes or drops a stash entry that is not this branch's
        All worktrees share the stash. Find your entry with `git stash list`, and name it: stash@{{N}}.
    # The blocklist
    database-drop     deny  medium  drops, empties or resets a database
        Keep the data: write a migration that goes forward. {_USER}
    infra-destroy     deny  high    destroys cloud, cluster or repository resources
        Show a plan or a dry run. {_USER}
    api-delete        ask   medium  deletes something on a service or a server
        Show what would go. {_USER}
    wipe-device       ask   medium  wipes an app's data on a device
        Install over the app, as `adb install -r app.apk` does.
    volume-delete     deny  medium  deletes containers' stored data
        Leave the volumes in place. {_USER}
    deploy            deny  medium  deploys to production
        Show a plan, or deploy a preview. {_USER}
    deploy-script     ask   low     seems to deploy, to release or to change a server
        Build and test it here. {_USER}
    publish           deny  medium  publishes or withdraws a package
        Check it with a dry run. {_USER}
    pipe-to-shell     deny  high    runs code straight from the network
        Download it, and read it before you run it; or use a package manager.
    sudo              deny  medium  runs as another user
        Install into the worktree instead. {_USER}
    disk-tools        deny  medium  formats or overwrites a disk
        {_USER}
    system-change     deny  medium  stops or reconfigures the machine
        {_USER}
    global-config     ask   low     changes the user's settings or tools for every project
        Use a flag, a variable or the project's own config.
    unattended        deny  low     pushes, changes a remote or uses sudo in a run
        Commit your work; the user will push it.
    # Failing closed
    unparseable       deny  low     can't be read as bash
        Correct the syntax, and try again.
    unknown-shell     ask   low     runs in a shell that the guard can't read
        Write it in bash, for the Bash tool.
    too-complex       deny  low     is too long or too deep to be checked
        Split it up, or write the text to a file with the Write tool.
"""


def _parsed(table: str) -> dict[str, Rule]:
    rules = {}
    for entry in table.replace("\n        ", "\t").strip().splitlines():
        heading, *advice = entry.split("\t")
        if advice:
            name, action, severity, summary = heading.split(None, 3)
            rules[name] = Rule(action, severity, summary, " ".join(advice))
    return rules


RULES = _parsed(_TABLE)


def users_rule(pattern: str, advice: str) -> Rule:
    return Rule("deny", "medium", f"matches `{pattern}`", advice or "The user has blocked it: ask them to run it.")


class Finding:
    """`words` are the offending words or path, unmasked."""

    def __init__(self, name: str, rule: Rule, words: str, advice: str = "") -> None:
        self.rule = name
        self.severity = rule.severity
        self.summary = rule.summary
        self.words = words
        self.advice = advice or rule.advice
