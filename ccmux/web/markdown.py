"""Markdown as a tree of plain values, from which the page makes elements. It has no attributes, and so no address."""

from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

Node = str | list[Any]  # a text, or a tag followed by its children

_PARSER = MarkdownIt("js-default").disable("reference")  # HTML stays text, and no definition of a link is swallowed
_MAX_DEPTH = 40
_MAX_CHARACTERS = 20_000


def tree(source: str) -> Node:
    """What is too long or too deep to lay out quickly comes back as it is."""
    stack: list[list[Any]] = [["div"]]
    if len(source) > _MAX_CHARACTERS:
        return ["pre", source]
    for nesting, node in _steps(_PARSER.parse(source)):
        if nesting < 0:
            stack.pop()
            continue
        stack[-1].append(node)
        if nesting and isinstance(node, list):
            stack.append(node)
        if len(stack) > _MAX_DEPTH:
            return ["pre", source]
    return stack[0]


def _steps(tokens: list[Token]) -> Iterator[tuple[int, Node]]:
    """Each node, with 1 if it opens and -1 if it closes. A link or an image becomes its words and its address."""
    address = ""
    for token in tokens:
        if token.type == "inline":
            yield from _steps(token.children or [])
        elif token.type == "image":
            yield 0, f"[image: {token.content}] ({token.attrs['src']})"
        elif token.type == "link_open":
            address = "" if token.markup == "autolink" else f" ({token.attrs['href']})"
        elif token.type == "link_close":
            yield 0, address
        elif token.type in ("fence", "code_block", "code_inline"):
            if token.info.strip():
                yield 0, ["small", token.info]
            yield 0, ["pre" if token.block else "code", token.content]
        elif token.type == "ordered_list_open":
            yield 1, ["ol", int(token.attrs.get("start", 1))]
        elif not token.hidden:
            yield token.nesting, [token.tag] if token.tag else token.content
