"""Every key of config.json, with its type and default. docs/configuration.md says what each one does."""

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
    command: str = ""  # empty for a shell
    split: Literal["right", "below"] = "right"
    size: Annotated[int, Meta(ge=5, le=95)] = 35


class Project(Section, frozen=True):
    path: str
    default_llm: Llm = "claude"
    setup: str | list[str] = []
    teardown: str | list[str] = []
    pre_merge: str | list[str] = []
    panes: list[Pane] = []
    merge: Literal["merge", "no-ff", "squash", "rebase"] = "merge"
    claude_md: str = ""
    settings: str = ""


class ProjectFile(Section, frozen=True, omit_defaults=True):
    """`.ccmux.json`."""

    setup: str | list[str] = []
    teardown: str | list[str] = []
    pre_merge: str | list[str] = []
    panes: list[Pane] = []


class Ports(Section, frozen=True):
    start: Annotated[int, Meta(ge=1024, le=65000)] = 20000
    block_size: Annotated[int, Meta(ge=1, le=500)] = 10


class Icons(Section, frozen=True):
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
    key: str = "g"
    icons: Icons = Icons()


class Notify(Section, frozen=True):
    message: bool = True
    bell: bool = True
    command: str = ""


class GuardRule(Section, frozen=True):
    name: str
    command: str
    advice: str = ""


class Guard(Section, frozen=True):
    allow_paths: list[str] = []
    protect_paths: list[str] = []
    secret_paths: list[str] = []
    rules: dict[str, Literal["deny", "ask", "off"]] = {}
    block: list[GuardRule] = []
    allow_unguarded: bool = False


class Close(Section, frozen=True):
    rebuildable: list[str] | None = None
    also_rebuildable: list[str] = []


class Checkpoints(Section, frozen=True):
    max_file_mb: Amount = 50
    max_total_mb: Amount = 1000


class Obsidian(Section, frozen=True):
    enabled: bool = False
    vault: str = ""
    base_url: str = "https://127.0.0.1:27124"
    api_key: str = ""
    ca_file: str = ""
    allow_insecure_tls: bool = field(default=False, name="allowInsecureTLS")
    handoff_path: str = "ccmux/handoffs"
    sessions_path: str = "ccmux/sessions"
    handoff_template_path: str = ""


class Price(Section, frozen=True):
    """US dollars for a million tokens."""

    input: Rate
    output: Rate
    cache_read: Rate | None = None
    cache_write_5m: Rate | None = field(default=None, name="cacheWrite5m")
    cache_write_1h: Rate | None = field(default=None, name="cacheWrite1h")


class Cost(Section, frozen=True):
    enabled: bool = True
    currency: Annotated[str, Meta(pattern="^[A-Z]{3}$")] = "USD"
    exchange_rate: Amount | None = None
    budget_usd: Rate | None = field(default=None, name="budgetUSD")
    models: dict[str, Price] = {}


class Auto(Section, frozen=True):
    """0 is no limit."""

    budget_usd: Rate = field(default=25, name="budgetUSD")
    timeout_minutes: Rate = 120


class Logs(Section, frozen=True):
    max_age_days: Amount = 30
    max_size_mb: Amount = field(default=100, name="maxSizeMB")


class Autoclaw(Section, frozen=True):
    url: str = ""
    model: str = ""
    auth_token: str = ""


class Sandbox(Section, frozen=True):
    read_only: list[str] = []
    allow_domains: list[str] = []
    allow_server_tools: bool = False


class Tls(Section, frozen=True):
    cert_file: str = ""
    key_file: str = ""


class N8n(Section, frozen=True):
    enabled: bool = False
    webhook_url: str = ""
    serve_port: Port = 9090
    auth_token: str = ""
    webhook_secret: str = ""
    tls: Tls = Tls()


class Webhook(Section, frozen=True):
    label: str = "ccmux"
    associations: list[str] = field(default_factory=lambda: ["OWNER", "MEMBER", "COLLABORATOR"])
    logins: list[str] = []
    max_running: Count = 2
    daily_cap: Count = 20
    budget_usd: Amount = field(default=5, name="budgetUSD")
    timeout_minutes: Amount = 60


class Host(Section, frozen=True):
    ssh: str = ""
    command: str = "ccmux"
    max_sessions: Count | None = None
    include: list[str] = []


class Config(Section, frozen=True):
    version: Literal[1] = 1
    worktree_base: str = "~/worktrees"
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
    zellij_session: str = ""  # the TypeScript ccmux writes it; it means nothing here


def commands(value: str | list[str]) -> list[str]:
    """A key that takes one shell command or several."""
    return [command for command in ([value] if isinstance(value, str) else value) if command]
