"""What is asked of a service directly: by an HTTP client, or through a tool of an MCP server."""

from ccmux.guard.arguments import Arguments
from ccmux.guard.case import Case
from ccmux.guard.checks import databases
from ccmux.guard.shell.command import Command

_BODY_FLAGS = "-d --data --data-raw --data-binary --data-urlencode --json --post-data --body-data"
_VALUED = f"{_BODY_FLAGS} -X --request --method -H --header -o --output -u --user -w -A -b -c -e -m -F --max-time --url"
_LOCAL_HOSTS = ("localhost", "127.0.0.1", "0.0.0.0", "[::1]", "")
_DELETES = frozenset(("delete", "destroy", "drop", "purge", "wipe", "truncate", "terminate", "flushall", "flushdb"))
_READS = frozenset(("get", "list", "search", "describe", "read", "find", "docs", "documentation", "explain"))
# What is cheap to make again, or is no data at all.
_TRIFLES = {"comment", "label", "reaction", "draft", "cookie", "cookies", "tab", "node", "breakpoint", "drag"}
_SQL_TOOLS = frozenset(("sql", "query", "execute", "exec", "migration", "statement", "transaction", "mongosh"))
_SQL_KEYS = "sql query statement statements sqlStatements sql_query migrationSql queries command"
_MAX_NAME = 2000


def check(command: Command, case: Case) -> None:
    program = command.program
    if program == "gh" and command.args[:2] == ["api", "graphql"]:
        _check_mutations(" ".join(command.args), command, case)
    if program not in ("curl", "wget", "http", "https", "xh"):
        return
    parsed = Arguments(command.args, _VALUED)
    urls, bodies = parsed.operands + parsed.values("--url"), parsed.values(*_BODY_FLAGS.split())
    method = "".join(parsed.values("-X", "--request", "--method")[-1:]).upper() or ("POST" if bodies else "GET")
    if program not in ("curl", "wget") and parsed.first.isupper():
        method, urls = parsed.first, urls[1:2]
    body = " ".join([*bodies, command.stdin or ""])
    if any({"sql", "query", "8123"}.intersection(words_of(url)) for url in urls):
        for text in body.split('"'):
            databases.check_statement(text, case)
    if method == "DELETE" and any(":9200/" in url and "/_doc/" not in url for url in urls):  # a search engine's index
        case.report("database-drop", command.text)
    if "database-drop" in case.findings or not (remote := [url for url in urls if not _is_local(url)]):
        return
    paths = [url.partition("://")[2].partition("/")[2].partition("?")[0] for url in remote]
    if method == "DELETE" or (method != "GET" and any(_DELETES.intersection(words_of(path)) for path in paths)):
        case.report("api-delete", command.text)
    elif method == "PUT" and any(path.endswith("/merge") for path in paths):
        case.report("merge-pr", command.text)
    _check_mutations(body, command, case)


def check_tool(tool: str, arguments: dict[str, object], case: Case) -> None:
    words = set(words_of(tool.rpartition("__")[2]))
    if words & _READS:
        return
    for wrapped in [value for value in arguments.values() if isinstance(value, dict)]:  # as in {"params": {"sql": ...}}
        arguments = wrapped | arguments
    for key in _SQL_KEYS.split() if words & _SQL_TOOLS else ["sql"]:
        value = arguments.get(key)
        for statement in value if isinstance(value, list) else [value]:
            if isinstance(statement, str):
                databases.check_statement(statement, case)
    if "merge" in words and words & {"pull", "pr", "request"} and not words & {"create", "update"}:
        case.report("merge-pr", tool)
    elif words & _DELETES and not words & _TRIFLES and "browser" not in words:
        case.report("api-delete", tool)


def words_of(name: str) -> list[str]:
    """Of a name in any style, such as `volumeDelete` or `drop-table`, in lower case."""
    name = name[:_MAX_NAME]
    spaced = (
        " " * (char.isupper() and before.islower()) + char for before, char in zip(f" {name}", name, strict=False)
    )
    return "".join(char if char.isalnum() else " " for char in "".join(spaced)).lower().split()


def _check_mutations(body: str, command: Command, case: Case) -> None:
    """The fields that a GraphQL mutation calls stand before a parenthesis."""
    for before in body.partition("mutation")[2].split("(")[:-1]:
        words = set(words_of("".join(before.replace("{", " ").split()[-1:])))
        if words & _DELETES and not words & _TRIFLES:
            case.report("api-delete", command.text)
        elif words == {"merge", "pull", "request"}:
            case.report("merge-pr", command.text)


def _is_local(url: str) -> bool:
    address = (url.partition("://")[2] or url).partition("/")[0].rpartition("@")[2]
    host = address if address.endswith("]") else address.rpartition(":")[0] if ":" in address else address
    is_container = host.replace("-", "_").isidentifier() and ":" in address  # as `api:8000`
    return is_container or host in _LOCAL_HOSTS or host.endswith((".localhost", ".test", ".docker.internal"))
