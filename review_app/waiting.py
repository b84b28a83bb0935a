"""Waits for something that another thread or process will bring about, by asking again and again."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable

POLL_SECONDS = 0.05


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    """Returns whether the condition came true in time. It is tried at least once."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(POLL_SECONDS)
    return True


async def wait_until_async(condition: Callable[[], Awaitable[object]], seconds: float = math.inf) -> bool:
    """As `wait_until`, on the event loop."""
    deadline = time.monotonic() + seconds
    while not await condition():
        if time.monotonic() >= deadline:
            return False
        await asyncio.sleep(POLL_SECONDS)
    return True
