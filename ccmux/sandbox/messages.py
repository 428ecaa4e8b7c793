"""Which Messages requests may leave. The API can itself fetch a URL, search and run code, which is a way out."""

import json
import re
from typing import Any

MAX_BYTES = 32 << 20  # the API's own limit

_ROUTE = re.compile(r"/v1/messages(/count_tokens)?(\?[A-Za-z0-9_=&.-]*)?")
# The tools that the client carries out, and those that the API carries out without the network.
_HARMLESS_TOOL = re.compile(r"custom|(bash|text_editor|computer|memory|advisor|tool_search_tool_[a-z0-9]+)(_\d+)?")
_REACHES_OUT = re.compile(r"url|file|container_upload|mcp_toolset|(web_search|web_fetch|code_execution)_\d+")
_FREE_FORM = ("input", "input_schema", "input_examples", "schema")  # data, to which the API gives no meaning


class Refused(Exception):
    pass


def is_route(path: str) -> bool:
    return bool(_ROUTE.fullmatch(path))


def check(body: bytes) -> None:
    try:
        request = json.loads(body.decode(), object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        raise Refused("the request is not plain JSON") from None
    if not isinstance(request, dict) or not isinstance(tools := request.get("tools") or [], list):
        raise Refused("the request is not a Messages request")
    for key in ("mcp_servers", "container"):
        if request.get(key):
            raise _way_out(key)
    for tool in tools:
        kind = tool.get("type") or "custom" if isinstance(tool, dict) else tool
        if not isinstance(kind, str) or not _HARMLESS_TOOL.fullmatch(kind):
            raise _way_out(f"the tool {kind!s:.60}")
    ahead: list[Any] = [request]
    while ahead:
        value = ahead.pop()
        if isinstance(value, list):
            ahead += value
        elif isinstance(value, dict):
            if isinstance(kind := value.get("type"), str) and _REACHES_OUT.fullmatch(kind):
                raise _way_out(f"content of the type {kind}")
            ahead += (inner for key, inner in value.items() if key not in _FREE_FORM)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Parsers differ on which of two values for one key counts."""
    found = dict(pairs)
    if len(found) < len(pairs):
        raise ValueError
    return found


def _way_out(what: str) -> Refused:
    return Refused(f"{what} would reach outside the sandbox; the user can allow it with sandbox.allowServerTools")
