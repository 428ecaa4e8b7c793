"""Tokens and their price, summed in several ways. The prices are the API's list prices, in US dollars."""

import functools
import os
import sqlite3
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from ccmux.history import conversations, days, index
from ccmux.history.database import QUARTER
from ccmux.reporter import Reporter
from ccmux.system import files, log

TOKEN_KINDS = ("input", "output", "cache_read", "cache_write_5m", "cache_write_1h")

_SUMS = ", ".join(f"sum({name})" for name in (*TOKEN_KINDS, "usd"))
_GONE = """
    SELECT sandbox, conversation, coalesce(nullif(moved_to, ''), directory), started FROM files JOIN facts ON file = id
    WHERE kind = 'gone'"""


class Sum(NamedTuple):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write_5m: int = 0
    cache_write_1h: int = 0
    usd: float | None = None  # of the tokens that have a price; None if none has
    unpriced: frozenset[str] = frozenset()  # the models of those that have none


class Spender(NamedTuple):
    """A conversation, whose transcript may be gone."""

    sandbox: str
    id: str
    directory: str = ""
    started: float | None = None
    title: str | None = None  # None if it is gone


class Report(NamedTuple):
    rows: dict[str, Sum]
    total: Sum


def by_time(pattern: str, since: float = 0, reporter: Reporter | None = None) -> Report:
    """A row for each local day or month, named by the strftime pattern, oldest first."""
    zone = days.zone()

    @functools.cache
    def name(quarter: int) -> str:
        return datetime.fromtimestamp(quarter * QUARTER, zone).strftime(pattern) if quarter else "undated"

    sums = index.read(lambda db: _sums(db, "quarter", since), reporter)
    return _report(((name(quarter), its) for (quarter,), its in sums), by_price=False)


def by_model(since: float = 0, reporter: Reporter | None = None) -> Report:
    return _report((model, its) for (model,), its in index.read(lambda db: _sums(db, "model", since), reporter))


def by_conversation(name: Callable[[Spender], str], since: float = 0, reporter: Reporter | None = None) -> Report:
    def query(db: sqlite3.Connection) -> Report:
        known = {row[:2]: Spender(*row) for row in db.execute(_GONE)}
        known |= {it.key: Spender(*it.key, it.directory, it.started, it.title) for it in conversations.select(db)}
        sums = _sums(db, "sandbox, conversation", since)
        return _report((name(known.get(tuple(key)) or Spender(*key)), its) for key, its in sums)

    return index.read(query, reporter)


def project_of(directory: str) -> str:
    """The main checkout of the repository that the directory is in, else the directory. It starts no git."""
    directory = directory.partition("/.claude/worktrees/")[0].partition("/.worktrees/")[0]
    for folder in (Path(directory), *Path(directory).parents):
        if folder == Path.home():  # a repository of dotfiles
            break
        with log.suppress(OSError, ValueError):
            if (folder / ".git").is_dir():
                return str(folder)
            with files.open_untrusted(folder / ".git") as pointer:
                target = os.fsdecode(pointer.read(4096)).removeprefix("gitdir: ")
            main, found, _ = target.partition("/.git/worktrees/")
            return os.path.normpath(folder / main) if found else str(folder)
    return directory


def add(parts: Iterable[Sum]) -> Sum:
    *tokens, amounts, unpriced = zip(Sum(), *parts, strict=True)
    priced = [usd for usd in amounts if usd is not None]
    return Sum._make([*map(sum, tokens), sum(priced) if priced else None, frozenset().union(*unpriced)])


def _sums(db: sqlite3.Connection, columns: str, since: float) -> list[tuple[list[Any], Sum]]:
    rows = db.execute(
        f"SELECT {columns}, {_SUMS}, CASE WHEN usd IS NULL THEN model END AS unpriced "
        f"FROM spending JOIN files ON id = file WHERE quarter >= ? GROUP BY {columns}, unpriced",
        (since // QUARTER,),
    )
    return [(list(row[:-7]), Sum._make([*row[-7:-1], frozenset(filter(None, row[-1:]))])) for row in rows]


def _report(named: Iterable[tuple[str, Sum]], *, by_price: bool = True) -> Report:
    parts: dict[str, list[Sum]] = {}
    for name, its in named:
        parts.setdefault(name, []).append(its)
    rows = sorted((name, add(its)) for name, its in parts.items())
    if by_price:
        rows.sort(key=lambda row: -(row[1].usd or 0))
    return Report(dict(rows), add(its for _, its in rows))
