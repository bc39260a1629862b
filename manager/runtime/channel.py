"""Hands the newest value of something from one controller to others."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Generic, TypeVar

T = TypeVar("T")


class Channel(Generic[T]):
    """Gives values to subscribers in order. A slow one skips to the newest."""

    def __init__(self) -> None:
        self.latest: T | None = None
        self.handled = asyncio.Event()
        """Set while a subscriber is done with the latest value: it has asked for the next."""
        self._superseded = asyncio.Event()

    def publish(self, value: T) -> None:
        self.latest = value
        self.handled.clear()
        self._superseded.set()
        self._superseded = asyncio.Event()

    async def subscribe(self) -> AsyncGenerator[T]:
        """Yields the latest value as soon as there is one, and then each newer one."""
        while True:
            superseded = self._superseded
            if self.latest is not None:
                yield self.latest
                if not superseded.is_set():
                    self.handled.set()
            await superseded.wait()
