"""What a run has cost. Claude Code says so only when a turn ends, so tokens are counted in case it never does."""

from ccmux import text
from ccmux.claude.events import Follower
from ccmux.claude.headless import Result
from ccmux.config_schema import Config
from ccmux.history import prices
from ccmux.runs.progress import Progress
from ccmux.sandbox.usage import KINDS
from ccmux.system.loose_json import Json, amount, part

_STAND_IN = "claude-opus-4-5"  # for a model with no known price, which must use a budget up too


class Meter:
    """Follows one start of Claude Code."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._counted: dict[str, dict[str, int]] = {}  # by reply, each of which is reported several times
        self._streaming: Json = {}

    def count(self, event: Json) -> bool:
        """Note any tokens that the line tells of. Returns whether it begins a reply from the model."""
        streamed = part(event, "event")
        if streamed.get("type") == "message_start":
            self._streaming = part(streamed, "message")
        elif streamed.get("type") == "message_delta":
            return self._add(self._streaming | {"usage": streamed.get("usage")})
        elif event.get("type") == "assistant" and not event.get("error"):
            return self._add(part(event, "message"))
        return False

    def bill(self, result: Result) -> None:
        # The turn's own figure is preferred: the total is read back from the transcript, which the agent can edit.
        done = self._progress
        done.usd += max(0, result.total_usd - done.reported_usd) if result.usd is None else result.usd
        done.reported_usd, done.unbilled = result.total_usd, {}

    def _add(self, reply: Json) -> bool:
        name, model = str(reply.get("id")), text.one_line(str(reply.get("model")), 100)
        if model == "<synthetic>":  # Claude Code's own words
            return False
        is_new = name not in self._counted
        counted = self._counted.setdefault(name, dict.fromkeys(KINDS, 0))
        unbilled = self._progress.unbilled.setdefault(model, dict.fromkeys(KINDS, 0))
        unbilled["replies"] = unbilled.get("replies", 0) + is_new
        for kind in KINDS:
            more = max(0, int(amount(part(reply, "usage").get(kind))) - counted[kind])
            counted[kind] += more
            unbilled[kind] += more
        return is_new


def settle(settings: Config, progress: Progress) -> None:
    """Charge for the tokens of a turn that was cut short."""
    for model, used in progress.unbilled.items():
        # Priced as so many average replies, because one long prompt has higher rates than many short ones.
        replies = max(1, used.get("replies", 1))
        average = (round(used.get(kind, 0) / replies) for kind in KINDS)
        progress.usd += replies * _usd(settings, model, *average)
    progress.unbilled = {}


def went_past(budget: float, settings: Config, progress: Progress, proxied: Follower) -> bool:
    """Whether a sandbox has asked the model again once the budget was spent, as Claude Code itself never does."""
    spent_before = 0.0
    for reply in proxied.read():
        spent_before = progress.proxied_usd
        progress.proxied_usd += _usd(settings, reply["model"], *(reply[kind] for kind in KINDS))
    if spent_before >= budget:
        progress.usd, progress.unbilled = max(progress.usd, progress.proxied_usd), {}
    return spent_before >= budget


def _usd(settings: Config, model: str, *tokens: int) -> float:
    known = prices.of_response(settings.cost, model, *tokens)
    return (prices.of_response(settings.cost, _STAND_IN, *tokens) or 0) if known is None else known
