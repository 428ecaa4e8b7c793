"""Keys in the order they were typed, each given to the screen that those before it have led to."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

from textual import events
from textual.app import App
from textual.message_pump import MessagePump

_GONE_SECONDS = 0.5  # a widget that is being removed never answers


class Keyboard:
    """Textual hands a key on before the last has had its effect, so quick typing would miss the dialog it is for."""

    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self._typed: asyncio.Queue[events.Event] = asyncio.Queue()
        self._free = asyncio.Event()
        self._free.set()
        self._holder: object = None
        self.pressed_at = 0.0  # when the key that is being handled was typed, by the monotonic clock

    def take(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and event.key == "ctrl+c":
            self._free.set()
        self._typed.put_nowait(event)

    def hold(self, holder: object) -> None:
        """Keep the keys back until the holder releases them."""
        self._holder = holder
        self._free.clear()

    def release(self, holder: object) -> None:
        if holder is self._holder:
            self._free.set()

    def is_busy(self, holder: object, quiet_seconds: float) -> bool:
        """Whether a dialog that the holder opened now would take keys that are meant for something else."""
        if not self._free.is_set():
            return holder is not self._holder
        return time.monotonic() - self.pressed_at < quiet_seconds

    async def deliver(self, handle: Callable[[events.Event], Awaitable[None]]) -> None:
        while True:
            event = await self._typed.get()
            await self._free.wait()
            self.pressed_at, screen = event.time, self._app.screen
            path = (self._app.focused or screen).ancestors_with_self
            await handle(event)
            for node in (*path, self._app):  # the way that the key bubbles, and then what the app was asked to do
                if node is self._app or screen in self._app.screen_stack:
                    await _caught_up(node)


async def _caught_up(node: MessagePump) -> None:
    reached = asyncio.get_running_loop().create_future()
    if node.call_later(reached.set_result, None):
        await asyncio.wait([reached], timeout=_GONE_SECONDS)
