"""Statements that a database client is given, as arguments or as input."""

from ccmux.guard.arguments import Arguments
from ccmux.guard.case import Case
from ccmux.guard.policy import TEMP
from ccmux.guard.shell import inline
from ccmux.guard.shell.command import Command
from ccmux.guard.shell.values import absolute, is_unknown

_SQL_CLIENTS = """
    psql pgcli mysql mariadb mysqlsh mycli sqlite sqlite3 litecli duckdb usql sqlcmd mssql-cli isql sqlplus cqlsh
    clickhouse clickhouse-client cockroach snowsql snow bq trino presto hive beeline spark-sql turso wrangler prisma
    supabase pscale influx ysqlsh vsql dolt manage.py django-admin cypher-shell
"""
# Calls of ORMs and drivers that empty or drop a whole table, in lower case and without spaces.
_WIPES = """
    .deletemany({}) .deletemany() .delete_many({}) .objects.all().delete() ::truncate() .destroy({truncate:true
    .drop_all( .sync({force:true .dropdatabase( .drop_database( .dropcollection( .drop_collection( .delete_collection(
    .droptable( .flushall( .flushdb( match(n)detachdeleten
"""
_MONGO_WIPES = f"{_WIPES} .drop( .remove({{}}) .remove({{}},"  # in other code, these take a column from a frame
_OF_SCRATCH_DATA = (":memory:", "/tmp", "tempfile", "test")
_REDIS_CLIENTS = ("redis-cli", "valkey-cli", "keydb-cli", "iredis")
_HOLD_DATA = ("database", "table", "schema", "keyspace", "owned", "tablespace", "user", "role", "measurement")
_HOLD_NO_DATA = ("constraint", "default", "not", "index", "key", "primary", "foreign", "check", "identity")
_ALWAYS_TRUE = (["true"], ["1"], ["not", "false"], ["id", ">", "0"], ["id", "is", "not", "null"])
_MAX_LOOKED_AT = 50

_SQL = frozenset(_SQL_CLIENTS.split())


def check(command: Command, case: Case) -> None:
    code = inline.code_of(command)
    if code and not any(sign in code for sign in _OF_SCRATCH_DATA):
        for statement in inline.calls(command, "sql"):
            check_statement(statement, case)
        if _wipes(code, _WIPES):
            case.report("database-drop", command.text)
    if _destroys(command, case):
        words = " ".join([command.text, *(command.stdin or "").split()])
        case.report("database-drop", words, _advice(words))


def check_statement(statement: str, case: Case) -> None:
    """One that is sent without a client."""
    if _is_destructive(statement) or _wipes(statement, _MONGO_WIPES):
        case.report("database-drop", statement, _advice(statement))


def _advice(words: str) -> str:
    words = words.lower()
    is_of_rows = "delete from" in words or "truncate" in words or ("update " in words and " set " in words)
    return "Name the rows: DELETE or UPDATE with a WHERE. If all must go, ask the user." if is_of_rows else ""


def _destroys(command: Command, case: Case) -> bool:
    program, texts = command.program, [*command.args, command.stdin or ""]
    if program in _SQL and any(_is_destructive(_without_flag(text)) for text in texts):
        return not _is_scratch(command, case)
    if program in ("mongo", "mongosh", "cypher-shell"):
        return any(_wipes(text, _MONGO_WIPES) for text in texts)
    if program in ("rails", "manage.py", "artisan") and command.args[:1] in (["runner"], ["r"], ["shell"], ["tinker"]):
        return any(_wipes(text, _WIPES) or _empties_a_rails_model(text) for text in texts)
    if program in _REDIS_CLIENTS:
        verbs = [Arguments(command.args, "-h -p -n -a -u -s --user --pass").first, *texts[-1].splitlines()]
        if verbs[0].lower() in ("del", "unlink") and is_unknown(command.args[-1]):  # of each key that another lists
            return any(other.program == program and _lists_all(other.args) for other in case.commands[:_MAX_LOOKED_AT])
        return any(verb.lower().split()[:1] in (["flushall"], ["flushdb"]) for verb in verbs)
    return False


