"""How much a finding matters."""

SEVERITIES = ("high", "medium", "low")


def rank(severity: str) -> int:
    """Sorts the worst first."""
    return SEVERITIES.index(severity)


def at_least(severity: str, floor: str) -> bool:
    return rank(severity) <= rank(floor)
