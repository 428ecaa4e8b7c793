"""What is asked of a service directly: by an HTTP client, or through a tool of an MCP server."""

from ccmux.guard.arguments import Arguments
from ccmux.guard.case import Case
from ccmux.guard.checks import branches, databases
from ccmux.guard.shell import inline
from ccmux.guard.shell.command import Command
from ccmux.guard.shell.values import UNKNOWN

_BODY_FLAGS = "-d --data --data-raw --data-binary --data-urlencode --json --post-data --body-data"
_VALUED = f"{_BODY_FLAGS} -X --request --method -H --header -o --output -u --user -w -A -b -c -e -m -F --max-time --url"
_LOCAL_HOSTS = ("localhost", "127.0.0.1", "0.0.0.0", "[::1]", "")
_DELETES = frozenset(("delete", "destroy", "drop", "purge", "wipe", "truncate", "terminate", "flushall", "flushdb"))
# Of a tool, these lose data only with one of those.
_REMOVES, _RESOURCES = {"remove", "reset", "clear"}, {"database", "db", "branch", "project", "service", "volume"}
_READS = frozenset(("get", "list", "search", "describe", "read", "find", "docs", "documentation", "explain"))
# What is cheap to make again, or is no data at all.
_TRIFLES = {"comment", "label", "reaction", "draft", "cookie", "cookies", "tab", "node", "breakpoint", "drag", "lines"}
_SEARCH_ENGINES = (":9200/", ":6333/", ":7700/", ":8108/")  # Elasticsearch, Qdrant, Meilisearch and Typesense
_SQL_TOOLS = frozenset(("sql", "query", "execute", "exec", "migration", "statement", "transaction", "mongosh"))
_SQL_KEYS = "sql query statement statements sqlStatements sql_query migrationSql queries command"
_MAX_NAME = 2000


def check(command: Command, case: Case) -> None:
    program = command.program
    if program == "gh" and command.args[:2] == ["api", "graphql"]:
        _check_mutations(" ".join(command.args), command.text, case)
    if any("://" in url and not _is_local(url) for url in inline.calls(command, "http-delete")):
        case.report("api-delete", command.text)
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
    if method == "DELETE" and any(map(_is_an_index, urls)):
        case.report("database-drop", command.text)
    remote = [url for url in urls if not (_is_local(url) or _tries_own_api(url, parsed))]
    if "database-drop" in case.findings or not remote:
        return
    paths = [url.partition("://")[2].partition("/")[2].partition("?")[0] for url in remote]
    if method == "DELETE" or (method != "GET" and any(_DELETES.intersection(words_of(path)) for path in paths)):
        case.report("api-delete", command.text)
    elif method == "PUT" and any(path.endswith("/merge") for path in paths):
        case.report("merge-pr", command.text)
    _check_mutations(body, command.text, case)


def check_tool(tool: str, arguments: dict[str, object], case: Case) -> None:
    verbs = [str(arguments.get(key)) for key in ("method", "action", "operation")]  # one tool may do several things
    words = set(words_of(" ".join([tool.rpartition("__")[2], *filter(str.isidentifier, verbs)])))
    if words & _READS or "browser" in words:
        return
    for wrapped in [value for value in arguments.values() if isinstance(value, dict)]:  # as in {"params": {"sql": ...}}
        arguments = wrapped | arguments
    for key in _SQL_KEYS.split() if words & _SQL_TOOLS else ["sql"]:
        value = arguments.get(key)
        for statement in value if isinstance(value, list) else [value]:
            if isinstance(statement, str):
                databases.check_statement(statement, case)
                _check_mutations(statement, statement, case)
    if "merge" in words and words & {"pull", "pr", "request"} and not words & {"create", "update"}:
        case.report("merge-pr", tool)
    elif (words & _DELETES or (words & _REMOVES and words & _RESOURCES)) and not words & _TRIFLES:
        case.report("api-delete", tool)
    elif "deploy" in words:
        case.report("deploy-script", tool)
    elif words & {"push", "file", "files"} and branches.is_trunk(str(arguments.get("branch")), case):
        case.report("push-target", tool)


def words_of(name: str) -> list[str]:
    """Of a name in any style, such as `volumeDelete` or `drop-table`, in lower case."""
    name = name[:_MAX_NAME]
    spaced = (
        " " * (char.isupper() and before.islower()) + char for before, char in zip(f" {name}", name, strict=False)
    )
    return "".join(char if char.isalnum() else " " for char in "".join(spaced)).lower().split()


def _check_mutations(body: str, call: str, case: Case) -> None:
    """The fields that a GraphQL mutation calls stand before a parenthesis."""
    for before in body.partition("mutation")[2].split("(")[:-1]:
        words = set(words_of("".join(before.replace("{", " ").split()[-1:])))
        if words & _DELETES and not words & _TRIFLES:
            case.report("api-delete", call)
        elif words == {"merge", "pull", "request"}:
            case.report("merge-pr", call)


def _is_an_index(url: str) -> bool:
    return any(port in url for port in _SEARCH_ENGINES) and "/_doc/" not in url and "/documents/" not in url


def _tries_own_api(url: str, request: Arguments) -> bool:
    """It is for one numbered item, at an address from a variable, and has no credential that a service would want."""
    headers = [header for header in request.values("-H", "--header") if not header.lower().startswith("content-type")]
    is_anonymous = not (headers or request.has("-u", "--user", "-b", "-K", "-n", "-a") or request.operands[1:])
    return url.startswith(UNKNOWN) and url.rpartition("/")[2].isdecimal() and is_anonymous


def _is_local(url: str) -> bool:
    address = (url.partition("://")[2] or url).partition("/")[0].rpartition("@")[2]
    host = address if address.endswith("]") else address.rpartition(":")[0] if ":" in address else address
    is_container = host.replace("-", "_").isidentifier() and ":" in address  # as `api:8000`
    return is_container or host in _LOCAL_HOSTS or host.endswith((".localhost", ".test", ".docker.internal"))
