"""How paths from the top of a worktree lie to each other. As text, since there may be many thousands."""

from collections.abc import Iterable


def is_under(path: str, places: Iterable[str]) -> bool:
    return any(place in (".", path) or path.startswith(f"{place}/") for place in places)


def overlaps(path: str, places: Iterable[str]) -> bool:
    """Whether the path is one of the places, or lies above or below one."""
    return any(is_under(path, [place]) or is_under(place, [path]) for place in places)


def with_parents(paths: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for path in paths:
        path = path.removesuffix("/")
        while path and path not in found:
            found.add(path)
            path = path.rpartition("/")[0]
    return found
