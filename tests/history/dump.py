from ccmux import paths
from ccmux.history import conversations, search
from tests.support.history import total


def everything():
    """All that the index says, for comparing two states of it."""
    found = conversations.load()
    said = [(each._replace(size=0, cost=round(each.cost or 0, 9)), search.messages(each)) for each in found]
    return said, total()[:5]


def cache_bytes():
    return b"".join(path.read_bytes() for path in paths.cache_dir().iterdir())
