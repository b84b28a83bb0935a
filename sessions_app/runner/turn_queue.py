"""The queue in which open turns wait until a runner claims them. It is fair to each person, however much they send."""

import time
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from review_app.leases import lease_end
from sessions_app.models import Approval, Turn
from sessions_app.models.payloads import Draft
from sessions_app.record import announce

# Every turn passes through the queue. Only a wait that is longer than this is shown.
NOTICED_AFTER = timedelta(seconds=0.5)
# The pages of one process share their view of the queue for so long.
PLACES_CACHED_SECONDS = 0.5

_places: dict[int, int] = {}
_places_read_at = 0.0


@dataclass(frozen=True, order=True)
class Waiting:
    """They sort in the order in which they will start."""

    owners_turns_ahead: int
    """Those at work, and those earlier in the queue."""
    since: datetime
    turn_id: int
    owner_id: int
    chat_id: UUID


def unclaimed() -> QuerySet[Turn]:
    return Turn.objects.filter(state=Turn.State.RUNNING, claimed=False)


def in_order() -> list[Waiting]:
    wanted = unclaimed().filter(stop_requested=False)
    # Sorted here, since ORDER BY would have SQLite read every turn instead of the index of those that run.
    rows = sorted(wanted.values_list("pk", "waiting_since", "session__owner", "session"))
    if not rows:
        return []
    ahead = _turns_at_work()
    queue = []
    for turn_id, since, owner_id, chat_id in rows:
        queue.append(Waiting(ahead[owner_id], since, turn_id, owner_id, chat_id))
        ahead[owner_id] += 1
    return sorted(queue)


def _turns_at_work() -> Counter[int]:
    """Counts working turns by owner. Helpers are left out by depth: by parent, SQLite would read every chat."""
    asks = Exists(Approval.objects.filter(step__turn=OuterRef("pk"), answer=""))
    at_work = Turn.objects.filter(~asks, state=Turn.State.RUNNING, claimed=True, session__depth=0)
    return Counter(at_work.values_list("session__owner", flat=True))


def claim_next(*, nearly_full: bool) -> int | None:
    """Returns the turn's id. A runner that is `nearly_full` keeps its room for people who have no turn at work."""
    queue = in_order()
    for waiting in queue:
        if nearly_full and waiting.owners_turns_ahead and _has_colleagues(waiting.owner_id):
            return None
        _send_others_to_the_back(waiting, queue)
        if claim(waiting.turn_id):
            announce.progress(waiting.chat_id)
            return waiting.turn_id
    return None


def claim(turn_id: int) -> bool:
    """Takes a turn out of the queue. Of several processes that try, only one succeeds."""
    return bool(unclaimed().filter(pk=turn_id).update(claimed=True, lease_until=lease_end()))


def give_back(turn_id: int) -> None:
    """Puts a claimed turn that has not begun back into the queue."""
    Turn.objects.filter(pk=turn_id).update(claimed=False)


def _has_colleagues(owner_id: int) -> bool:
    return User.objects.filter(is_active=True).exclude(pk=owner_id).exists()


def _send_others_to_the_back(served: Waiting, queue: list[Waiting]) -> None:
    """Moves the owner's other turns to the back. Being old, they would again go before everyone else's."""
    others = [waiting.turn_id for waiting in queue if waiting.owner_id == served.owner_id and waiting is not served]
    if others:
        unclaimed().filter(pk__in=others).update(waiting_since=timezone.now())


def wake_waiting_pages() -> None:
    for chat_id in unclaimed().values_list("session", flat=True):
        announce.progress(chat_id)


def place_of(turn: Turn) -> int:
    """Returns the turn's place from 1, or 0 if it is not in the queue or has only just joined it."""
    global _places, _places_read_at
    if turn.claimed or timezone.now() - turn.started < NOTICED_AFTER:
        return 0
    if time.monotonic() - _places_read_at > PLACES_CACHED_SECONDS:
        _places = {waiting.turn_id: place for place, waiting in enumerate(in_order(), 1)}
        _places_read_at = time.monotonic()
    return _places.get(turn.pk, 0)


def draft_of(turn: Turn) -> Draft:
    """Returns what a page shows of a running turn: its place while it waits, and then its reply."""
    place = place_of(turn)
    if not place:
        return turn.draft
    position = "next" if place == 1 else f"number {place}"
    return Draft(status=f"Oda is busy with other turns. This one is {position} in line.")