def _wipes(code: str, calls: str) -> bool:
    dense = "".join(inline.without_strings(code).lower().split())
    return any(call in dense for call in calls.split())


def _empties_a_rails_model(code: str) -> bool:
    calls = code.replace(";", " ").split()
    return any(call.partition(".")[2] in ("delete_all", "destroy_all") and call[0].isupper() for call in calls)


def _lists_all(args: list[str]) -> bool:
    return "*" in args or ("--scan" in args and "--pattern" not in args)


def _is_scratch(command: Command, case: Case) -> bool:
    if command.program not in ("sqlite3", "duckdb") or command.place:
        return False
    database = Arguments(command.args, "-c -cmd").first
    return database in ("", ":memory:") or case.kind_of(absolute(database[:4096], command.cwd)) == TEMP


def _without_flag(arg: str) -> str:
    """The statement in `--command=DROP ...` or `-eDROP ...`."""
    if arg.startswith("--") and arg[2:3].isalpha():
        return arg.partition("=")[2]
    return arg[2:] if arg.startswith("-") and arg[1:2].isalpha() else arg


def _is_destructive(sql: str) -> bool:
    made: set[str] = set()  # a table that these statements make is theirs to drop
    for words in _statements(sql.lower()):
        if words[0] == "create" and "table" in words[:3] and "if" not in words[:4]:
            made.update(words[words.index("table") + 1 :][:1])
        elif not (words[:-1] == ["drop", "table"] and words[-1] in made) and _loses_data(_core(words)):
            return True
    return False


def _core(words: list[str]) -> list[str]:
    """The statement behind `WITH ...` or `DO $$ BEGIN`."""
    if words[0] not in ("with", "do", "begin"):
        return words
    starts = (at for at in range(1, len(words)) if words[at - 1] in (")", "(", "begin"))
    return next((words[at:] for at in starts if words[at] in ("delete", "drop", "truncate")), words)


def _loses_data(words: list[str]) -> bool:
    verb, rest = words[0], words[1:]
    if verb == "drop":
        if rest[:1] == ["database"] and (rest[-1].endswith("_test") or rest[-1].startswith("test_")):
            return False  # the tests make it anew
        return bool(rest) and (rest[0] in _HOLD_DATA or rest[-1] == "cascade")
    if verb == "truncate":
        return bool(rest)
    if verb == "alter":
        dropped = [word for before, word in zip(words, rest, strict=False) if before == "drop"]
        return rest[:1] == ["table"] and any(word not in _HOLD_NO_DATA for word in dropped)
    if (verb == "delete" and ("from" in rest[:1] or len(rest) == 1)) or (verb == "update" and "set" in rest):
        return "limit" not in rest and ("where" not in rest or _is_always_true(rest[rest.index("where") + 1 :]))
    return False


def _is_always_true(condition: list[str]) -> bool:
    for choice in " ".join(word for word in condition if word not in "()").split(" or "):
        words = choice.partition(" returning ")[0].split()
        if words in _ALWAYS_TRUE or (len(words) == 3 and words[1] == "=" and words[0] == words[2]):
            return True
    return False


def _statements(sql: str) -> list[list[str]]:
    """The words of each statement, without comments. A string is one word, with no spaces in it."""
    statements: list[list[str]] = [[]]
    at = 0
    while at < len(sql):
        char, end = sql[at], at + 1
        if char in "'\"`":
            end = sql.find(char, end) + 1 or len(sql)
            statements[-1].append("".join(sql[at:end].split()))
        elif sql.startswith("/*", at):
            end = (sql.find("*/", at + 2) + 1 or len(sql)) + 1
        elif sql.startswith("--", at) or (char in "\\.#" and not statements[-1]):  # or a client's own command
            end = sql.find("\n", at) + 1 or len(sql)
        elif char == ";":
            statements.append([])
        elif char.isalnum() or char == "_":
            while end < len(sql) and (sql[end].isalnum() or sql[end] == "_"):
                end += 1
            statements[-1].append(sql[at:end])
        elif not char.isspace():
            statements[-1].append(char)
        at = end
    return [words for words in statements if words]
