"""Importing less than Python would, for the commands that have a budget of time."""

import contextlib
import importlib.util
import sys
import threading
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder

_lock = threading.Lock()


@contextlib.contextmanager
def without_init(*packages: str) -> Iterator[None]:
    """Within the block, importing a module of these packages does not run its `__init__`.

    Those of GitPython and libtmux load object models that ccmux never uses, and take a third of the time of `new`.
    Afterwards they are forgotten, so that a later import gets all of them. Keep what you take.
    """
    with _lock:
        specs = [spec for name in packages if name not in sys.modules and (spec := importlib.util.find_spec(name))]
        hollow = {spec.name: importlib.util.module_from_spec(spec) for spec in specs}
        sys.modules.update(hollow)
        try:
            yield
        finally:
            for name in list(sys.modules):
                if name.partition(".")[0] in hollow:
                    del sys.modules[name]


def put_off_our_own() -> None:
    """From now on, a module of ccmux is run when it is first used, not when it is imported. Not for threads."""
    sys.meta_path.insert(0, _LazyFinder())


class _LazyFinder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith("ccmux.") else None
        if spec and spec.loader:
            spec.loader = importlib.util.LazyLoader(spec.loader)
        return spec
