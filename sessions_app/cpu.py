"""Whether this process has time to spare. Its threads share one interpreter, so it can use about one core."""

import asyncio
import time

BUSY_SHARE_OF_A_CORE = 0.6


async def wait_until_spare(*, look_seconds: float, most_looks: int) -> None:
    """Takes at least one look, and gives up after the last."""
    for _ in range(most_looks):
        cpu_before = time.process_time()
        await asyncio.sleep(look_seconds)
        if time.process_time() - cpu_before < look_seconds * BUSY_SHARE_OF_A_CORE:
            return
