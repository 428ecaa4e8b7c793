"""Every key of config.json, with its type and default. Its `#:` comment goes into docs/reference/config.md."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

Count = Annotated[int, Meta(ge=1)]
Amount = Annotated[float, Meta(gt=0)]
Rate = Annotated[float, Meta(ge=0)]
Port = Annotated[int, Meta(ge=0, le=65535)]
Llm = Literal["claude", "autoclaw"]

SECRET_KEYS = frozenset({"apiKey", "authToken", "webhookSecret"})


class Section(Struct, rename="camel", frozen=True):
    pass


class Pane(Section, frozen=True):
    #: What an extra pane runs. Without it, a shell
    command: str = ""
    #: `right` or `below`
    split: Literal["right", "below"] = "right"
    #: Its share of the window, in percent
    size: Annotated[int, Meta(ge=5, le=95)] = 35


class Project(Section, frozen=True):
    #: The repository
    path: str
    #: `claude` or `autoclaw`
    default_llm: Llm = "claude"
    #: A shell command, or a list of them, to run in a new worktree before the agent starts
    setup: str | list[str] = []
    #: A command, or a list of them, to run on close, after the agent has ended
    teardown: str | list[str] = []
    #: A command, or a list of them, that must pass on the commit that a merge would land
    pre_merge: str | list[str] = []
    panes: list[Pane] = []
    #: The usual way of merging: `merge`, `no-ff`, `squash` or `rebase`
    merge: Literal["merge", "no-ff", "squash", "rebase"] = "merge"
    #: The `CLAUDE.md` that `swap` installs. A relative path starts at the project
    claude_md: str = ""
    #: The `settings.json` that `swap` installs
    settings: str = ""


class ProjectFile(Section, frozen=True, omit_defaults=True):
    """`.ccmux.json`."""

    setup: str | list[str] = []
    teardown: str | list[str] = []
    pre_merge: str | list[str] = []
    panes: list[Pane] = []


class Ports(Section, frozen=True):
    #: The lowest `CCMUX_PORT`
    start: Annotated[int, Meta(ge=1024, le=65000)] = 20000
    #: How many ports each session has
    block_size: Annotated[int, Meta(ge=1, le=500)] = 10


class Icons(Section, frozen=True):
    #: The icon of each status in the window list. Empty for none
    starting: str = "◌"
    working: str = "●"
    waiting: str = "?"
    limited: str = "◷"
    unread: str = "◆"
    idle: str = "○"
    done: str = "✓"
    failed: str = "✗"
    stopped: str = "■"


class TmuxOptions(Section, frozen=True):
    #: The menu's key after the prefix, as tmux names keys. If it is bound already, a spare one is used, which `new` and
    #: `doctor` name. Empty for none
    key: str = "g"
    icons: Icons = Icons()


class Notify(Section, frozen=True):
    #: Show a tmux message when an agent out of view needs you or finishes
    message: bool = True
    #: Ring the bell then
    bell: bool = True
    #: A shell command to run then
    command: str = ""


class GuardRule(Section, frozen=True):
    #: The name of a rule of your own
    name: str
    #: The pattern of the commands that it stops
    command: str
    #: What the agent should do instead
    advice: str = ""


class Guard(Section, frozen=True):
    #: More places to write in. A relative path is in the worktree
    allow_paths: list[str] = []
    #: Places not to change, in the worktree too
    protect_paths: list[str] = []
    #: More credential files and folders, as globs. A relative one matches in any folder
    secret_paths: list[str] = []
    #: A rule's name, and `deny`, `ask` or `off`. `ask` opens Claude Code's permission dialog; in a run it denies
    rules: dict[str, Literal["deny", "ask", "off"]] = {}
    block: list[GuardRule] = []
    #: Let an agent work although Claude Code runs none of ccmux's hooks. It then shows as unguarded
    allow_unguarded: bool = False


class Close(Section, frozen=True):
    #: Patterns of ignored folders that a close does not save, in place of those that a tool made. `[]` saves everything
    rebuildable: list[str] | None = None
    #: Further patterns
    also_rebuildable: list[str] = []


class Checkpoints(Section, frozen=True):
    #: A checkpoint leaves out a larger file, and a new folder of four times as much
    max_file_mb: Amount = 50
    #: Past this, a session's oldest checkpoints are thinned out
    max_total_mb: Amount = 1000


class Obsidian(Section, frozen=True):
    #: Whether any note goes to Obsidian
    enabled: bool = False
    #: A vault's folder. If it is set, the Local REST API is not used
    vault: str = ""
    #: The address of the Local REST API
    base_url: str = "https://127.0.0.1:27124"
    #: Its key. Secret
    api_key: str = ""
    #: The only certificate to trust, in PEM
    ca_file: str = ""
    #: Skips verification, with a warning on every request
    allow_insecure_tls: bool = field(default=False, name="allowInsecureTLS")
    #: The vault's folder for handoffs
    handoff_path: str = "ccmux/handoffs"
    #: The vault's folder for session notes
    sessions_path: str = "ccmux/sessions"
    #: Your own handoff template. Obsidian need not be on
    handoff_template_path: str = ""


class Price(Section, frozen=True):
    #: A model's price for input, in US dollars for a million tokens. It wins over a list price
    input: Rate
    #: For output
    output: Rate
    #: For reading the cache. Without it, 0.1 times `input`
    cache_read: Rate | None = None
    #: For writing the 5-minute cache. Without it, 1.25 times `input`
    cache_write_5m: Rate | None = field(default=None, name="cacheWrite5m")
    #: For writing the 1-hour cache. Without it, twice `input`
    cache_write_1h: Rate | None = field(default=None, name="cacheWrite1h")


class Cost(Section, frozen=True):
    #: Show costs beside sessions. `ccmux cost` works either way
    enabled: bool = True
    #: The currency to show
    currency: Annotated[str, Meta(pattern="^[A-Z]{3}$")] = "USD"
    #: How much of it a dollar buys. Without it, amounts stay in dollars
    exchange_rate: Amount | None = None
    #: `ccmux list` warns when today's total is above it
    budget_usd: Rate | None = field(default=None, name="budgetUSD")
    models: dict[str, Price] = {}


class Auto(Section, frozen=True):
    #: The budget of a run that has no `--budget` and does not use the local model. `0` for none
    budget_usd: Rate = field(default=25, name="budgetUSD")
    #: The time limit of a run that has no `--timeout`. `0` for none
    timeout_minutes: Rate = 120


class Logs(Section, frozen=True):
    #: Older logs of runs are deleted
    max_age_days: Amount = 30
    #: The size of all the logs together. No one log grows past it either
    max_size_mb: Amount = field(default=100, name="maxSizeMB")


class Autoclaw(Section, frozen=True):
    #: A local Anthropic-compatible endpoint. A trailing `/v1` is ignored
    url: str = ""
    #: Its model, also for subagents and titles. Without it, Claude's own model names are sent
    model: str = ""
    #: Sent to it as a bearer token. Secret
    auth_token: str = ""


class Sandbox(Section, frozen=True):
    #: More files and folders to show, read-only, at their own paths. Folders of your `PATH` in them stay on `PATH`
    read_only: list[str] = []
    #: Hosts that it may reach: `example.com`, `*.example.com` or `example.com:8443`. Without a port, 80 and 443
    allow_domains: list[str] = []
    #: Let the agent have the API search the web, fetch URLs, run code, read uploaded files and call MCP servers
    allow_server_tools: bool = False


class Tls(Section, frozen=True):
    #: A PEM certificate
    cert_file: str = ""
    #: Its key, with no passphrase. Give both or neither
    key_file: str = ""


class N8n(Section, frozen=True):
    #: Send an event when a run ends
    enabled: bool = False
    #: Where to send it
    webhook_url: str = ""
    #: The port of `serve`
    serve_port: Port = 9090
    #: The token for `/session/*`. Secret
    auth_token: str = ""
    #: Signs deliveries and events. Secret
    webhook_secret: str = ""
    tls: Tls = Tls()


class Webhook(Section, frozen=True):
    #: The label that starts a run. Empty for none
    label: str = "ccmux"
    #: Whose issues start a run when opened. With `[]`, only the label and a relay can
    associations: list[str] = field(default_factory=lambda: ["OWNER", "MEMBER", "COLLABORATOR"])
    #: More GitHub users whose issues do. GitHub reports an organisation's private members as `CONTRIBUTOR` or `NONE`
    logins: list[str] = []
    #: Runs that work at a time
    max_running: Count = 2
    #: Runs that start in a local day
    daily_cap: Count = 20
    #: Each run's budget
    budget_usd: Amount = field(default=5, name="budgetUSD")
    #: Each run's time limit
    timeout_minutes: Amount = 60


class Host(Section, frozen=True):
    #: A destination, as `ssh` takes it. Without it, the host's name
    ssh: str = ""
    #: How the host's shell starts ccmux
    command: str = "ccmux"
    #: How many sessions may have a window there
    max_sessions: Count | None = None
    #: Patterns, as in `.gitignore`, of the ignored files that may be sent there
    include: list[str] = []


class Config(Section, frozen=True):
    #: The file's format
    version: Literal[1] = 1
    #: Worktrees go in `PROJECT/NAME` below it. A relative one starts at the project
    worktree_base: str = "~/worktrees"
    #: The project to use outside any repository
    default_project: str = ""
    projects: dict[str, Project] = {}
    hosts: dict[str, Host] = {}
    ports: Ports = Ports()
    tmux: TmuxOptions = TmuxOptions()
    notify: Notify = Notify()
    guard: Guard = Guard()
    close: Close = Close()
    checkpoints: Checkpoints = Checkpoints()
    obsidian: Obsidian = Obsidian()
    cost: Cost = Cost()
    auto: Auto = Auto()
    logs: Logs = Logs()
    autoclaw: Autoclaw = Autoclaw()
    sandbox: Sandbox = Sandbox()
    n8n: N8n = N8n()
    webhook: Webhook = Webhook()
    #: Ignored. The TypeScript ccmux writes it
    zellij_session: str = ""


def commands(value: str | list[str]) -> list[str]:
    """A key that takes one shell command or several."""
    return [command for command in ([value] if isinstance(value, str) else value) if command]
