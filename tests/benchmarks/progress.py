"""Says on standard error how far a benchmark has got. Its standard output is for its figures."""

import sys
import threading
import time
from contextlib import contextmanager

SECONDS_BETWEEN_COUNTS = 5
_started = time.monotonic()


def say(text):
    print(f"  {time.monotonic() - _started:4.0f} s  {text}", file=sys.stderr, flush=True)


def counted(what, items):
    """Yields the items. It gives the count at the start and then every few seconds, always between two items."""
    next_count = 0
    for done, item in enumerate(items):
        if time.monotonic() >= next_count:
            say(f"{what}: {done:,} of {len(items):,} done")
            next_count = time.monotonic() + SECONDS_BETWEEN_COUNTS
        yield item


@contextmanager
def ticking(what, state=lambda: "still at work"):
    """Says what has begun, and gives its state every few seconds from another thread."""
    ended = threading.Event()

    def tick():
        while not ended.wait(SECONDS_BETWEEN_COUNTS):
            say(f"{what}: {state()}")

    say(what)
    threading.Thread(target=tick, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
