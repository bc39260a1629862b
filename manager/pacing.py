"""Keeps long work from holding up the event loop, which also answers DNS."""

import asyncio
import time
from collections.abc import Generator
from typing import TypeVar

R = TypeVar("R")

SLICE_SECONDS = 0.0005


class Pacer:
    """Lets a long loop yield once its slice of time is used up: await `pace()` in each round."""

    def __init__(self) -> None:
        self._due = time.monotonic() + SLICE_SECONDS

    async def pace(self) -> None:
        if time.monotonic() >= self._due:
            await asyncio.sleep(0)
            self._due = time.monotonic() + SLICE_SECONDS


async def paced(work: Generator[None, None, R]) -> R:
    """Runs pure work that marks with `yield` where it may be paused, and returns its result."""
    pacer = Pacer()
    while True:
        try:
            next(work)
        except StopIteration as done:
            result: R = done.value
            return result
        await pacer.pace()
