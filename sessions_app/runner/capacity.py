"""How many turns this process works on at once. Whenever it has room, it takes the next from the queue.

A helper chat works in the room of the turn that started it, so it never waits behind the turn that waits for it.
"""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.db import OperationalError, transaction

from sessions_app import runtime
from sessions_app.executors import in_database, uninterrupted
from sessions_app.runner import turn_queue

SHARE_RESERVED_FOR_NEWCOMERS = 0.25
TELL_PLACES_EVERY_SECONDS = 1

_running_here: set[int] = set()
"""The ids of the turns that were taken from the queue."""
_questions: Counter[int] = Counter()
"""How many answers each turn is waiting for."""
_one_filler = asyncio.Lock()
_one_teller = asyncio.Lock()
_queue_has_changed = False


def fill_soon() -> None:
    """Has this process take turns from the queue, if it runs any. Call it from any thread."""
    if runtime.turn_runner:
        runtime.spawn(fill)


async def fill() -> None:
    async with _one_filler:
        with suppress(OperationalError):  # The sweep tries again.
            while runtime.turn_runner and _room() > 0:
                # A cancellation must not come between the claim and the start.
                if not await uninterrupted(_take_next()):
                    return


async def _take_next() -> bool:
    nearly_full = _room() <= settings.ODA_TURNS_AT_ONCE * SHARE_RESERVED_FOR_NEWCOMERS
    turn_id = await in_database(turn_queue.claim_next, nearly_full=nearly_full)
    if turn_id is None:
        return False
    if runtime.turn_runner is None:  # The process was told to stop meanwhile.
        await in_database(turn_queue.give_back, turn_id)
        return False
    _running_here.add(turn_id)
    runtime.start(runtime.turn_runner(turn_id)).add_done_callback(lambda task: _make_room(turn_id))
    runtime.start(tell_places())
    return True


def is_in_use() -> bool:
    return bool(_running_here) or _one_filler.locked()


def _room() -> int:
    return max(1, settings.ODA_TURNS_AT_ONCE) - _turns_at_work()


def _turns_at_work() -> int:
    return len(_running_here - _questions.keys())


def _make_room(turn_id: int) -> None:
    _running_here.discard(turn_id)
    fill_soon()


@contextmanager
def waiting_for_an_answer(turn_id: int) -> Iterator[None]:
    """Frees a turn's room while it waits, maybe for days. Once answered it goes on, room or no room."""
    _questions[turn_id] += 1
    fill_soon()
    try:
        yield
    finally:
        _questions[turn_id] -= 1
        if not _questions[turn_id]:
            del _questions[turn_id]


async def tell_places() -> None:
    """Wakes the pages that wait in the queue, at intervals, until it has stopped changing."""
    global _queue_has_changed
    _queue_has_changed = True
    if _one_teller.locked():
        return
    async with _one_teller:
        while _queue_has_changed:
            _queue_has_changed = False
            await asyncio.sleep(TELL_PLACES_EVERY_SECONDS)
            with suppress(OperationalError):  # Pages also poll.
                await in_database(turn_queue.wake_waiting_pages)


def dispatch(turn_id: int) -> None:
    """Tells whoever runs turns, a team's workers or this process, that one has joined the queue."""
    # The message is accepted by then. Should the hand-over fail, the runners' sweeps find the turn.
    transaction.on_commit(lambda: _hand_over(turn_id), robust=True)


def _hand_over(turn_id: int) -> None:
    if settings.ODA_USE_WORKERS:
        from sessions_app.runner import worker_queue  # It needs the team extra.

        worker_queue.enqueue(turn_id)
    else:
        fill_soon()
    runtime.spawn(tell_places)
